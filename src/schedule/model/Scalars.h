#ifndef NESTFOLD_SCHEDULE_MODEL_SCALARS_H
#define NESTFOLD_SCHEDULE_MODEL_SCALARS_H

#include "schedule/model/Model.h"

namespace nestfold {

/// Undoes what SSA form did to the variables of a fresh model, and notes which
/// statements fold terms into their target.
void recoverVariables(Model &M);

} // namespace nestfold

#endif
