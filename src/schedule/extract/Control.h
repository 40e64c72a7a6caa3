#ifndef NESTFOLD_SCHEDULE_EXTRACT_CONTROL_H
#define NESTFOLD_SCHEDULE_EXTRACT_CONTROL_H

#include "schedule/extract/Draft.h"

#include "llvm/Analysis/LoopInfo.h"

namespace nestfold::extract {

/// When a block runs, or an edge is taken, within the bounds of its loops.
struct Reach {
  Condition Where = {{}};
  /// Conditions on data, with the outcome wanted. A block stands for "this
  /// block runs", where paths meet that are no plain if and else.
  llvm::SmallVector<std::pair<llvm::Value *, bool>, 0> Tests = {};
};

/// The block from which \p L is left when it has run its course.
inline llvm::BasicBlock &endOf(const llvm::Loop &L) {
  llvm::BasicBlock *Only = L.getExitingBlock();
  return Only ? *Only : *L.getLoopLatch();
}

/// Of `x != y`, takes the side on which a rising counter starts, or a size is
/// positive.
const Constraints *likelyCase(const Condition &Cases);

/// The last of the outermost loops of \p Here.
llvm::Loop &lastNestOf(const Scope &Here, const llvm::LoopInfo &LI);

/// The loops and branches of a scope, in terms of its loops' counters.
///
/// A condition that never changes, and without which none of the deepest loops
/// runs, is assumed to hold. The other side is then left out.
class Control {
public:
  /// Adds the loops to \p M, and what it assumes to `M.Needs`.
  static Result<Control> analyze(Draft &M);

  /// The blocks that can run, with each loop's blocks together.
  llvm::ArrayRef<llvm::BasicBlock *> blocks() const { return Order; }
  bool runs(const llvm::BasicBlock &Block) const {
    return Blocks.contains(&Block);
  }
  const Reach &reachOf(const llvm::BasicBlock &Block) const {
    return Blocks.find(&Block)->second;
  }
  /// Null for an edge that is never taken. A latch's edges are as its loop.
  const Reach *reachOf(const llvm::BasicBlock &From,
                       const llvm::BasicBlock &To) const;
  llvm::SmallVector<const CountedLoop *, 4>
  pathOf(const llvm::BasicBlock &Block) const;

private:
  using MaybeRefusal = std::optional<Refusal>;

  explicit Control(Draft &M) : M(M), Known(M.Values.facts()) {}
  MaybeRefusal walk(llvm::ArrayRef<llvm::BasicBlock *> Candidates,
                    const llvm::Loop *L);
  MaybeRefusal enterLoop(const llvm::Loop &L);
  std::optional<Reach> join(llvm::BasicBlock &Block);
  bool alwaysFollows(llvm::BasicBlock &Block, llvm::BasicBlock &Fork) const;
  MaybeRefusal leave(llvm::BasicBlock &Block);
  MaybeRefusal leave(llvm::SwitchInst &Switch);
  std::optional<Condition> conditionOf(llvm::Value &Test, bool Holds,
                                       llvm::BasicBlock &Block,
                                       Assumptions &Into, unsigned Depth = 0);
  MaybeRefusal passCheck(llvm::BranchInst &Check, const llvm::Loop &L);
  bool leadsToAllWork(llvm::BasicBlock &From, llvm::BasicBlock &To) const;

  Draft &M;
  const Facts &Known;
  llvm::SmallVector<llvm::BasicBlock *> Order;
  llvm::DenseMap<const llvm::BasicBlock *, Reach> Blocks;
  llvm::DenseMap<std::pair<const llvm::BasicBlock *, const llvm::BasicBlock *>,
                 Reach>
      Edges;
  llvm::DenseMap<const llvm::Loop *, const CountedLoop *> Loops;
};

} // namespace nestfold::extract

#endif
