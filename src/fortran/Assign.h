#ifndef NESTFOLD_FORTRAN_ASSIGN_H
#define NESTFOLD_FORTRAN_ASSIGN_H

#include "form/Workspace.h"

#include "llvm/IR/IRBuilder.h"

namespace nestfold::fortran {

/// Replaces a call of `_FortranAAssign` by a helper that copies the elements
/// itself, and calls the library if there is more to do: to allocate, to report
/// an error, or to go through a temporary.
void rewriteAssign(Workspace &W, llvm::CallInst &Call);

/// Emits what `_FortranAAssign` does if \p To is an unallocated allocatable,
/// but gives it the block from `malloc` that \p From describes. The result is
/// false, and nothing is done, in any other case.
llvm::Value *emitAdoption(llvm::IRBuilderBase &B, llvm::Value *To,
                          llvm::Value *From, unsigned Rank);

} // namespace nestfold::fortran

#endif
