#ifndef NESTFOLD_SCHEDULE_EMIT_SHARED_H
#define NESTFOLD_SCHEDULE_EMIT_SHARED_H

#include "llvm/IR/GlobalVariable.h"

/// State that all the rewritten nests of a program share.
namespace nestfold::schedule {

/// Defines a variable of which each executable or library keeps one copy.
llvm::GlobalVariable &defineMerged(llvm::Module &Unit, const llvm::Twine &Name,
                                   llvm::Constant *Initial);

/// Takes back what \p User and its callers promise of memory and of atomics,
/// since it has come to use such state, or \p CallsOpenMP.
void admitSharedState(llvm::Function &User, bool CallsOpenMP);

} // namespace nestfold::schedule

#endif
