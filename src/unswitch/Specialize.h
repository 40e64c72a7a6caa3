#ifndef NESTFOLD_UNSWITCH_SPECIALIZE_H
#define NESTFOLD_UNSWITCH_SPECIALIZE_H

#include "form/Workspace.h"

namespace nestfold {

inline constexpr llvm::StringLiteral UnswitchPass = "nestfold-unswitch";

/// What \p Block branches on, or null.
llvm::Value *conditionOf(llvm::BasicBlock &Block);
llvm::BasicBlock &successorFor(llvm::BasicBlock &Block,
                               llvm::ConstantInt &Case);

/// Folds the branches of \p L, which runs only if \p Chooser is \p Case.
void assumeCase(llvm::Loop &L, llvm::Value &Chooser, llvm::ConstantInt &Case,
                Workspace &W);

/// Leaves \p L for \p Case alone. Returns the loop for the other cases.
llvm::Loop &specialize(llvm::Loop &L, llvm::Value &Chooser,
                       llvm::ConstantInt &Case, Workspace &W);

} // namespace nestfold

#endif
