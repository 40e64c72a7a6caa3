#ifndef NESTFOLD_SCHEDULE_EXTRACT_LOCALS_H
#define NESTFOLD_SCHEDULE_EXTRACT_LOCALS_H

#include "schedule/extract/Draft.h"

namespace nestfold::extract {

/// A variable that is declared inside the nest has to live through all of a
/// reordered version. This fills `M.Born` and `M.Dying`. It refuses if
/// variables that shared their stack space would then make the frame grow much.
std::optional<Refusal> findLifetimes(Draft &M, const Accesses &Memory);

} // namespace nestfold::extract

#endif
