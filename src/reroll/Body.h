#ifndef NESTFOLD_REROLL_BODY_H
#define NESTFOLD_REROLL_BODY_H

#include "analysis/Facts.h"
#include "report/Refusal.h"
#include "reroll/StandIn.h"

#include "llvm/ADT/DenseMap.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/IR/Instructions.h"

namespace llvm {
class Loop;
} // namespace llvm

namespace nestfold {

/// The body of an innermost loop, or one block, as a list of instructions.
///
/// The blocks that run in every iteration form its spine. A conditional is what
/// lies between two of them: from the branch of its fork to the phis of its
/// join.
class Body {
public:
  static constexpr unsigned MaxInstructions = 50000;
  static constexpr unsigned MaxExits = 256;

  /// Where an instruction stands in a conditional.
  struct Place {
    /// Null outside conditionals.
    const llvm::BasicBlock *Fork = nullptr;
    /// Counts blocks from the fork.
    unsigned Offset = 0;
  };

  static Result<Body> of(llvm::Loop &L, const Facts &Known);
  explicit Body(llvm::BasicBlock &Block);

  /// Null for a block.
  llvm::Loop *loop() const { return L; }
  llvm::ArrayRef<llvm::Instruction *> instructions() const { return All; }
  /// The instructions that must run exactly as often as they do now. Early
  /// exits are among them.
  llvm::ArrayRef<llvm::Instruction *> effects() const { return Effects; }
  /// Whether it has an early exit, or a call that may throw or not return.
  bool mayStop() const { return MayStop; }
  bool declaresAliasScopes() const { return DeclaresAliasScopes; }

  bool contains(const llvm::Value *V) const { return Position.contains(V); }
  /// Counts from 1; 0 for what is defined outside.
  unsigned position(const llvm::Value *V) const { return Position.lookup(V); }
  /// Of several exits, the loop's own is the only one that tests no data.
  /// The others are early exits, and must belong to the copies.
  bool hasExitTest() const { return ExitTest; }
  llvm::Instruction &exitTest() const { return *ExitTest; }
  llvm::ArrayRef<llvm::Instruction *> earlyExits() const {
    return EarlyExits.getArrayRef();
  }
  bool isEarlyExit(llvm::Instruction &I) const {
    return EarlyExits.contains(&I);
  }
  /// Which successor of \p Exit lies outside the loop.
  unsigned exitSide(const llvm::Instruction &Exit) const;
  /// The values that leave through the exit test, as operands of phis.
  llvm::SmallVector<llvm::Use *> results() const;
  bool alwaysRuns(const llvm::Instruction &I) const;

  /// Null unless \p V is a phi of the loop's header.
  llvm::PHINode *headerPhi(llvm::Value *V) const;
  llvm::Value *initialValue(const llvm::PHINode &Phi) const;
  llvm::Value *nextValue(const llvm::PHINode &Phi) const;

  Place placeOf(const llvm::Instruction &I) const;
  /// The blocks from \p Fork to its join, both included.
  llvm::ArrayRef<llvm::BasicBlock *>
  conditional(const llvm::BasicBlock &Fork) const;
  unsigned offsetFrom(const llvm::BasicBlock &Fork,
                      const llvm::BasicBlock &Block) const;

private:
  struct BlockInfo {
    unsigned Index;
    /// The indexes of the last spine block up to this one, and of the next.
    unsigned Spine, NextSpine;
  };

  Body() = default;
  void append(llvm::BasicBlock &Block, bool OnSpine);
  bool findExits(const Facts &Known);
  bool flowsForward() const;

  llvm::Loop *L = nullptr;
  llvm::Instruction *ExitTest = nullptr;
  llvm::SmallSetVector<llvm::Instruction *, 4> EarlyExits;
  llvm::SmallVector<llvm::BasicBlock *, 4> Blocks;
  llvm::DenseMap<const llvm::BasicBlock *, BlockInfo> Info;
  llvm::SmallVector<llvm::Instruction *, 0> All, Effects;
  llvm::DenseMap<const llvm::Value *, unsigned> Position;
  bool MayStop = false, DeclaresAliasScopes = false;
};

/// An instruction, with the body that holds it.
struct Located {
  const Body &Code;
  llvm::Instruction &I;
};

/// Whether two conditionals have the same edges.
bool haveSameEdges(const Body &A, const llvm::BasicBlock &ForkOfA,
                   const Body &B, const llvm::BasicBlock &ForkOfB);

/// Whether two instructions have the same place in a conditional, or none.
bool standAlike(Located Model, Located Copy);
/// Fails unless they stand alike.
OperandMatch matchOperands(Located Model, Located Copy);

/// The block that is to the phi \p Copy what \p From is to \p Model.
llvm::BasicBlock *predecessorLike(Located Model, llvm::BasicBlock &From,
                                  Located Copy);

} // namespace nestfold

#endif
