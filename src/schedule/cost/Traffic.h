#ifndef NESTFOLD_SCHEDULE_COST_TRAFFIC_H
#define NESTFOLD_SCHEDULE_COST_TRAFFIC_H

#include "schedule/cost/Profile.h"
#include "target/Machine.h"

namespace nestfold::schedule {

/// The time that a tree spends on misses in the caches.
///
/// If all that one iteration of a loop touches fits a cache, the loop misses
/// once for each line of its footprint. If not, each iteration misses anew.
/// Rows a power of two apart take more room than their size, since they share
/// sets. The kernel is taken to have run before, so what fits is there already.
class Traffic {
public:
  Traffic(const Kernel &K, const Machine &Target, const Regions &Parts);

  struct Outcome {
    /// For each child of the whole.
    llvm::SmallVector<double> Cycles;
    /// All that the tree touches.
    double Bytes;
  };
  Outcome evaluate(const Sizes &In,
                   llvm::ArrayRef<Regions::Count> Counts) const;

private:
  /// A subscript, as a constant and a step for each loop around it.
  struct Line {
    double Constant = 0;
    llvm::SmallVector<double, 8> Steps = {};

    /// How many loops there are up to the last in which it moves.
    size_t depth() const;
  };
  /// Accesses to one array that move together in all the loops around a region.
  struct Group {
    const Array *Of;
    llvm::SmallVector<Line, 2> Axes;
    /// For each axis, how far the constants of the members lie apart.
    llvm::SmallVector<double, 2> Spans;
    /// The widest of the region's own accesses.
    double Bytes = 0;
    bool Writes = false;
    /// Groups of the regions inside, by their numbers.
    llvm::SmallVector<unsigned, 2> Parts = {};
  };
  class Evaluation;

  Line lineOf(const Polynomial &P, size_t Depth) const;
  void visit(unsigned Region, size_t Depth);
  void join(unsigned Region, Group New);

  const Kernel &K;
  const Machine &Target;
  const Regions &Parts;
  llvm::DenseMap<const Symbol *, Line> Variables;
  llvm::SmallVector<Group, 0> Groups;
  /// The groups of one run of each region's body.
  llvm::SmallVector<llvm::SmallVector<unsigned, 4>, 0> OfRegion;
};

} // namespace nestfold::schedule

#endif
