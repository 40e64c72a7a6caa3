#ifndef NESTFOLD_SCHEDULE_COST_ESTIMATE_H
#define NESTFOLD_SCHEDULE_COST_ESTIMATE_H

#include "schedule/cost/Traffic.h"
#include "schedule/cost/Vectorized.h"

namespace nestfold::schedule {

/// The one cost model: how long a lowered tree takes on a machine, and how much
/// code it is. The program's own nest is such a tree too, whose innermost loops
/// are priced as LLVM will vectorise them.
///
/// An iteration takes as long as its busiest unit or its chain of latencies,
/// whichever is longer. Misses in the caches overlap with that, in part.
class Estimate {
public:
  Estimate(const Kernel &K, const Machine &Target, BlockRef Lowered);

  struct Outcome {
    double Cycles = 0;
    /// Of all innermost loops together.
    double Iterations = 0;
    /// The size of all that it touches.
    double Footprint = 0;
    /// The cycles of each innermost loop, with their share of the misses.
    llvm::SmallVector<std::pair<const For *, double>> Loops = {};
  };
  Outcome evaluate(const Sizes &In) const;
  double cycles(const Sizes &In) const { return evaluate(In).Cycles; }
  /// Whether `Sizes::Taken` makes a difference.
  bool dependsOnData() const {
    return llvm::any_of(Parts.all(),
                        [](auto &R) { return R.Chance[0] != R.Chance[2]; });
  }
  double codeBytes() const { return CodeBytes; }

private:
  struct Cost {
    /// Of one run of the body, without the regions in it.
    Work Body;
    /// Of reaching the region.
    Work Entry;
    /// For an innermost loop: its chain, without and with what is conditional.
    double Latency[2] = {};
    /// The outermost loop through all of which that chain goes on.
    unsigned ChainLoop = 0;
    /// The chain through memory from one run of the loop to the next.
    double Revisit = 0;
    std::optional<Vectorized> InVectors;
    bool IsInnermost = false;
  };
  class Pricer;

  double innermostCycles(unsigned Region, const Work &Iteration, double Trips,
                         double ChainRuns, const Sizes &In) const;

  const Machine &Target;
  Regions Parts;
  Traffic Memory;
  llvm::SmallVector<Cost, 0> Costs;
  double CodeBytes = 0;
};

} // namespace nestfold::schedule

#endif
