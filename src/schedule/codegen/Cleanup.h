#ifndef NESTFOLD_SCHEDULE_CODEGEN_CLEANUP_H
#define NESTFOLD_SCHEDULE_CODEGEN_CLEANUP_H

#include "form/Workspace.h"

namespace nestfold {

/// Moves the arithmetic of new \p Blocks, and their \p RowLoads, out of the
/// loops in which it does not change, computes each value once, and erases what
/// nothing uses. No pass does so between ours and the vectoriser.
void cleanUp(llvm::ArrayRef<llvm::BasicBlock *> Blocks,
             llvm::ArrayRef<llvm::Instruction *> RowLoads, Workspace &W);

} // namespace nestfold

#endif
