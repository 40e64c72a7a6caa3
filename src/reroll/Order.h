#ifndef NESTFOLD_REROLL_ORDER_H
#define NESTFOLD_REROLL_ORDER_H

#include "reroll/Indices.h"

namespace nestfold {

using InstructionPair = std::pair<llvm::Instruction *, llvm::Instruction *>;

/// Asks whether instructions of \p Code may run in \p NewOrder instead of their
/// own, within one iteration. One that has no effect may be listed repeatedly.
/// The answer is the loads and stores that must not overlap for that to hold.
Result<llvm::SmallVector<InstructionPair, 0>>
checkOrder(llvm::ArrayRef<llvm::Instruction *> NewOrder, const Body &Code,
           Indices &Index, llvm::AAResults &AA);

/// Whether \p I is a load or a store of a fixed size, and nothing more.
bool isPlainAccess(const llvm::Instruction &I);

} // namespace nestfold

#endif
