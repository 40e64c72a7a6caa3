#ifndef NESTFOLD_REROLL_ROLLFORSPEED_H
#define NESTFOLD_REROLL_ROLLFORSPEED_H

#include "report/Refusal.h"

#include <optional>

namespace llvm {
class BasicBlock;
class Instruction;
class LoopInfo;
} // namespace llvm

/// What rolling for the vectoriser and for the scheduler have in common.
namespace nestfold {

inline constexpr unsigned MaxStoresInCopy = 4;

/// Whether \p I is a store that a copy may end in.
bool isRollableStore(const llvm::Instruction &I);

/// Why the copies in \p Block stay as they are, whatever they compute.
std::optional<Refusal> whyNotRolledForSpeed(const llvm::BasicBlock &Block,
                                            const llvm::LoopInfo &LI);

} // namespace nestfold

#endif
