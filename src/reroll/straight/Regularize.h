#ifndef NESTFOLD_REROLL_STRAIGHT_REGULARIZE_H
#define NESTFOLD_REROLL_STRAIGHT_REGULARIZE_H

#include "analysis/Facts.h"

#include "llvm/ADT/SmallVector.h"

namespace llvm {
class AllocaInst;
} // namespace llvm

/// Rewrites of a draft that make its copies look alike.
namespace nestfold::straight {

/// The scalars on the stack whose addresses are not taken.
llvm::SmallVector<llvm::AllocaInst *> variablesOf(llvm::Function &F);

/// Appends each block to its predecessor, where that leads nowhere else.
void joinBlocks(llvm::Function &F);

/// Computes a variable that is assigned once and read once where it is read, if
/// it comes from other variables that are assigned once.
void substituteTemporaries(llvm::Function &F);

/// Brings a front end's output to SSA form, and joins the blocks that macros
/// leave. Unlike LLVM's own first passes, it treats the first copy like the
/// others, and leaves arrays in memory, where a loop can index them.
void promoteVariables(llvm::Function &F);

/// Makes a rotation of two shifts by constants, so that one amount varies.
void joinRotations(llvm::Function &F);

/// Writes `a + b + c` as `0 + a + b + c`, so that each term has an addition.
void completeChains(llvm::Function &F);

/// Moves computations and plain loads down to their first users, which parts
/// copies that were interleaved. Returns whether anything moved.
bool sinkToUsers(const Facts &Known);

/// Removes what the other rewrites and the new loops leave behind.
void tidy(llvm::Function &F);

} // namespace nestfold::straight

#endif
