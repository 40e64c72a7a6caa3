#ifndef NESTFOLD_FLATTEN_FLATTENPLAN_H
#define NESTFOLD_FLATTEN_FLATTENPLAN_H

#include "analysis/GuardPlan.h"
#include "flatten/Band.h"
#include "flatten/FlatValues.h"
#include "form/Workspace.h"

namespace nestfold {

inline constexpr llvm::StringLiteral FlattenPass = "nestfold-flatten";

/// The innermost loop of a band becomes the flat loop, and the loops round it
/// run once. Their guards and the values that they carry stay as they are.
struct FlattenPlan {
  /// How often the body of each loop runs, outermost first, and their product.
  llvm::SmallVector<Polynomial, 4> Lengths;
  Polynomial Iterations;
  /// What is computed anew, in the band or in its exit block.
  llvm::SmallVector<FlatValue, 0> Recomputed = {};
  llvm::SmallVector<MergedCall, 0> Merged = {};
  /// What nothing needs afterwards, or would be wrong.
  llvm::SmallVector<llvm::Instruction *, 0> Dropped = {};
  Assumptions Needs = {};
};

/// What to do with an address that would be right as it is spelled.
enum class Addresses {
  /// Make it a plain walk where that is possible, as the vectoriser likes it.
  Straighten,
  /// Leave it, which may spare a run-time check.
  Keep,
};

Result<FlattenPlan> planFlatten(const Band &Loops, Counters &Values,
                                Addresses Policy);

/// Covers what \p Plan needs, and that nothing else touches the band's cells
/// or gets in the way of its row calls.
Result<GuardPlan> planFlattenGuard(const Band &Loops, const FlattenPlan &Plan,
                                   const Accesses &Memory);

/// Ends the life of the band's outer loops, inside a batch. Returns the copy
/// of the nest behind the guard, if there is one.
llvm::Loop *applyFlatten(const Band &Loops, const FlattenPlan &Plan,
                         const GuardPlan &Guard, Workspace &W);

} // namespace nestfold

#endif
