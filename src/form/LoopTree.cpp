#include "form/LoopTree.h"

using namespace llvm;

namespace nestfold {

void attachLoop(Loop &L, Loop *Parent, LoopInfo &LI) {
  if (Parent)
    Parent->addChildLoop(&L);
  else
    LI.addTopLevelLoop(&L);
}

void detachLoop(Loop &L, LoopInfo &LI) {
  if (Loop *Parent = L.getParentLoop())
    Parent->removeChildLoop(&L);
  else
    LI.removeLoop(find(LI, &L));
}

void dropBlocks(Loop &L, function_ref<bool(BasicBlock *)> Leaves) {
  erase_if(L.getBlocksVector(), [&](BasicBlock *Block) {
    return Leaves(Block) && L.getBlocksSet().erase(Block);
  });
}

void dropBlocks(Loop &L, const SmallSetVector<BasicBlock *, 8> &Gone) {
  // Searching a long list for one block is far quicker than filtering it.
  constexpr size_t MaxSearches = 16;
  if (Gone.size() > MaxSearches)
    return dropBlocks(L, [&](BasicBlock *B) { return Gone.contains(B); });
  for (BasicBlock *Block : Gone)
    if (L.contains(Block))
      L.removeBlockFromLoop(Block);
}

Loop &wrapInLoop(Loop &Inner, BasicBlock &Header, LoopInfo &LI) {
  Loop &Outer = *LI.AllocateLoop();
  if (Loop *Parent = Inner.getParentLoop())
    Parent->replaceChildLoopWith(&Inner, &Outer);
  else
    LI.changeTopLevelLoop(&Inner, &Outer);
  Outer.addChildLoop(&Inner);
  Outer.addBlockEntry(&Header);
  LI.changeLoopFor(&Header, &Outer);
  for (BasicBlock *Block : Inner.blocks())
    Outer.addBlockEntry(Block);
  return Outer;
}

void carveLoop(ArrayRef<BasicBlock *> Body, LoopInfo &LI) {
  Loop *L = LI.getLoopFor(Body.front());
  if (!LI.isLoopHeader(Body.front())) {
    Loop *Around = std::exchange(L, LI.AllocateLoop());
    attachLoop(*L, Around, LI);
  }
  Loop *Parent = L->getParentLoop();
  for (BasicBlock *Block : Body) {
    if (L->contains(Block))
      continue;
    L->addBlockEntry(Block);
    Loop *Home = LI.getLoopFor(Block);
    if (Home == Parent) {
      LI.changeLoopFor(Block, L);
    } else if (Home->getHeader() == Block && Home->getParentLoop() == Parent) {
      detachLoop(*Home, LI);
      L->addChildLoop(Home);
    }
  }
}

SmallSetVector<BasicBlock *, 8>
cycleThrough(BasicBlock &Header, function_ref<bool(BasicBlock *)> Within) {
  SmallSetVector<BasicBlock *, 8> Cycle;
  if (none_of(predecessors(&Header), Within))
    return Cycle;
  Cycle.insert(&Header);
  for (size_t Next = 0; Next != Cycle.size(); ++Next)
    for (BasicBlock *From : predecessors(Cycle[Next]))
      if (Within(From))
        Cycle.insert(From);
  return Cycle;
}

bool reachesRestOf(const Loop &L, BasicBlock &From, const LoopInfo &LI) {
  const Loop *Sub = nullptr;
  for (const Loop *Home = LI.getLoopFor(&From); Home != &L;
       Home = Home->getParentLoop())
    Sub = Home;
  SmallSetVector<BasicBlock *, 8> Reached;
  Reached.insert(&From);
  for (size_t Next = 0; Next != Reached.size(); ++Next)
    for (BasicBlock *To : successors(Reached[Next])) {
      if (Sub && Sub->contains(To))
        Reached.insert(To);
      else if (L.contains(To))
        return true;
    }
  return false;
}

bool splitsBackedge(const BasicBlock &From, const BasicBlock &To,
                    const LoopInfo &LI) {
  // All the edges into a landing pad are split together.
  return LI.isLoopHeader(&To) &&
         (LI.getLoopFor(&To)->contains(&From) || To.isLandingPad());
}

} // namespace nestfold
