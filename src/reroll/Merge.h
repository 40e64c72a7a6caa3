#ifndef NESTFOLD_REROLL_MERGE_H
#define NESTFOLD_REROLL_MERGE_H

#include "reroll/Region.h"

namespace nestfold {

/// Lets one new loop do the work of an unrolled loop and of its remainders.
///
///   for (i = 0; i + 1 < n; i += 2) { a[i] += k; a[i + 1] += k; }
///   if (i < n) a[i] += k;
///       =>   i = 2 * max(n / 2, 0); count = i; if (i < n) count++;
///            for (t = 0; t < count; t++) a[t] += k;
///
/// The old branches stay, and only count the copies that would have run. This
/// holds if, on every path, each segment starts where the one before it ends.
struct MergePlan {
  const FlatPlan *Flat;
  Region Where;
  llvm::IntegerType *CountType = nullptr;
  /// The number of copies, if every path runs the same segments. The counts of
  /// a loop and of its remainder mostly cancel in it.
  const llvm::SCEV *Count = nullptr;
  /// Of those progressions that start alike on every path.
  llvm::DenseMap<const PatternNode *, const llvm::SCEV *> Starts{};
  /// The value in which a state leaves the region, if it does.
  llvm::DenseMap<const PatternNode *, llvm::Instruction *> Outcomes{};
  /// What the copies share, where that is computed inside. Operands come first.
  llvm::SmallSetVector<llvm::Instruction *, 4> Hoisted = {};
  /// Instructions whose flags need not hold afterwards.
  llvm::SmallVector<llvm::Instruction *, 4> Loosened = {};
};

/// The plan refers to what \p Finder has found.
std::optional<MergePlan> planMerge(const FlatPlan &Flat, RegionFinder &Finder,
                                   const Facts &Known);
void applyMerge(const MergePlan &Plan, Workspace &W);

} // namespace nestfold

#endif
