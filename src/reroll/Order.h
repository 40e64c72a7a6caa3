#ifndef NESTFOLD_REROLL_ORDER_H
#define NESTFOLD_REROLL_ORDER_H

#include "reroll/Indices.h"

namespace nestfold {

using InstructionPair = std::pair<llvm::Instruction *, llvm::Instruction *>;

/// What may tell two accesses apart, besides their addresses.
enum class AliasTags {
  /// Copies were iterations once, so a proof takes only `lastingAliasTags`.
  Lasting,
  /// For predicting what LLVM will do.
  All,
};

/// Asks whether instructions of \p Code may run in \p NewOrder instead of their
/// own, within one iteration. One that has no effect may be listed repeatedly.
/// The answer is the loads and stores that must not overlap for that to hold.
Result<llvm::SmallVector<InstructionPair, 0>>
checkOrder(llvm::ArrayRef<llvm::Instruction *> NewOrder, const Body &Code,
           Indices &Index, const Facts &Known,
           AliasTags Trusted = AliasTags::Lasting);

/// The same question, where no guard may answer a doubt.
std::optional<Refusal>
whyNotInOrder(llvm::ArrayRef<llvm::Instruction *> NewOrder, const Body &Code,
              Indices &Index, const Facts &Known);

/// Whether \p I is a load or a store of a fixed size, and nothing more.
bool isPlainAccess(const llvm::Instruction &I);

} // namespace nestfold

#endif
