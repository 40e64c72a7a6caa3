#include "flatten/Band.h"

#include "analysis/Accesses.h"
#include "form/FormQueries.h"
#include "report/Describe.h"

#include "llvm/Analysis/LoopInfo.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/IntrinsicInst.h"

using namespace llvm;

namespace nestfold {

BasicBlock &Band::Level::exit() const {
  return *Test->getSuccessor(L->contains(Test->getSuccessor(0)));
}

/// GVN leaves reloads of fields behind the test of a rotated loop.
static bool isBodyWork(const Instruction &I, const Loop &L) {
  if (const auto *Load = dyn_cast<LoadInst>(&I); Load && Load->isSimple())
    return !L.isLoopInvariant(Load->getPointerOperand());
  return !I.isTerminator() && !isHint(I) && !isa<CastInst, PHINode>(I);
}

static bool testsFirst(const Loop &L, const BasicBlock &Exiting,
                       const DominatorTree &DT) {
  if (!L.isInnermost())
    return DT.dominates(&Exiting, L.getSubLoops().front()->getHeader());
  bool WorksAfter = false;
  for (const BasicBlock *Block : L.blocks()) {
    bool Follows = DT.properlyDominates(&Exiting, Block);
    for (const Instruction &I : *Block) {
      if (!Follows && I.mayHaveSideEffects() && !isHint(I))
        return false;
      WorksAfter |= Follows && isBodyWork(I, L);
    }
  }
  return WorksAfter;
}

std::optional<Refusal> Band::addLevel(Loop &L) {
  if (!hasCanonicalForm(L))
    return refuse(Reason::NoCanonicalForm);
  BasicBlock *Exiting = L.getExitingBlock(), *Latch = L.getLoopLatch();
  if (!Exiting && !L.hasNoExitBlocks())
    return refuse(Reason::EarlyExit, placeOf(L));
  auto *Test =
      Exiting ? dyn_cast<BranchInst>(Exiting->getTerminator()) : nullptr;
  if (!Test || Known->LI.getLoopFor(Exiting) != &L ||
      !Known->DT.dominates(Exiting, Latch))
    return refuse(Reason::UnknownTripCount, placeOf(L));
  auto *Back = dyn_cast<BranchInst>(Latch->getTerminator());
  if (Back != Test && (!Back || Back->isConditional()))
    return refuse(Reason::TangledControl, placeOf(L));
  Levels.push_back({&L, Test, testsFirst(L, *Exiting, Known->DT)});
  return std::nullopt;
}

/// Fills `After`, and turns away cycles that are no loops.
std::optional<Refusal> Band::orderBlocks(const Scope &Blocks) {
  SmallPtrSet<const BasicBlock *, 16> Seen;
  for (BasicBlock *Block : Blocks.blocks()) {
    const Loop *L = Known->LI.getLoopFor(Block);
    if (!isa<BranchInst, SwitchInst>(Block->getTerminator()))
      return refuse(Reason::TangledControl, placeOf(*L));
    if (Block != L->getHeader())
      for (const BasicBlock *From : predecessors(Block)) {
        if (!Seen.contains(From) && Blocks.contains(From))
          return refuse(Reason::TangledControl, placeOf(*L));
        if (!L->isInnermost() &&
            (After.contains(From) || Known->LI.getLoopFor(From) != L))
          After.insert(Block);
      }
    Seen.insert(Block);
  }
  return std::nullopt;
}

static bool mayBeRowCall(const Instruction &I) {
  return isa<MemSetInst, MemTransferInst>(I) && !I.isVolatile() &&
         !is_contained({Intrinsic::memcpy_inline, Intrinsic::memset_inline},
                       cast<MemIntrinsic>(I).getIntrinsicID());
}

bool Band::onlyCallsRows(const Loop &L) {
  bool Calls = false;
  for (const BasicBlock *Block : L.blocks())
    for (const Instruction &I : *Block) {
      if (mayBeRowCall(I))
        Calls = true;
      else if (I.mayHaveSideEffects() && !isHint(I))
        return false;
    }
  return Calls;
}

/// Takes those that run once in each iteration of their loop, or never.
void Band::findRowCalls(const Scope &Blocks) {
  constexpr size_t MaxRowCalls = 16;
  for (const Level &At : outerLevels())
    for (BasicBlock *Block : Blocks.blocks()) {
      if (Known->LI.getLoopFor(Block) != At.L || followsRow(*Block) ||
          Known->DT.properlyDominates(At.Test->getParent(), Block) !=
              At.TestsFirst)
        continue;
      for (Instruction &I : *Block)
        if (mayBeRowCall(I) && RowCalls.size() < MaxRowCalls)
          RowCalls.push_back(cast<MemIntrinsic>(&I));
    }
}

bool Band::isRowCall(const Instruction &I) const {
  return is_contained(RowCalls, &I);
}

bool Band::repeats(const Instruction &I) const {
  return !CallsOnly && inner().L->contains(&I);
}

std::optional<Refusal> Band::checkEffects(const Scope &Blocks) const {
  for (BasicBlock *Block : Blocks.blocks()) {
    bool Between = !repeats(Block->front());
    bool Follows =
        Known->DT.properlyDominates(inner().Test->getParent(), Block);
    bool InBody = !Between && Follows == inner().TestsFirst;
    // The flat loop runs these blocks at the end of a row too.
    if (!Between && !InBody && Follows && !Block->getSingleSuccessor())
      return refuse(Reason::TangledControl, placeOf(*inner().L));
    for (Instruction &I : *Block) {
      if (auto *Call = dyn_cast<CallBase>(&I); Call && Call->isConvergent())
        return refuseEffect(I);
      if (InBody || isHint(I) || isRowCall(I) || (Between && belongsToCell(I)))
        continue;
      auto *Load = dyn_cast<LoadInst>(&I);
      if (!I.mayHaveSideEffects() && !isa<AllocaInst>(I) &&
          (Load ? Load->isSimple() : !I.mayReadFromMemory()))
        continue;
      return Between ? refuse(Reason::WorkBetweenLoops, describe(I))
                     : refuse(Reason::TangledControl, placeOf(*inner().L));
    }
  }
  return std::nullopt;
}

bool Band::belongsToCell(const Instruction &I) const {
  return any_of(Cells,
                [&](const Cell &C) { return C.Store == &I || C.Load == &I; });
}

std::optional<Refusal> Band::whyNotAChain(const Loop &Outer) {
  unsigned Depth = 1;
  for (const Loop *L = &Outer; !L->isInnermost(); L = *L->begin()) {
    if (L->getSubLoops().size() > 1)
      return refuse(Reason::SiblingLoops);
    if (++Depth > MaxDepth)
      return overBudget("the depth of the nest", MaxDepth);
  }
  return std::nullopt;
}

Result<Band> Band::from(Loop &Outer, const Scope &Blocks, const Facts &Known,
                        bool CallsOnly) {
  Band Loops(Known);
  Loops.CallsOnly = CallsOnly;
  for (Loop *L = &Outer; L; L = L->isInnermost() ? nullptr : *L->begin())
    if (std::optional<Refusal> Why = Loops.addLevel(*L))
      return *Why;
  if (std::optional<Refusal> Why = Loops.orderBlocks(Blocks))
    return *Why;
  Loops.findRowCalls(Blocks);
  if (!CallsOnly)
    Loops.findCells();
  if (std::optional<Refusal> Why = Loops.checkEffects(Blocks))
    return *Why;
  if (!CallsOnly)
    for (PHINode &Phi : Outer.getHeader()->phis())
      Loops.followCarried(Phi, 0);
  return Loops;
}

const Band::Level *Band::levelOfPhi(const Instruction &I) const {
  const Level *Found = find_if(Levels, [&](const Level &At) {
    return isa<PHINode>(I) && At.L->getHeader() == I.getParent();
  });
  return Found == Levels.end() ? nullptr : Found;
}

bool Band::isOuterPhi(const Instruction &I) const {
  return levelOfPhi(I) && !repeats(I);
}

bool Band::isTest(const Instruction &I) const {
  return any_of(Levels, [&](const Level &At) { return At.Test == &I; });
}

bool Band::followsRow(const BasicBlock &Block) const {
  return After.contains(&Block);
}

bool Band::followsLastTest(const Instruction &I) const {
  return !inner().TestsFirst && repeats(I) &&
         Known->DT.properlyDominates(inner().Test->getParent(), I.getParent());
}

} // namespace nestfold
