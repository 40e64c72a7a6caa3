#ifndef NESTFOLD_ANALYSIS_GUARDPLAN_H
#define NESTFOLD_ANALYSIS_GUARDPLAN_H

#include "analysis/Accesses.h"

namespace nestfold {

/// The run-time checks that establish a list of assumptions.
struct GuardPlan {
  /// Pairs of ranges in one guard; past it, the guard costs more than it gains.
  static constexpr unsigned MaxOverlapChecks = 96;
  static constexpr unsigned MaxInequalities = 192;

  /// Runs only if the stages before it passed, which makes its loads safe.
  struct Stage {
    llvm::SmallVector<const Symbol *, 2> Loads;
    /// Invariants that must be `>= 0`.
    llvm::SmallVector<Polynomial, 0> Inequalities;
    /// Why each of those is needed.
    llvm::SmallVector<Purpose, 0> Purposes;
    llvm::SmallVector<std::pair<Footprint, Footprint>, 0> Disjoint;
    /// Whether it turns ordinary inputs away, such as small or padded ones.
    bool OftenFails = false;
  };

  llvm::SmallVector<Stage, 0> Stages;
  /// Completes "guarded on": "a and b not overlapping". Empty if nothing is
  /// checked.
  std::string Description;

  /// If not, there is no need for a fallback; there may still be loads.
  bool checksAnything() const;
  /// About how many instructions the checks take.
  unsigned cost() const;
};

/// Completes "guarded on".
llvm::StringRef phraseFor(Purpose Why);

/// Proves what it can of \p Needed, and turns the rest into checks that cannot
/// wrap or fault. It refuses what is false or cannot be checked.
Result<GuardPlan> planGuard(const Accesses &Memory, Assumptions Needed);

} // namespace nestfold

#endif
