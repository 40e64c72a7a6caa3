#ifndef NESTFOLD_FORM_SHAREDSTATE_H
#define NESTFOLD_FORM_SHAREDSTATE_H

#include "llvm/IR/GlobalVariable.h"

/// State that all the rewritten nests of a program share.
namespace nestfold {

/// Defines a variable of which each executable or library keeps one copy.
llvm::GlobalVariable &defineMerged(llvm::Module &Unit, const llvm::Twine &Name,
                                   llvm::Constant *Initial);

/// Takes back what \p User and its callers promise of memory and of atomics,
/// since it has come to use such state, or \p CallsOpenMP.
void admitSharedState(llvm::Function &User, bool CallsOpenMP);

} // namespace nestfold

#endif
