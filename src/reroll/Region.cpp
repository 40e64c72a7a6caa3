#include "reroll/Region.h"

#include "analysis/Accesses.h"
#include "compat/Containers.h"
#include "form/LoopMarks.h"

#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/ScalarEvolutionExpressions.h"
#include "llvm/IR/Dominators.h"

using namespace llvm;

namespace nestfold {

/// How far the search goes up the dominator tree, and how far on from there.
static constexpr unsigned MaxEntries = 12;
static constexpr unsigned MaxSteps = 4 * Pattern::MaxCopies;

const Remainder *RegionFinder::remainderAt(const BasicBlock *First) const {
  auto Found = Matched.find(First);
  return Found == Matched.end() ? nullptr : Found->second.get();
}

const Segment *RegionFinder::segmentAt(BasicBlock &First) {
  const Body &Unrolled = *Plan.Unrolled.Code;
  if (&First == Unrolled.loop()->getHeader())
    return &Plan.Unrolled;
  auto [Entry, IsNew] = Matched.try_emplace(&First);
  Loop *L = Known.LI.getLoopFor(&First);
  if (IsNew && L == Unrolled.loop()->getParentLoop()) {
    Entry->second = matchRemainder(Body(First), *Plan.Found, Unrolled, Known);
  } else if (IsNew && L->isInnermost() && !isOptedOut(*L) &&
             !hasTransformPragma(*L)) {
    if (Result<Body> Code = Body::of(*L, Known);
        Code && Code->earlyExits().empty())
      Entry->second =
          matchRemainder(std::move(*Code), *Plan.Found, Unrolled, Known);
  }
  if (!Entry->second)
    return nullptr;
  // ScalarEvolution may not know where the unrolled loop's counters stop.
  Segment &Run = Entry->second->Run;
  if (IsNew && Run.Backedges) {
    LoopToScevMapT Stops = {{Unrolled.loop(), Plan.Unrolled.Backedges}};
    Run.Backedges =
        SCEVLoopAddRecRewriter::rewrite(Run.Backedges, Stops, Known.SE);
  }
  return &Run;
}

static bool touchesMemory(const Instruction &I) {
  return (I.mayReadOrWriteMemory() || I.mayHaveSideEffects() ||
          isa<AllocaInst>(I)) &&
         !isHint(I);
}

/// Adds \p Block, or the loop that it heads, if all that leads to it is in.
bool RegionFinder::admit(BasicBlock &Block, Region &Grown) {
  Loop *Parent = Plan.Unrolled.Code->loop()->getParentLoop();
  Loop *Home = Known.LI.getLoopFor(&Block);
  bool IsLoop = Home != Parent;
  auto IsIn = [&](BasicBlock *From) {
    return From == Grown.Entry || Grown.Blocks.contains(From) ||
           (IsLoop && Home->contains(From));
  };
  if ((IsLoop && (!Home || Home->getParentLoop() != Parent)) ||
      (Parent &&
       (Parent->isLoopLatch(&Block) || Parent->getHeader() == &Block)) ||
      !isa<BranchInst, SwitchInst>(Block.getTerminator()) ||
      !all_of(predecessors(&Block), IsIn))
    return false;

  if (IsLoop || any_of(Block, touchesMemory)) {
    const Segment *Run = segmentAt(Block);
    if (!Run || (!IsLoop && any_of(Block, [&](Instruction &I) {
          return touchesMemory(I) && !is_contained(Run->Work, &I);
        })))
      return false;
    Grown.Segments[&Block] = Run;
  }
  Grown.Blocks.insert(&Block);
  if (IsLoop)
    insertAll(Grown.Blocks, Home->blocks());
  return true;
}

void RegionFinder::grow(Region Grown, SmallVector<Region, 0> &Into) {
  Loop &Unrolled = *Plan.Unrolled.Code->loop();
  SmallSetVector<BasicBlock *, 8> Frontier;
  auto GoOnFrom = [&](BasicBlock *Block) {
    for (BasicBlock *Next : successors(Block))
      if (!Grown.Blocks.contains(Next) && !isa<UnreachableInst>(Next->front()))
        Frontier.insert(Next);
  };
  GoOnFrom(Grown.Entry);
  size_t Most = 1;
  for (unsigned Step = 0; Step < MaxSteps; ++Step) {
    size_t Before = Grown.Blocks.size();
    const auto *Next = find_if(
        Frontier, [&](BasicBlock *Block) { return admit(*Block, Grown); });
    if (Next == Frontier.end())
      return;
    Frontier.erase(Next);
    for_each(Grown.Blocks.getArrayRef().drop_front(Before), GoOnFrom);

    Grown.Join = Frontier.size() == 1 ? Frontier.front() : nullptr;
    if (Grown.Join && Grown.Segments.size() > Most &&
        Grown.Blocks.contains(Unrolled.getHeader()) &&
        Known.LI.getLoopFor(Grown.Join) == Unrolled.getParentLoop() &&
        !Known.LI.isLoopHeader(Grown.Join)) {
      Most = Grown.Segments.size();
      Into.push_back(Grown);
    }
  }
}

SmallVector<Region, 0> RegionFinder::regions() {
  Loop &Unrolled = *Plan.Unrolled.Code->loop();
  SmallVector<Region, 0> Found;
  const DomTreeNode *Node = Known.DT.getNode(Unrolled.getLoopPreheader());
  for (unsigned Tried = 0; Node && Tried < MaxEntries;
       ++Tried, Node = Node->getIDom()) {
    BasicBlock *Entry = Node->getBlock();
    if (Known.LI.getLoopFor(Entry) == Unrolled.getParentLoop() &&
        isa<BranchInst, SwitchInst>(Entry->getTerminator()))
      grow({Entry}, Found);
  }
  sort(Found, [](const Region &A, const Region &B) {
    return A.Segments.size() > B.Segments.size();
  });
  return Found;
}

} // namespace nestfold
