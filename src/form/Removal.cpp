// The part of FormUpdater that removes edges, and repairs what follows from it:
// blocks die, loops shrink or vanish, and a block that drops out of a loop
// needs exit phis for what it reads.

#include "compat/Containers.h"
#include "form/ClosedSSA.h"
#include "form/FormUpdater.h"
#include "form/LoopTree.h"

#include "llvm/ADT/PostOrderIterator.h"
#include "llvm/Analysis/CFG.h"
#include "llvm/Analysis/MemorySSAUpdater.h"
#include "llvm/Analysis/ScalarEvolution.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/Instructions.h"
#include "llvm/Support/SaveAndRestore.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"

using namespace llvm;

namespace nestfold {

/// A terminator like \p Old that never goes to \p Avoided; \p Old itself if it
/// could be changed in place.
static Instruction *withoutSuccessor(Instruction &Old, BasicBlock &Avoided) {
  auto Others = make_filter_range(
      successors(&Old), [&](BasicBlock *Next) { return Next != &Avoided; });
  if (Others.empty())
    return new UnreachableInst(Old.getContext());
  if (hasSingleElement(Others))
    return BranchInst::Create(*Others.begin());

  SwitchInstProfUpdateWrapper Switch(cast<SwitchInst>(Old));
  for (auto Case = Switch->case_begin(); Case != Switch->case_end();)
    Case = Case->getCaseSuccessor() == &Avoided ? Switch.removeCase(Case)
                                                : std::next(Case);
  if (Switch->getDefaultDest() == &Avoided) {
    // The first case becomes the default, so each phi keeps its inputs.
    Switch->setDefaultDest(Switch->case_begin()->getCaseSuccessor());
    Switch.setSuccessorWeight(0, Switch.getSuccessorWeight(1));
    Switch.removeCase(Switch->case_begin());
  }
  return &Old;
}

static void dropInputs(BasicBlock &To, const BasicBlock &From) {
  for (PHINode &Phi : To.phis())
    Phi.removeIncomingValueIf(
        [&](unsigned Index) { return Phi.getIncomingBlock(Index) == &From; },
        /*DeletePHIIfEmpty=*/false);
}

/// Runs before the first edge goes. Most passes remove none.
void FormUpdater::surveyEdges() {
  if (std::exchange(IsSurveyed, true))
    return;
  ReversePostOrderTraversal Order(&Known.F);
  MayBeIrreducible = containsIrreducibleCFG<BasicBlock *>(Order, Known.LI);
  MayLackForm = any_of(Known.F, [](const BasicBlock &Block) {
    return any_of(successors(&Block), [&](const BasicBlock *To) {
      return !canSplitEdge(Block, *To);
    });
  });
}

void FormUpdater::cutEdge(BasicBlock &From, BasicBlock &To) {
  assert(is_contained(successors(&From), &To) && "no such edge");
  surveyEdges();
  forgetLoopsLeftFrom(From);
  for (PHINode &Phi : To.phis())
    forgetValue(Phi);
  dropInputs(To, From);

  Instruction *Old = From.getTerminator();
  Instruction *New = withoutSuccessor(*Old, To);
  if (New != Old) {
    if (isa<BranchInst>(New))
      New->copyMetadata(*Old, {LLVMContext::MD_loop});
    ReplaceInstWithInst(Old, New);
  }
  if (none_of(successors(New), [&](const BasicBlock *Next) {
        return Known.LI.isLoopHeader(Next) &&
               Known.LI.getLoopFor(Next)->contains(&From);
      }))
    New->setMetadata(LLVMContext::MD_loop, nullptr);

  if (Memory)
    MemorySSAUpdater(Memory).removeEdge(&From, &To);
  if (updatesDominators())
    Known.DT.deleteEdge(&From, &To);
  Pending.Targets.insert(&To);
  if (Loop *Home = Known.LI.getLoopFor(&From))
    Pending.Loops.insert(Home);
}

void FormUpdater::removeEdge(BasicBlock &From, BasicBlock &To) {
  cutEdge(From, To);
  if (!Batching)
    settle(&From);
}

void FormUpdater::foldBranch(Instruction &Branch, BasicBlock &Taken) {
  BasicBlock &From = *Branch.getParent();
  for (BasicBlock *Other : setOf<BlockSet>(successors(&From)))
    if (Other != &Taken)
      cutEdge(From, *Other);
  if (!Batching)
    settle(&From);
}

void FormUpdater::dissolveLoop(Loop &L) {
  forget(L);
  BasicBlock &Header = *L.getHeader();
  BasicBlock *Latch = L.getLoopLatch();
  if (!isa<BranchInst, SwitchInst>(Latch->getTerminator()))
    Latch = &splitEdge(*Latch, Header, L.getName() + ".latch");
  cutEdge(*Latch, Header);
  for (PHINode &Phi : make_early_inc_range(Header.phis())) {
    Phi.replaceAllUsesWith(Phi.getIncomingValue(0));
    erase(Phi);
  }
  if (!Batching)
    settle(Latch);
}

/// Makes what follows \p L see memory as it is on entry.
static void bypassInMemorySSA(const Loop &L, BasicBlock &Exit,
                              MemorySSA &Memory) {
  if (MemoryPhi *AtHeader = Memory.getMemoryAccess(L.getHeader())) {
    MemoryAccess *OnEntry =
        AtHeader->getIncomingValueForBlock(L.getLoopPreheader());
    for (BasicBlock *Block : L.blocks())
      if (const auto *Defs = Memory.getBlockDefs(Block))
        for (const MemoryAccess &Def : *Defs)
          const_cast<MemoryAccess &>(Def).replaceAllUsesWith(OnEntry);
  }
  if (MemoryPhi *AtExit = Memory.getMemoryAccess(&Exit))
    MemorySSAUpdater(&Memory).removeMemoryAccess(AtExit);
}

void FormUpdater::eraseLoop(Loop &L) {
  BasicBlock *Preheader = L.getLoopPreheader();
  BasicBlock *Exit = L.getUniqueExitBlock();
  assert(Preheader && Exit && !Exit->isEHPad() && L.hasDedicatedExits());
  surveyEdges();
  forget(L);
  if (Memory)
    bypassInMemorySSA(L, *Exit, *Memory);
  for (PHINode &Phi : Exit->phis()) {
    forgetValue(Phi);
    Value *Input = Phi.getIncomingValue(0);
    Phi.addIncoming(L.isLoopInvariant(Input) ? Input
                                             : PoisonValue::get(Phi.getType()),
                    Preheader);
  }
  dropInputs(*L.getHeader(), *Preheader);
  Preheader->getTerminator()->replaceSuccessorWith(L.getHeader(), Exit);

  if (updatesDominators()) {
    Known.DT.changeImmediateDominator(Exit, Preheader);
    SmallVector<BasicBlock *> Doomed;
    Known.DT.getDescendants(L.getHeader(), Doomed);
    for (BasicBlock *Block : reverse(Doomed))
      Known.DT.eraseNode(Block);
  }
  Pending.Targets.insert(L.getHeader());
  if (!Batching)
    settle(Preheader);
}

/// Also notes the live blocks and the loops that lose by them.
FormUpdater::BlockSet FormUpdater::findDeadBlocks() {
  auto IsDead = [&](BasicBlock *Block) {
    return !Known.DT.isReachableFromEntry(Block);
  };
  auto Dead = setOf<BlockSet>(make_filter_range(Pending.Targets, IsDead));
  for (size_t Next = 0; Next != Dead.size(); ++Next) {
    BasicBlock *Block = Dead[Next];
    insertAll(Dead, predecessors(Block));
    for (BasicBlock *To : successors(Block))
      (IsDead(To) ? Dead : Pending.Targets).insert(To);
    if (Loop *Home = Known.LI.getLoopFor(Block))
      Pending.Loops.insert(Home);
  }
  Pending.Targets.remove_if(IsDead);
  return Dead;
}

/// Hands to the parent of \p L whatever is no longer on a cycle through its
/// header, and adds those blocks to \p Evicted. Returns whether a cycle is
/// left.
bool FormUpdater::shrinkLoop(Loop &L, BlockSet &Evicted) {
  LoopInfo &LI = Known.LI;
  BlockSet Kept = cycleThrough(*L.getHeader(), [&](BasicBlock *Block) {
    return L.contains(Block) &&
           (StaleDominators || Known.DT.isReachableFromEntry(Block));
  });
  if (Kept.size() == L.getNumBlocks())
    return true;
  if (Kept.empty() || any_of(L.blocks(), [&](BasicBlock *Block) {
        return !Kept.contains(Block) &&
               (L.isLoopExiting(Block) || Known.DT.isReachableFromEntry(Block));
      }))
    forget(L);

  Loop *Parent = L.getParentLoop();
  erase_if(L.getSubLoopsVector(), [&](Loop *Sub) {
    if (Kept.contains(Sub->getHeader()))
      return false;
    Sub->setParentLoop(nullptr);
    attachLoop(*Sub, Parent, LI);
    return true;
  });
  dropBlocks(L, [&](BasicBlock *Block) {
    if (Kept.contains(Block))
      return false;
    if (LI.getLoopFor(Block) == &L)
      LI.changeLoopFor(Block, Parent);
    if (!Kept.empty())
      Evicted.insert(Block);
    return true;
  });
  if (!Kept.empty())
    return true;
  detachLoop(L, LI);
  LI.destroy(&L);
  return false;
}

/// The innermost loop around \p Source that keeps its exits and its live
/// blocks, as then do all around it. Finding it spares a walk of those loops,
/// which may hold thousands of nests.
Loop *FormUpdater::innermostIntactLoop(BasicBlock &Source,
                                       const BlockSet &Dead) const {
  if (MayBeIrreducible)
    return nullptr;
  // A block that follows Source, and shares no subloop with it, gets back to
  // the header without the edges of Source.
  Loop *L = Known.LI.getLoopFor(&Source);
  auto IsInside = [&](const BasicBlock *Block) { return L->contains(Block); };
  while (L && !(all_of(Pending.Targets, IsInside) && all_of(Dead, IsInside) &&
                reachesRestOf(*L, Source, Known.LI)))
    L = L->getParentLoop();
  return L;
}

/// Takes \p Dead out of all loops, and shrinks the pending ones and their
/// parents, up to \p Intact. Returns those that are left.
SmallVector<Loop *> FormUpdater::shrinkLoops(Loop *Intact, const BlockSet &Dead,
                                             BlockSet &Evicted) {
  Pending.Loops.remove(Intact);
  for (size_t Next = 0; Next != Pending.Loops.size(); ++Next)
    if (Loop *Parent = Pending.Loops[Next]->getParentLoop(); Parent != Intact)
      Pending.Loops.insert(Parent);
  auto InnerFirst = Pending.Loops.takeVector();
  sort(InnerFirst, [](const Loop *A, const Loop *B) {
    return A->getLoopDepth() > B->getLoopDepth();
  });
  SmallVector<Loop *> Survivors;
  for (Loop *L : InnerFirst)
    if (shrinkLoop(*L, Evicted))
      Survivors.push_back(L);
  for (Loop *L = Intact; L; L = L->getParentLoop())
    dropBlocks(*L, Dead);
  Evicted.remove_if([&](BasicBlock *Block) { return Dead.contains(Block); });
  return Survivors;
}

/// No loop may list \p Dead any more.
void FormUpdater::deleteBlocks(const BlockSet &Dead) {
  if (Dead.empty())
    return;
  Changed = true;
  if (Memory)
    MemorySSAUpdater(Memory).removeBlocks(Dead);
  for (BasicBlock *Block : Dead)
    Known.LI.changeLoopFor(Block, nullptr);
  DeleteDeadBlocks(Dead.getArrayRef(), nullptr, /*KeepOneInputPHIs=*/true);
  forgetDispositions();
}

/// An irreducible cycle that has lost all entries but one is a new loop, or a
/// new part of one. Its header dominates a block that lost a predecessor.
bool FormUpdater::discoverLoops() {
  const DominatorTree &DT = Known.DT;
  SmallVector<DomTreeNode *> Headers;
  SmallPtrSet<DomTreeNode *, 16> Seen;
  for (BasicBlock *Target : Pending.Targets)
    for (DomTreeNode *Node = DT.getNode(Target);
         Node && Seen.insert(Node).second; Node = Node->getIDom()) {
      BasicBlock *Block = Node->getBlock();
      if (!Block->hasNPredecessorsOrMore(2))
        continue;
      const Loop *Headed =
          Known.LI.isLoopHeader(Block) ? Known.LI.getLoopFor(Block) : nullptr;
      if (any_of(predecessors(Block), [&](BasicBlock *From) {
            return !(Headed && Headed->contains(From)) &&
                   DT.isReachableFromEntry(From) && DT.dominates(Block, From);
          }))
        Headers.push_back(Node);
    }

  sort(Headers, [](const DomTreeNode *A, const DomTreeNode *B) {
    return A->getLevel() < B->getLevel();
  });
  for (const DomTreeNode *Header : Headers) {
    BlockSet Body = cycleThrough(*Header->getBlock(), [&](BasicBlock *Block) {
      return DT.isReachableFromEntry(Block) &&
             DT.dominates(Header->getBlock(), Block);
    });
    carveLoop(Body.getArrayRef(), Known.LI);
  }
  return !Headers.empty();
}

/// The edge that kept a loop from the form may be among those that are gone.
void FormUpdater::retryForm(ArrayRef<Loop *> Shrunk) {
  auto Loops = setOf<SmallSetVector<Loop *, 8>>(Shrunk);
  for (BasicBlock *Target : Pending.Targets)
    for (BasicBlock *From : predecessors(Target))
      for (Loop *L = Known.LI.getLoopFor(From); L; L = L->getParentLoop())
        Loops.insert(L);
  LoopCloser Closer(Known, *this);
  for (const Loop *L : Loops)
    for (BasicBlock *Block : L->blocks())
      for (Instruction &I : *Block)
        Closer.closeUses(I);
  for (Loop *L : Loops)
    simplify(*L, /*MaySeparate=*/false);
}

/// \p OnlySource is the block that all the removed edges left, if there is one.
void FormUpdater::settle(BasicBlock *OnlySource) {
  if (Pending.Targets.empty())
    return;
  refreshDominators();
  BlockSet Dead = findDeadBlocks();
  for (BasicBlock *Target : Pending.Targets)
    for (PHINode &Phi : Target->phis())
      forgetValue(Phi);

  Loop *Intact = OnlySource ? innermostIntactLoop(*OnlySource, Dead) : nullptr;
  BlockSet Evicted;
  SmallVector<Loop *> Survivors = shrinkLoops(Intact, Dead, Evicted);
  deleteBlocks(Dead);
  forgetDispositions();

  if (MayBeIrreducible && discoverLoops()) {
    // This case is rare, so the analyses are simply recomputed.
    Known.SE.forgetAllLoops();
    SaveAndRestore InBatch(Batching, true);
    deleteUnreachableBlocks();
    simplifyEveryLoop();
    refreshDominators();
    closeEveryLoop();
  } else if (MayLackForm) {
    retryForm(Survivors);
  } else if (!Evicted.empty()) {
    // Phis first: a block put on an exit then takes over those that it must.
    LoopCloser Closer(Known, *this);
    for (BasicBlock *Block : Evicted)
      Closer.closeOperandsIn(*Block);
    for (Loop *L : Survivors)
      simplify(*L, /*MaySeparate=*/false);
  }
  Pending.Targets.clear();
}

} // namespace nestfold
