#ifndef NESTFOLD_FORM_FORMUPDATER_H
#define NESTFOLD_FORM_FORMUPDATER_H

#include "analysis/Facts.h"
#include "form/FormQueries.h"

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/Twine.h"
#include "llvm/Transforms/Utils/ValueMapper.h"

namespace llvm {
class MemorySSA;
} // namespace llvm

namespace nestfold {

/// Changes a function's control flow while the canonical form, dominators,
/// LoopInfo, ScalarEvolution and a cached MemorySSA stay valid. Every update is
/// local, and none removes a phi merely because it has one input left.
///
/// A loop lists its header first; its other blocks are in no particular order.
class FormUpdater {
public:
  using Blocks = llvm::ArrayRef<llvm::BasicBlock *>;

  FormUpdater(const Facts &Known, llvm::MemorySSA *Cached, bool VerifyEach)
      : Known(Known), Memory(Cached), VerifyEach(VerifyEach) {}

  /// See `canonicalizeLoops`.
  void establishForm(bool KeepBackedges);

  /// Ends a rewrite. Under -nestfold-verify it checks the IR, the form and
  /// every analysis, and stops the compiler if one is wrong.
  void finishRewrite(llvm::StringRef Name);
  bool changed() const { return Changed; }

  /// Null if none was cached, or if a rewrite gave it up.
  llvm::MemorySSA *memorySSA() const { return Memory; }
  /// For rewrites that add or move accesses wholesale.
  void abandonMemorySSA() { Memory = nullptr; }

  /// Runs \p Edits, and only then updates dominators and ScalarEvolution and
  /// deletes dead blocks and loops; \p Edits must consult neither analysis.
  /// It costs one walk of the function, however many loops are edited.
  void inBatch(llvm::function_ref<void()> Edits);

  /// \name Copying
  /// @{

  /// Copies \p Nest, which has the form and is copyable, and returns the copy.
  ///
  ///   old preheader:  br true, Nest's new preheader, the copy's preheader
  ///
  /// \p Nest keeps its exit blocks and their phis. All else in an exit block
  /// moves to a new block, where the two versions meet.
  llvm::Loop &cloneAsFallback(llvm::Loop &Nest);
  llvm::Loop &cloneAsFallback(llvm::Loop &Nest, llvm::ValueToValueMapTy &Map);

  /// Adds a stage to the guard: after the code now in the preheader of \p Nest,
  /// go to \p Fallback unless \p Holds. \p Nest is left with an empty
  /// preheader. If \p IsLikely, the branch's weights say so.
  void leaveUnless(llvm::Value &Holds, llvm::Loop &Nest, llvm::Loop &Fallback,
                   bool IsLikely = true);

  /// Inside a batch: at the end of each iteration of \p Nest, unless \p Goes,
  /// carry on in \p Fallback from where \p Nest has got to. The latch must end
  /// in a plain branch. The headers' phis are paired in order.
  void resumeUnless(llvm::Value &Goes, llvm::Loop &Nest, llvm::Loop &Fallback);

  /// Adds to \p L a copy of \p Body, which is blocks of \p L in reverse
  /// post-order, laid out after \p After. The caller links it in, in a batch.
  llvm::SmallVector<llvm::BasicBlock *> copyBody(llvm::Loop &L, Blocks Body,
                                                 llvm::ValueToValueMapTy &Map,
                                                 const llvm::Twine &Suffix,
                                                 llvm::BasicBlock &After);

  /// @}
  /// \name Splitting and joining
  /// @{

  /// Moves \p I and what follows it to a new block, and returns that block.
  llvm::BasicBlock &splitBefore(llvm::Instruction &I, const llvm::Twine &Name);

  /// Puts one new block on all edges from \p From to \p To.
  /// \pre `canSplitEdge(From, To)`.
  llvm::BasicBlock &splitEdge(llvm::BasicBlock &From, llvm::BasicBlock &To,
                              const llvm::Twine &Name);

  /// Leads the edges from \p From through one new block to \p To.
  /// \pre If \p To is an exit of a loop, \p From is all its predecessors.
  llvm::BasicBlock &splitPredecessors(llvm::BasicBlock &To, Blocks From,
                                      const llvm::Twine &Name);

  /// Appends each of \p Candidates to its predecessor, where a plain branch
  /// from that block is the only way in.
  void mergeIntoPredecessors(Blocks Candidates);

  /// @}
  /// \name Removing
  /// These delete the blocks and the `Loop`s that cease to exist.
  /// @{

  /// Makes \p From, which ends in a branch or a switch, never go to \p To. With
  /// nowhere else to go, it ends in `unreachable`. Its condition is left to
  /// `eraseDeadCode`.
  void removeEdge(llvm::BasicBlock &From, llvm::BasicBlock &To);

  /// Makes \p Branch, which may be a switch, go nowhere but to \p Taken.
  void foldBranch(llvm::Instruction &Branch, llvm::BasicBlock &Taken);

  /// Removes the backedge, so that the body runs once. The header's phis become
  /// their initial values; blocks and subloops move to the enclosing loop.
  void dissolveLoop(llvm::Loop &L);

  /// Goes from the preheader straight to the only exit block. A phi there that
  /// still takes a value from the loop becomes poison.
  void eraseLoop(llvm::Loop &L);

  /// @}
  /// \name Instructions
  /// @{

  /// Routes the uses of \p I outside its loop through phis in the exit blocks.
  void closeUses(llvm::Instruction &I);

  /// Makes every user of \p Old use \p New, which may be in another loop.
  void replaceUses(llvm::Instruction &Old, llvm::Value &New);

  /// Erases \p I, which has no uses, whatever its effects.
  void erase(llvm::Instruction &I);

  /// Erases those of \p Roots that have no effect and feed nothing but each
  /// other, as an unused counter does, and then the operands that this frees.
  void eraseDeadCode(llvm::ArrayRef<llvm::Value *> Roots);

  /// Tells MemorySSA of a new instruction.
  void noteAccess(llvm::Instruction &I);

  /// Drops what ScalarEvolution knows of \p L and its subloops. Call it before
  /// changing their counters or exit tests.
  void forget(llvm::Loop &L);

  /// @}

private:
  using BlockSet = llvm::SmallSetVector<llvm::BasicBlock *, 8>;

  // Canonicalize.cpp
  void deleteUnreachableBlocks();
  void simplifyEveryLoop();
  void closeEveryLoop();
  void simplify(llvm::Loop &L, bool MaySeparate);
  void dedicateExits(llvm::Loop &L);
  void separateInnerLoop(llvm::Loop &L);

  // Splitting.cpp
  llvm::BasicBlock &insertBlock(llvm::BasicBlock &To, Blocks From,
                                const llvm::Twine &Name);
  llvm::BasicBlock &moveTail(llvm::Instruction &I, const llvm::Twine &Name);
  void forgetLoopsLeftFrom(llvm::BasicBlock &Block);

  // Copying.cpp
  llvm::SmallVector<llvm::BasicBlock *> copyBlocks(Blocks Originals,
                                                   const llvm::Loop *Shared,
                                                   llvm::ValueToValueMapTy &Map,
                                                   const llvm::Twine &Suffix,
                                                   llvm::BasicBlock &After);
  void mergeExitValues(llvm::Loop &Nest, llvm::BasicBlock &Exit,
                       llvm::ValueToValueMapTy &Map);

  // Removal.cpp
  void surveyEdges();
  void cutEdge(llvm::BasicBlock &From, llvm::BasicBlock &To);
  void settle(llvm::BasicBlock *OnlySource = nullptr);
  BlockSet findDeadBlocks();
  llvm::Loop *innermostIntactLoop(llvm::BasicBlock &Source,
                                  const BlockSet &Dead) const;
  llvm::SmallVector<llvm::Loop *>
  shrinkLoops(llvm::Loop *Intact, const BlockSet &Dead, BlockSet &Evicted);
  bool shrinkLoop(llvm::Loop &L, BlockSet &Evicted);
  void deleteBlocks(const BlockSet &Dead);
  bool discoverLoops();
  void retryForm(llvm::ArrayRef<llvm::Loop *> Shrunk);

  /// Whether an edit must update dominators itself. If not, notes that they
  /// are out of date.
  bool updatesDominators();
  void refreshDominators();
  void forgetValue(llvm::Value &V);
  void forgetDispositions();

  const Facts &Known;
  llvm::MemorySSA *Memory;
  bool VerifyEach;
  bool Changed = false;
  bool KeepsBackedges = false;
  bool IsSurveyed = false;
  /// Whether the function has edges that cannot be split.
  bool MayLackForm = false;
  bool MayBeIrreducible = false;
  bool Batching = false;
  bool StaleDominators = false;

  /// What removed edges have left for `settle` to do.
  struct {
    /// Blocks that lost a predecessor.
    BlockSet Targets;
    /// Loops that may have lost blocks.
    llvm::SmallSetVector<llvm::Loop *, 4> Loops;
  } Pending;
};

} // namespace nestfold

#endif
