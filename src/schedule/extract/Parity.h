#ifndef NESTFOLD_SCHEDULE_EXTRACT_PARITY_H
#define NESTFOLD_SCHEDULE_EXTRACT_PARITY_H

#include "schedule/ir/Kernel.h"

namespace nestfold::schedule {

/// Lets a loop whose body runs for every other value go over those alone.
///
///   for j: where i + j is even: A[i][j]   =>   for j: A[i][2*j + i mod 2]
Block absorbParities(Kernel &K, BlockRef Root);

} // namespace nestfold::schedule

#endif
