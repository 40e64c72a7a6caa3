#ifndef NESTFOLD_SCHEDULE_MODEL_EXTRACT_H
#define NESTFOLD_SCHEDULE_MODEL_EXTRACT_H

#include "schedule/model/Model.h"

#include <memory>

namespace nestfold {

/// Builds the model of a scope. It calls no isl.
Result<std::unique_ptr<Model>> extractModel(const Accesses &Memory);

} // namespace nestfold

#endif
