#ifndef NESTFOLD_SCHEDULE_COST_CROSSING_H
#define NESTFOLD_SCHEDULE_COST_CROSSING_H

#include "schedule/cost/Sizes.h"

namespace nestfold::schedule {

/// The inputs for which one version is expected to beat its rivals.
struct Territory {
  /// The least and the most trips along each axis; zero stands for no limit.
  SizeSpace::Point Least, Most;
  int64_t LeastVolume = 0;
  /// Strides that must be more than one element, by their place in `strides`.
  llvm::SmallVector<unsigned, 2> LongStrides = {};
  /// Whether its rows must not lie a power of two apart.
  bool AvoidsAliasing = false;

  bool contains(const SizeSpace &Space, const Sizes &In) const;
};

/// Finds where the estimates cross. \p Wins says whether the version is the
/// faster on an input, as it is at \p Start. The result is a box around that
/// point, grown for as long as the version wins on its faces.
Territory findTerritory(const SizeSpace &Space, const SizeSpace::Point &Start,
                        llvm::function_ref<bool(const Sizes &)> Wins);

/// \p Where as constraints on the parameters. \p Walked are the strides that
/// must not be powers of two, if it says so.
Constraints constraintsOf(Kernel &K, const SizeSpace &Space,
                          const Territory &Where,
                          llvm::ArrayRef<Polynomial> Walked);

} // namespace nestfold::schedule

#endif
