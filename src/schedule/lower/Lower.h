#ifndef NESTFOLD_SCHEDULE_LOWER_LOWER_H
#define NESTFOLD_SCHEDULE_LOWER_LOWER_H

#include "schedule/ir/Kernel.h"
#include "target/Machine.h"

namespace nestfold::schedule {

/// Replaces the loops that run in step by code on vectors, with its masks, its
/// edges and its shuffles written out. What is left can be emitted node by
/// node. Missing if a tile holds something that cannot run in step. The
/// result need only be right where \p Known holds.
///
///   for j = s .. min(s + 7, n) lanes 8 by 4     where n - s - 7 >= 0
///     A[j] = fneg(A[j])                    =>     A[s]:floatx4 = fneg(...)
///                                                 and A[s + 4]:floatx4 = ...
///                                               where s - n + 6 >= 0
///                                                 ... the edge ...
std::optional<Block> lower(Kernel &K, const Machine &Target, BlockRef Root,
                           const Constraints &Known = {});

} // namespace nestfold::schedule

#endif
