#ifndef NESTFOLD_ANALYSIS_NESTSUMMARY_H
#define NESTFOLD_ANALYSIS_NESTSUMMARY_H

#include "analysis/Counters.h"
#include "analysis/Reduction.h"

namespace llvm {
class BranchInst;
} // namespace llvm

namespace nestfold {

/// What one loop of a nest counts, carries and leaves behind.
struct LoopSummary {
  /// A header phi that moves by the same amount in every iteration.
  struct Counter {
    llvm::PHINode *Phi;
    Polynomial::Line Value;
  };

  /// How often the header runs.
  Result<Polynomial> TripCount;
  /// The branches of the enclosing loop that can skip this one, innermost
  /// first; for an outermost loop, the one that leads straight to it.
  llvm::SmallVector<llvm::BranchInst *, 1> Guards = {};
  llvm::SmallVector<Counter, 2> Counters = {};
  llvm::SmallVector<Reduction, 1> Reductions = {};
  /// The header phis that are neither counters nor reductions.
  llvm::SmallVector<llvm::PHINode *, 1> Recurrences = {};
  /// Defined in the loop and used after it.
  llvm::SmallVector<llvm::Instruction *, 2> Leaving = {};
  /// What the trip count and the counters take for granted.
  Assumptions Needs = {};
};

/// \p L is in the scope of \p Values.
LoopSummary summarizeLoop(const llvm::Loop &L, Counters &Values);

} // namespace nestfold

#endif
