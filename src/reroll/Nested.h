#ifndef NESTFOLD_REROLL_NESTED_H
#define NESTFOLD_REROLL_NESTED_H

#include "reroll/RolledLoop.h"

namespace nestfold {

/// Turns the copies in a body into an inner loop. The old loop keeps its
/// counters and its exit test, so nothing need be known about them.
///
///   for i < n: { a[i*ld] += k; a[i*ld + 1] += k; a[i*ld + 2] += k; }
///       =>   for i < n: for c < 3: a[i*ld + c] += k;
struct NestedPlan {
  const Pattern *Found;
  const Body *Code;
  /// Where the new loop goes.
  llvm::Instruction *Before = nullptr;
  /// The instructions whose later users take the new loop's result instead.
  llvm::DenseMap<const llvm::Value *, const PatternNode *> Results{};
  /// The copies, and what serves only them.
  llvm::SmallVector<llvm::Instruction *, 0> Dead = {};
};

Result<NestedPlan> planNested(const Pattern &Found, const Body &Code,
                              Indices &Index, const Facts &Known);
/// Returns the new loop.
llvm::Loop &applyNested(const NestedPlan &Plan, Workspace &W);

/// Whether what the loop of a nested pattern starts from can be computed at
/// \p Before.
bool inputsAreReady(const Pattern &Found, const Body &Code,
                    llvm::Instruction &Before, const Facts &Known);
LoopInputs emitInputs(const Pattern &Found, llvm::Instruction &Before,
                      const Facts &Known);

} // namespace nestfold

#endif
