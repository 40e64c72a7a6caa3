#ifndef NESTFOLD_REROLL_STANDIN_H
#define NESTFOLD_REROLL_STANDIN_H

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/STLFunctionalExtras.h"

namespace llvm {
class BasicBlock;
class Instruction;
class Use;
class Value;
} // namespace llvm

/// When one instruction in a loop may stand in for several copies.
namespace nestfold {

/// Whether \p I may share an instruction with any other.
bool canBeMerged(const llvm::Instruction &I);

/// Whether running \p I a second time would show.
bool mustRunOnce(const llvm::Instruction &I);

/// In which order the first two operands of an instruction may be read so that
/// it does what another does. Neither, if it does something else.
struct OperandMatch {
  bool Straight = false;
  bool Swapped = false;
  explicit operator bool() const { return Straight || Swapped; }
};
OperandMatch matchOperands(const llvm::Instruction &Model,
                           const llvm::Instruction &Copy);

/// The operand of \p Copy that stands for \p Model. For a phi, \p EdgeLike
/// gives the predecessor of the copy that stands for one of the model.
llvm::Use &operandLike(
    const llvm::Use &Model, llvm::Instruction &Copy, bool Swapped,
    llvm::function_ref<llvm::BasicBlock *(llvm::BasicBlock &)> EdgeLike);

/// Whether the operand \p U may become a variable, with no new library call and
/// no instruction whose time depends on data.
bool mayVary(const llvm::Use &U);

/// Leaves \p Merged with the claims that all \p Copies make too, apart from
/// type tags and groups of accesses, which would now compare different copies.
/// The caller knows whether alias scopes still hold.
void intersectClaims(llvm::Instruction &Merged,
                     llvm::ArrayRef<llvm::Value *> Copies);

} // namespace nestfold

#endif
