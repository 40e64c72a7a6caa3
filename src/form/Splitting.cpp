// The part of FormUpdater that splits and joins blocks.

#include "compat/Containers.h"
#include "form/FormUpdater.h"
#include "form/LoopTree.h"

#include "llvm/Analysis/MemorySSAUpdater.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/Instructions.h"

using namespace llvm;

namespace nestfold {

using SourceSet = SmallPtrSet<BasicBlock *, 8>;

/// Makes \p Phi take from \p Via what it took from \p Sources.
static void reroutePhi(PHINode &Phi, const SourceSet &Sources, BasicBlock &Via,
                       const LoopInfo &LI) {
  SmallVector<std::pair<Value *, BasicBlock *>> Moved;
  for (auto [Input, From] : zip(Phi.incoming_values(), Phi.blocks()))
    if (Sources.contains(From))
      Moved.emplace_back(Input, From);
  Phi.removeIncomingValueIf(
      [&](unsigned Index) {
        return Sources.contains(Phi.getIncomingBlock(Index));
      },
      /*DeletePHIIfEmpty=*/false);

  Value *Joined = Moved.front().first;
  if (!all_equal(make_first_range(Moved)) ||
      LI.wouldBeOutOfLoopUseRequiringLCSSA(Joined, &Via)) {
    PHINode *Join =
        PHINode::Create(Phi.getType(), Moved.size(), Phi.getName() + ".in",
                        Via.getFirstNonPHIIt());
    Join->setDebugLoc(Phi.getDebugLoc());
    for (auto [Input, From] : Moved)
      Join->addIncoming(Input, From);
    Joined = Join;
  }
  Phi.addIncoming(Joined, &Via);
}

/// A loop's metadata is on its backedges. \p Latch now stands on those from
/// \p OldLatches.
static void moveLoopID(const Loop &L, ArrayRef<BasicBlock *> OldLatches,
                       Instruction &Latch, const LoopInfo &LI) {
  for (BasicBlock *Old : OldLatches) {
    Instruction *Branch = Old->getTerminator();
    MDNode *ID = Branch->getMetadata(LLVMContext::MD_loop);
    if (!ID || !L.contains(Old))
      continue;
    Latch.setMetadata(LLVMContext::MD_loop, ID);
    if (!LI.getLoopFor(Old)->isLoopLatch(Old))
      Branch->setMetadata(LLVMContext::MD_loop, nullptr);
  }
}

BasicBlock &FormUpdater::insertBlock(BasicBlock &To, Blocks From,
                                     const Twine &Name) {
  LoopInfo &LI = Known.LI;
  BasicBlock &New = *BasicBlock::Create(To.getContext(), Name, &Known.F, &To);
  BranchInst *Branch = BranchInst::Create(&To, &New);
  Branch->setDebugLoc(From.front()->getTerminator()->getDebugLoc());
  for (BasicBlock *Source : From)
    Source->getTerminator()->replaceSuccessorWith(&To, &New);

  Loop *Home = LI.getLoopFor(&To);
  if (Home && Home->getHeader() == &To) {
    if (all_of(From, [&](BasicBlock *B) { return Home->contains(B); })) {
      moveLoopID(*Home, From, *Branch, LI);
      New.moveAfter(From.front());
    } else {
      Home = Home->getParentLoop();
    }
  }
  if (Home)
    Home->addBasicBlockToLoop(&New, LI);

  auto Sources = setOf<SourceSet>(From);
  for (PHINode &Phi : To.phis())
    reroutePhi(Phi, Sources, New, LI);
  if (updatesDominators())
    Known.DT.splitBlock(&New);
  if (Memory)
    MemorySSAUpdater(Memory).wireOldPredecessorsToNewImmediatePredecessor(
        &To, &New, From);
  return New;
}

BasicBlock &FormUpdater::splitPredecessors(BasicBlock &To, Blocks From,
                                           const Twine &Name) {
  LandingPadInst *Pad = To.getLandingPadInst();
  if (!Pad)
    return insertBlock(To, From, Name);

  // An unwind edge must end in a landing pad, and no other edge may. So every
  // predecessor gets a copy of the pad, with entries and backedges kept apart.
  auto Chosen = setOf<SourceSet>(From);
  const Loop *Home = Known.LI.getLoopFor(&To);
  SmallVector<BasicBlock *> Inside, Outside;
  for (BasicBlock *Other : predecessors(&To))
    if (!Chosen.contains(Other))
      (Home && Home->contains(Other) ? Inside : Outside).push_back(Other);

  SmallVector<BasicBlock *, 3> Pads = {&insertBlock(To, From, Name)};
  for (Blocks Group : {Blocks(Inside), Blocks(Outside)})
    if (!Group.empty())
      Pads.push_back(&insertBlock(To, Group, To.getName() + ".pad"));
  PHINode *Caught =
      PHINode::Create(Pad->getType(), Pads.size(), "", To.begin());
  for (BasicBlock *Block : Pads) {
    Instruction *Copy = Pad->clone();
    Copy->insertBefore(Block->getFirstNonPHIIt());
    Caught->addIncoming(Copy, Block);
  }
  Caught->takeName(Pad);
  Pad->replaceAllUsesWith(Caught);
  erase(*Pad);
  return *Pads.front();
}

BasicBlock &FormUpdater::splitEdge(BasicBlock &From, BasicBlock &To,
                                   const Twine &Name) {
  assert(canSplitEdge(From, To));
  SmallSetVector<Loop *, 4> Left;
  for (BasicBlock *Source : predecessors(&To))
    for (Loop *L = Known.LI.getLoopFor(Source); L && !L->contains(&To);
         L = L->getParentLoop())
      Left.insert(L);
  BasicBlock &New = splitPredecessors(To, &From, Name);
  // If To is an exit, it now has a predecessor outside the loop.
  for (Loop *L : Left)
    if (canHaveCanonicalForm(*L))
      dedicateExits(*L);
  return New;
}

/// ScalarEvolution files the exit counts of a loop under its exiting blocks.
void FormUpdater::forgetLoopsLeftFrom(BasicBlock &Block) {
  Loop *Outermost = nullptr;
  for (Loop *L = Known.LI.getLoopFor(&Block); L && L->isLoopExiting(&Block);
       L = L->getParentLoop())
    Outermost = L;
  if (Outermost)
    forget(*Outermost);
}

/// `splitBefore`, except that dominators are left to the caller.
BasicBlock &FormUpdater::moveTail(Instruction &I, const Twine &Name) {
  BasicBlock &Upper = *I.getParent();
  forgetLoopsLeftFrom(Upper);
  forgetDispositions();
  BasicBlock::iterator First = I.getIterator();
  First.setHeadBit(true); // Its debug records go with it.
  BasicBlock &Lower = *Upper.splitBasicBlock(First, Name);
  if (Loop *Home = Known.LI.getLoopFor(&Upper))
    Home->addBasicBlockToLoop(&Lower, Known.LI);
  if (Memory)
    MemorySSAUpdater(Memory).moveAllAfterSpliceBlocks(&Upper, &Lower, &I);
  return Lower;
}

BasicBlock &FormUpdater::splitBefore(Instruction &I, const Twine &Name) {
  assert(!isa<PHINode>(I) && !I.isEHPad() && "these must open their block");
  BasicBlock &Upper = *I.getParent();
  BasicBlock &Lower = moveTail(I, Name);
  if (updatesDominators()) {
    auto Dominated = to_vector(Known.DT.getNode(&Upper)->children());
    DomTreeNode *Node = Known.DT.addNewBlock(&Lower, &Upper);
    for (DomTreeNode *Child : Dominated)
      Known.DT.changeImmediateDominator(Child, Node);
  }
  return Lower;
}

void FormUpdater::mergeIntoPredecessors(Blocks Candidates) {
  BlockSet Merged;
  SmallSetVector<Loop *, 4> Homes;
  for (BasicBlock *Block : Candidates) {
    BasicBlock *Into = Block->getSinglePredecessor();
    if (!Into || !isa<BranchInst>(Into->getTerminator()) ||
        !Into->getSingleSuccessor() || Block->hasAddressTaken() ||
        Known.LI.getLoopFor(Into) != Known.LI.getLoopFor(Block))
      continue;
    forgetLoopsLeftFrom(*Block);
    for (PHINode &Phi : make_early_inc_range(Block->phis())) {
      forgetValue(Phi);
      Phi.replaceAllUsesWith(Phi.getIncomingValue(0));
      erase(Phi);
    }
    if (Memory) {
      // MemorySSA wants the instructions moved while the branches still stand.
      Instruction *Branch = Into->getTerminator();
      if (Block->getTerminator()->mayReadOrWriteMemory()) {
        abandonMemorySSA();
      } else {
        Instruction *First = &Block->front();
        Into->splice(Branch->getIterator(), Block, Block->begin(),
                     Block->getTerminator()->getIterator());
        MemorySSAUpdater(Memory).moveAllAfterMergeBlocks(
            Block, Into, First->isTerminator() ? Branch : First);
      }
    }
    Block->replaceSuccessorsPhiUsesWith(Into);
    Into->getTerminator()->eraseFromParent();
    Into->splice(Into->end(), Block);
    new UnreachableInst(Block->getContext(), Block);

    if (updatesDominators()) {
      for (DomTreeNode *Child : to_vector(Known.DT.getNode(Block)->children()))
        Known.DT.changeImmediateDominator(Child->getBlock(), Into);
      Known.DT.eraseNode(Block);
    }
    Merged.insert(Block);
    for (Loop *L = Known.LI.getLoopFor(Block); L && Homes.insert(L);)
      L = L->getParentLoop();
  }
  for (Loop *L : Homes)
    dropBlocks(*L, Merged);
  deleteBlocks(Merged);
}

} // namespace nestfold
