#ifndef NESTFOLD_REROLL_STRAIGHT_REGULARIZE_H
#define NESTFOLD_REROLL_STRAIGHT_REGULARIZE_H

#include "analysis/Facts.h"

/// Rewrites of a draft that make its copies look alike.
namespace nestfold::straight {

/// Brings a front end's output to SSA form, and joins the blocks that macros
/// leave. Unlike LLVM's own first passes, it treats the first copy like the
/// others, and leaves arrays in memory, where a loop can index them.
void promoteVariables(llvm::Function &F);

/// Writes `a + b + c` as `0 + a + b + c`, so that each term has an addition.
void completeChains(llvm::Function &F);

/// Moves computations and plain loads down to their first users, which parts
/// copies that were interleaved. Returns whether anything moved.
bool sinkToUsers(const Facts &Known);

/// Removes what the other rewrites and the new loops leave behind.
void tidy(llvm::Function &F);

} // namespace nestfold::straight

#endif
