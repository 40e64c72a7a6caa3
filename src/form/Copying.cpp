// The part of FormUpdater that copies loops and guards the copies.

#include "form/FormUpdater.h"
#include "form/LoopMarks.h"
#include "form/LoopTree.h"

#include "llvm/Analysis/AssumptionCache.h"
#include "llvm/Analysis/LoopIterator.h"
#include "llvm/Analysis/MemorySSAUpdater.h"
#include "llvm/Analysis/ScalarEvolution.h"
#include "llvm/IR/DebugInfo.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/MDBuilder.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"
#include "llvm/Transforms/Utils/Cloning.h"

using namespace llvm;

namespace nestfold {

static BasicBlock *copyOf(BasicBlock *Block, ValueToValueMapTy &Map) {
  return cast<BasicBlock>(Map.lookup(Block));
}

/// Each loop whose header is among \p Originals is copied too, but for
/// \p Shared, which takes in the copies of its blocks.
SmallVector<BasicBlock *> FormUpdater::copyBlocks(Blocks Originals,
                                                  const Loop *Shared,
                                                  ValueToValueMapTy &Map,
                                                  const Twine &Suffix,
                                                  BasicBlock &After) {
  LoopInfo &LI = Known.LI;
  SmallVector<BasicBlock *> Copies;
  SmallMapVector<Loop *, Loop *, 4> NewLoops;
  auto Counterpart = [&](Loop *L) {
    Loop *New = NewLoops.lookup(L);
    return New ? New : L;
  };
  BasicBlock *Before = After.getNextNode();
  for (BasicBlock *Block : Originals) {
    BasicBlock *Copy = CloneBasicBlock(Block, Map, Suffix);
    Copy->setName((Block->hasName() ? Block->getName() : "block") + Suffix);
    Copy->insertInto(&Known.F, Before);
    Map[Block] = Copy;
    Copies.push_back(Copy);

    Loop *Home = LI.getLoopFor(Block);
    if (Home && Home != Shared && Home->getHeader() == Block) {
      NewLoops[Home] = LI.AllocateLoop();
      attachLoop(*NewLoops[Home], Counterpart(Home->getParentLoop()), LI);
    }
    if (Home)
      Counterpart(Home)->addBasicBlockToLoop(Copy, LI);
  }
  remapInstructionsInBlocks(Copies, Map);

  SmallVector<MDNode *> Scopes;
  identifyNoAliasScopesToClone(Originals, Scopes);
  cloneAndAdaptNoAliasScopes(Scopes, Copies, Known.F.getContext(), "copy");
  for (Loop *New : make_second_range(NewLoops))
    giveFreshID(*New);
  for (BasicBlock *Copy : Copies)
    for (Instruction &I : *Copy)
      if (auto *Assume = dyn_cast<AssumeInst>(&I))
        Known.AC.registerAssumption(Assume);
  return Copies;
}

/// A debug record after the loop may name a value in it with no phi between.
/// That is the wrong value once the loop can be left from a copy.
static void killEscapingDebugUses(const Loop &L) {
  for (BasicBlock *Block : L.blocks())
    for (Instruction &I : *Block) {
      SmallVector<DbgVariableRecord *> Records;
      findDbgValues(&I, Records);
      for (DbgVariableRecord *Record : Records)
        if (!L.contains(Record->getParent()))
          Record->setKillLocation();
    }
}

SmallVector<BasicBlock *> FormUpdater::copyBody(Loop &L, Blocks Body,
                                                ValueToValueMapTy &Map,
                                                const Twine &Suffix,
                                                BasicBlock &After) {
  assert(Batching && "dominators are unknown until the copy is linked in");
  abandonMemorySSA();
  updatesDominators();
  bool IsFirstCopy = L.getNumBlocks() == Body.size();
  if (IsFirstCopy && Known.F.getSubprogram())
    killEscapingDebugUses(L);
  return copyBlocks(Body, &L, Map, Suffix, After);
}

/// Joins what \p Exit and its copy define, in the block that follows both.
void FormUpdater::mergeExitValues(Loop &Nest, BasicBlock &Exit,
                                  ValueToValueMapTy &Map) {
  BasicBlock &Meeting = *Exit.getSingleSuccessor();
  for (Instruction &I : drop_end(Exit)) {
    if (auto *Phi = dyn_cast<PHINode>(&I); Phi && !Batching)
      Known.SE.forgetLcssaPhiWithNewPredecessor(&Nest, Phi);
    PHINode *Merged = PHINode::Create(I.getType(), 2, I.getName() + ".merged",
                                      Meeting.getFirstNonPHIIt());
    Merged->setDebugLoc(I.getDebugLoc());
    // The map would follow the replacement, and lose its key.
    Value *Copy = Map.lookup(&I);
    Map.erase(&I);
    I.replaceAllUsesWith(Merged);
    Map[&I] = Copy;
    Merged->addIncoming(&I, &Exit);
    Merged->addIncoming(Copy, copyOf(&Exit, Map));
  }
}

/// Updates \p DT once \p Dispatch chooses between \p Region and its copy.
/// \p Region is a new preheader, a nest and its exits, in reverse post-order.
///
/// Moving a subtree renumbers all of it, so what follows the nest moves only
/// once, straight to its final place.
static void hangVersionsFrom(BasicBlock &Dispatch, const Loop &Nest,
                             ArrayRef<BasicBlock *> Region,
                             ValueToValueMapTy &Map, DominatorTree &DT) {
  for (BasicBlock *Block : Region.drop_front()) {
    BasicBlock *Dominator = &Dispatch;
    if (!Nest.contains(Block)) {
      Dominator = Block->getSingleSuccessor();
      DT.addNewBlock(Dominator, &Dispatch);
    }
    for (DomTreeNode *Child : to_vector(DT.getNode(Block)->children()))
      if (!Map.count(Child->getBlock()))
        DT.changeImmediateDominator(Child->getBlock(), Dominator);
  }
  DT.addNewBlock(Region.front(), &Dispatch);
  DT.changeImmediateDominator(Nest.getHeader(), Region.front());
  DT.addNewBlock(copyOf(Region.front(), Map), &Dispatch);
  for (BasicBlock *Block : Region.drop_front())
    DT.addNewBlock(copyOf(Block, Map),
                   copyOf(DT.getNode(Block)->getIDom()->getBlock(), Map));
}

Loop &FormUpdater::cloneAsFallback(Loop &Nest) {
  ValueToValueMapTy Map;
  return cloneAsFallback(Nest, Map);
}

Loop &FormUpdater::cloneAsFallback(Loop &Nest, ValueToValueMapTy &Map) {
  assert(Nest.getLoopPreheader() && Nest.hasDedicatedExits());
  if (Batching)
    abandonMemorySSA();
  if (Known.F.getSubprogram())
    killEscapingDebugUses(Nest);
  SmallVector<BasicBlock *> Exits;
  Nest.getUniqueExitBlocks(Exits);
  // The copy gives an enclosing loop more exits if the nest can leave it.
  if (Loop *Parent = Nest.getParentLoop())
    if (!all_of(Exits, [&](BasicBlock *B) { return Parent->contains(B); }))
      forget(*Parent->getOutermostLoop());

  BasicBlock &Dispatch = *Nest.getLoopPreheader();
  BasicBlock &Preheader =
      moveTail(*Dispatch.getTerminator(), Nest.getName() + ".guarded");
  for (BasicBlock *Exit : Exits)
    moveTail(*Exit->getFirstInsertionPt(), Nest.getName() + ".merge");

  LoopBlocksRPO Body(&Nest);
  Body.perform(&Known.LI);
  SmallVector<BasicBlock *> Region = {&Preheader};
  append_range(Region, Body);
  append_range(Region, Exits);
  copyBlocks(Region, nullptr, Map, ".fallback", *Region.back());
  for (BasicBlock *Exit : Exits)
    mergeExitValues(Nest, *Exit, Map);
  ReplaceInstWithInst(
      Dispatch.getTerminator(),
      BranchInst::Create(&Preheader, copyOf(&Preheader, Map),
                         ConstantInt::getTrue(Known.F.getContext())));

  if (updatesDominators())
    hangVersionsFrom(Dispatch, Nest, Region, Map, Known.DT);
  if (Memory) {
    MemorySSAUpdater Updater(Memory);
    Updater.updateForClonedLoop(Body, Exits, Map);
    Updater.updateExitBlocksForClonedLoop(Exits, Map, Known.DT);
  }
  forgetDispositions();
  return *Known.LI.getLoopFor(copyOf(Nest.getHeader(), Map));
}

/// The branch on `true` that `cloneAsFallback` left, if it is still there.
static BranchInst *placeholderInto(BasicBlock &Fallback) {
  BasicBlock *From = Fallback.getSinglePredecessor();
  auto *Branch = From ? dyn_cast<BranchInst>(From->getTerminator()) : nullptr;
  return Branch && Branch->isConditional() &&
                 Branch->getCondition() ==
                     ConstantInt::getTrue(Branch->getContext())
             ? Branch
             : nullptr;
}

void FormUpdater::leaveUnless(Value &Holds, Loop &Nest, Loop &Fallback,
                              bool IsLikely) {
  BasicBlock &Stage = *Nest.getLoopPreheader();
  BasicBlock &Otherwise = *Fallback.getLoopPreheader();
  BranchInst *Placeholder = placeholderInto(Otherwise);
  MDBuilder Odds(Known.F.getContext());
  MDNode *Weights = IsLikely ? Odds.createLikelyBranchWeights()
                             : Odds.createBranchWeights(1, 1);
  Changed = true;

  // The first stage takes over the placeholder, and the CFG stays as it is.
  if (Placeholder && Placeholder->getParent() == Stage.getSinglePredecessor() &&
      Stage.phis().empty()) {
    for (Instruction &I : make_early_inc_range(drop_end(Stage))) {
      if (Memory)
        MemorySSAUpdater(Memory).removeMemoryAccess(&I);
      I.moveBeforePreserving(*Placeholder->getParent(),
                             Placeholder->getIterator());
      noteAccess(I);
    }
    Placeholder->setCondition(&Holds);
    Placeholder->setMetadata(LLVMContext::MD_prof, Weights);
    forgetDispositions();
    return;
  }

  for (Instruction &I : Stage)
    noteAccess(I);
  BasicBlock &Passed =
      splitBefore(*Stage.getTerminator(), Nest.getName() + ".guarded");
  BranchInst *Branch = BranchInst::Create(&Passed, &Otherwise, &Holds);
  Branch->setMetadata(LLVMContext::MD_prof, Weights);
  ReplaceInstWithInst(Stage.getTerminator(), Branch);
  // The first stage dominates both ends of the new edge, so dominators stand.
  if (Memory)
    MemorySSAUpdater(Memory).applyInsertUpdates(
        {{DominatorTree::Insert, &Stage, &Otherwise}}, Known.DT);
  if (Placeholder)
    removeEdge(*Placeholder->getParent(), Otherwise);
}

void FormUpdater::resumeUnless(Value &Goes, Loop &Nest, Loop &Fallback) {
  assert(Batching && "the counters of the fallback change");
  abandonMemorySSA();
  updatesDominators();
  BasicBlock *Latch = Nest.getLoopLatch();
  BasicBlock *Entry = Fallback.getLoopPreheader();
  assert(Latch->getSingleSuccessor() && "the latch already has a test");
  BasicBlock *Exit = BasicBlock::Create(
      Known.F.getContext(), Nest.getName() + ".resume", &Known.F, Entry);
  if (Loop *Parent = Nest.getParentLoop())
    Parent->addBasicBlockToLoop(Exit, Known.LI);

  for (auto [Phi, Twin] :
       zip(Nest.getHeader()->phis(), Fallback.getHeader()->phis())) {
    PHINode *Reached =
        PHINode::Create(Phi.getType(), 1, Phi.getName() + ".reached", Exit);
    Reached->addIncoming(Phi.getIncomingValueForBlock(Latch), Latch);
    PHINode *Start = PHINode::Create(Phi.getType(), 2, Phi.getName() + ".start",
                                     Entry->getFirstNonPHIIt());
    for (BasicBlock *From : predecessors(Entry))
      Start->addIncoming(Twin.getIncomingValueForBlock(Entry), From);
    Start->addIncoming(Reached, Exit);
    Twin.setIncomingValueForBlock(Entry, Start);
  }
  Instruction *Old = Latch->getTerminator();
  BranchInst::Create(Entry, Exit)->setDebugLoc(Old->getDebugLoc());
  BranchInst *Test = BranchInst::Create(Nest.getHeader(), Exit, &Goes);
  Test->copyMetadata(*Old);
  ReplaceInstWithInst(Old, Test);
}

} // namespace nestfold
