#ifndef NESTFOLD_REROLL_ROLLEDLOOP_H
#define NESTFOLD_REROLL_ROLLEDLOOP_H

#include "form/Workspace.h"
#include "reroll/Segment.h"

#include "llvm/ADT/MapVector.h"

namespace nestfold {

/// Marks the loops that rerolling has made, and their fallbacks.
inline constexpr llvm::StringLiteral RerollMark = "reroll";

/// What a new loop needs besides its pattern.
struct LoopInputs {
  /// Null if only early exits end the loop.
  llvm::Value *Count = nullptr;
  bool MayBeEmpty = false;
  /// The first value of each progression and state.
  llvm::DenseMap<const PatternNode *, llvm::Value *> Starts{};
  llvm::DenseMap<const PatternNode *, llvm::Value *> Steps{};
  /// The expression behind a progression's start, where there is only one.
  llvm::DenseMap<const PatternNode *, const llvm::SCEV *> Origins{};
  /// Further copies, whose flags and metadata count too.
  llvm::SmallVector<const Segment *, 2> Remainders = {};
};

/// Builds a loop that runs one copy of a pattern in each iteration.
class RolledLoop {
public:
  /// The loop goes right before \p Before.
  RolledLoop(const Pattern &Found, const Body &Code, const LoopInputs &Inputs,
             llvm::Instruction &Before, Workspace &W);

  llvm::Loop &loop() const;
  /// After the loop: a state, or what an operation gave in the last copy. The
  /// latter needs a loop that is never empty.
  llvm::Value &result(const PatternNode &N);
  /// For a loop without a count: deletes the code that stood after it.
  void dropWhatFollows();

private:
  /// A progression that keeps its distance from another needs no phi.
  struct Follower {
    const PatternNode *Leader;
    llvm::ConstantInt *Distance;
  };

  void findFollowers();
  llvm::BasicBlock &addBlock(const llvm::Twine &Name);
  void emitHeader(llvm::BasicBlock &Preheader);
  void emitOperation(const PatternNode &N);
  void emitProduct(const PatternNode &N);
  void continueAfter(llvm::Instruction &Test);
  void connectEarlyExit(const PatternNode &N);
  void intersect(llvm::Instruction &Merged, const PatternNode &N) const;
  llvm::Value *nextValueOf(const PatternNode &N);
  void emitLatch();
  void emitTest(llvm::Value &Done, llvm::BasicBlock &Next);
  void identify() const;
  llvm::Value *valueOf(const PatternNode &N) const;

  const Pattern &Found;
  const Body &Code;
  const LoopInputs &Inputs;
  Workspace &W;
  llvm::IRBuilder<> B;
  /// Smaller than a test before the loop and another at its end.
  bool TestsFirst;

  /// In reverse post-order.
  llvm::SmallVector<llvm::BasicBlock *> Blocks;
  /// Those of the conditional that is being emitted.
  llvm::SmallVector<llvm::BasicBlock *> Arms;
  llvm::BasicBlock *Exit;
  /// If a test before the loop skips it: that block, and where the ways meet.
  llvm::BasicBlock *Skip = nullptr, *Join = nullptr;
  llvm::PHINode *Counter = nullptr;
  llvm::MapVector<const PatternNode *, Follower> Followers;
  /// The nodes that have a phi in the header.
  llvm::SmallVector<const PatternNode *> Moving;
  llvm::DenseMap<const PatternNode *, llvm::Value *> Values, Results;
};

} // namespace nestfold

#endif
