#ifndef NESTFOLD_SCHEDULE_CODEGEN_HEAP_H
#define NESTFOLD_SCHEDULE_CODEGEN_HEAP_H

#include "analysis/Facts.h"

#include "llvm/IR/IRBuilder.h"

namespace nestfold {

/// Whether the function may call the C library's malloc and free.
bool mayAllocate(const Facts &Known);

/// Calls malloc, and leaves errno as it was even if that fails.
llvm::Value *emitAllocation(llvm::IRBuilderBase &B, llvm::Value &Bytes,
                            const Facts &Known);

} // namespace nestfold

#endif
