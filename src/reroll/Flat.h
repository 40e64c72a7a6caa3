#ifndef NESTFOLD_REROLL_FLAT_H
#define NESTFOLD_REROLL_FLAT_H

#include "analysis/GuardPlan.h"
#include "form/Workspace.h"
#include "reroll/Segment.h"

namespace llvm {
class SCEVExpander;
} // namespace llvm

namespace nestfold {

/// What a flat plan cannot prove from ScalarEvolution alone.
struct Checks {
  Checks(llvm::Loop &L, const Facts &Known)
      : Values(Scope(L, Known.LI), Known), Memory(Values) {}

  Counters Values;
  Accesses Memory;
  GuardPlan Guard;
  std::optional<Polynomial> Backedges;
  /// Of the presumed progressions.
  llvm::DenseMap<const PatternNode *, Polynomial> Starts;
};

/// Turns a loop whose copies run on from one iteration into the next into a
/// loop of one copy.
///
///   for (i = 0; i < n; i += 2) { a[i] += k; a[i + 1] += k; }
///       =>   for (t = 0; t < 2 * ((n + 1) / 2); t++) a[t] += k;
struct FlatPlan {
  const Pattern *Found;
  Segment Unrolled;
  /// Null if the copies hold all exits, so that nothing is counted.
  llvm::IntegerType *CountType = nullptr;
  /// The values leaving the loop that the new loop computes.
  llvm::DenseMap<const llvm::Value *, const PatternNode *> Results{};
  std::unique_ptr<Checks> Checked = nullptr;

  bool needsFallback() const {
    return Checked && Checked->Guard.checksAnything();
  }
};

/// Without \p MayGuard, a plan that needs a fallback is refused. The old loop
/// keeps the runs of fewer than \p MinCopies copies.
Result<FlatPlan> planFlat(const Pattern &Found, const Body &Code,
                          Indices &Index, const Facts &Known, bool MayGuard,
                          unsigned MinCopies = 0);
void applyFlat(FlatPlan &Plan, Workspace &W);

/// Makes the exit phis of the loop \p Run independent of it: an index gets its
/// last value, and a state keeps its first.
void bypassLoop(const Segment &Run, llvm::SCEVExpander &Expand);

} // namespace nestfold

#endif
