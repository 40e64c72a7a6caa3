#ifndef NESTFOLD_SCHEDULE_COST_VECTORIZED_H
#define NESTFOLD_SCHEDULE_COST_VECTORIZED_H

#include "schedule/cost/Recurrences.h"
#include "schedule/cost/Work.h"

namespace nestfold::schedule {

/// What LLVM's vectoriser makes of an innermost loop. In doubt it is taken to
/// do well, since a rewrite must beat it.
struct Vectorized {
  unsigned Lanes;
  /// Of one iteration on vectors.
  Work Step;
  /// Of its checks, and of summing up its lanes.
  Work Entry;
  /// It has the vector loop only for when each of these is one element long.
  llvm::SmallVector<std::pair<Polynomial, int64_t>, 0> UnitStrides;
};

/// How many statements of \p Body LLVM's other vectoriser joins \p A with,
/// itself included: those that do the same to neighbouring elements.
unsigned packedWith(const Kernel &K, const Machine &Target, const Assign &A,
                    BlockRef Body);

/// Missing if the loop that ends \p To stays scalar.
std::optional<Vectorized> vectorize(const Kernel &K, const Machine &Target,
                                    PathRef To, const Recurrences &Carried);

} // namespace nestfold::schedule

#endif
