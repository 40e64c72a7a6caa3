#ifndef NESTFOLD_SCHEDULE_EXTRACT_PHASES_H
#define NESTFOLD_SCHEDULE_EXTRACT_PHASES_H

#include "schedule/extract/Draft.h"

namespace nestfold::extract {

/// Unrolls the loop in which pointers take turns, so that each access has one
/// array. The same goes for the rows or planes `level[t % 2]`.
///
///   for t: B = f(A); swap(A, B)    =>    for t by 2: B = f(A); A = f(B)
///                                        if a step is left: B = f(A)
std::optional<Refusal> unrollPhases(Draft &M);

} // namespace nestfold::extract

#endif
