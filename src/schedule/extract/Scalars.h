#ifndef NESTFOLD_SCHEDULE_EXTRACT_SCALARS_H
#define NESTFOLD_SCHEDULE_EXTRACT_SCALARS_H

#include "schedule/extract/Draft.h"

namespace nestfold::extract {

/// Undoes what SSA form did to the variables of a fresh model, and notes which
/// statements fold terms into their target.
void recoverVariables(Draft &M);

} // namespace nestfold::extract

#endif
