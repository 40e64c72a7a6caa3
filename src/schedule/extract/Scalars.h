#ifndef NESTFOLD_SCHEDULE_EXTRACT_SCALARS_H
#define NESTFOLD_SCHEDULE_EXTRACT_SCALARS_H

#include "schedule/extract/Draft.h"

namespace nestfold::extract {

/// Gives scalars that have nothing to do with the rest of a nest a copy of its
/// outer loop, after it. A clock is one, and so are pointers that trade places.
///
///   for t: sweep; time += dt    =>    for t: sweep;  for t: time += dt
void separateBookkeeping(Draft &M);

/// Undoes what SSA form did to the variables of a fresh model, and notes which
/// statements fold terms into their target.
void recoverVariables(Draft &M);

} // namespace nestfold::extract

#endif
