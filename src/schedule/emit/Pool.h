#ifndef NESTFOLD_SCHEDULE_EMIT_POOL_H
#define NESTFOLD_SCHEDULE_EMIT_POOL_H

#include "schedule/emit/CodeBuilder.h"

/// Working memory that needs no call: a few slots of zero-initialised data,
/// which the linker merges into one pool for each executable or library. A slot
/// is claimed by one atomic exchange and nobody waits for one, so threads and
/// signal handlers may use the pool at any time.
namespace nestfold::schedule {

/// The most bytes that \p F can claim. Zero if it has no pool.
int64_t poolCapacity(const llvm::Function &F);
/// The most bytes of buffers that a function like \p F keeps on the stack.
int64_t stackCapacity(const llvm::Function &F);

struct PoolSlot {
  /// Aligned to a cache line. It holds what its last user left.
  llvm::Value *Block;
  llvm::Value *Flag;
};

/// Writes the claim for \p Bytes, an i64 within the capacity. The code goes to
/// \p Busy if no slot that is large enough is free.
PoolSlot claimSlot(CodeBuilder &B, llvm::Value &Bytes, llvm::BasicBlock &Busy);

void releaseSlot(llvm::IRBuilderBase &B, const PoolSlot &Slot);

} // namespace nestfold::schedule

#endif
