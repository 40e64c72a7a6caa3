#ifndef NESTFOLD_FORTRAN_RUNTIME_H
#define NESTFOLD_FORTRAN_RUNTIME_H

#include "llvm/IR/IRBuilder.h"

/// The routines that flang's code calls, and those that stand in for them.
namespace nestfold::fortran {

/// `_FortranAAssign(to, from, file, line)`
bool isAssign(const llvm::Value &V);
/// `_FortranASpread(result, source, dim, ncopies, file, line)`
bool isSpread(const llvm::Value &V);
bool isMalloc(const llvm::Value &V);
bool isFree(const llvm::Value &V);

/// Whether opt-bisect lets the statement of \p I be rewritten.
bool mayRewrite(const llvm::Instruction &I);

/// Calls the module's internal function \p Name, which \p Define writes on
/// first use. One copy serves all statements, so they do not grow.
llvm::CallInst *callHelper(
    llvm::IRBuilderBase &B, const llvm::Twine &Name, llvm::Type *Result,
    llvm::ArrayRef<llvm::Value *> Arguments,
    llvm::function_ref<void(llvm::IRBuilderBase &, llvm::Function &)> Define);

/// Goes on in a new block if \p Condition holds, and in \p Otherwise if not.
void continueIf(llvm::IRBuilderBase &B, llvm::Value *Condition,
                llvm::BasicBlock *Otherwise);

} // namespace nestfold::fortran

#endif
