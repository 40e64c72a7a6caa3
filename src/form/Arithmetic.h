#ifndef NESTFOLD_FORM_ARITHMETIC_H
#define NESTFOLD_FORM_ARITHMETIC_H

#include "llvm/IR/IRBuilder.h"

/// Products and quotients of integers of up to 64 bits that never become a call
/// to the compiler's run-time library. Where the target has no instructions for
/// one, it calls a small loop of shifts that is local to the module.
namespace nestfold {

llvm::Value *emitProduct(llvm::IRBuilderBase &B, llvm::Value *Left,
                         llvm::Value *Right);

/// The signed product of two i64 values, paired with a flag that is set if it
/// overflowed. It may also be set if the least value is involved.
llvm::Value *emitCheckedProduct(llvm::IRBuilderBase &B, llvm::Value *Left,
                                llvm::Value *Right);

/// Both are unsigned, and \p Divisor is neither zero nor poison.
llvm::Value *emitQuotient(llvm::IRBuilderBase &B, llvm::Value *Dividend,
                          llvm::Value *Divisor);

} // namespace nestfold

#endif
