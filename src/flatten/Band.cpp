#include "flatten/Band.h"

#include "analysis/Accesses.h"
#include "form/FormQueries.h"
#include "report/Describe.h"

#include "llvm/Analysis/LoopInfo.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/Instructions.h"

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

std::optional<Refusal> Band::checkEffects(const Scope &Blocks) const {
  for (BasicBlock *Block : Blocks.blocks()) {
    bool Between = !inner().L->contains(Block);
    bool Follows =
        Known->DT.properlyDominates(inner().Test->getParent(), Block);
    bool InBody = !Between && Follows == inner().TestsFirst;
    // The flat loop runs these blocks at the end of a row too.
    if (!Between && !InBody && Follows && !Block->getSingleSuccessor())
      return refuse(Reason::TangledControl, placeOf(*inner().L));
    for (Instruction &I : *Block) {
      if (auto *Call = dyn_cast<CallBase>(&I); Call && Call->isConvergent())
        return refuseEffect(I);
      if (InBody || isHint(I) || (Between && belongsToCell(I)))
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

/// What a value at the end of an outer loop's iteration is made from.
struct Band::Inputs {
  /// On the paths through the loop inside, and on those that skip it.
  SmallPtrSet<const Value *, 2> Through;
  SmallVector<const Use *, 2> Skipping;
  SmallPtrSet<const PHINode *, 4> Merges;
};

static const Value *withoutCopies(const Value *V) {
  for (const auto *Phi = dyn_cast<PHINode>(V);
       Phi && Phi->getNumIncomingValues() == 1; Phi = dyn_cast<PHINode>(V))
    V = Phi->getIncomingValue(0);
  return V;
}

/// Looks through the phis behind the loop inside. \p U is live at the end of
/// \p From.
bool Band::collectInputs(const Use &U, const BasicBlock &From, size_t Depth,
                         Inputs &Found) const {
  constexpr size_t MaxMerges = 64;
  const auto *Merge = dyn_cast<PHINode>(U.get());
  if (Merge && After.contains(Merge->getParent()) &&
      Known->LI.getLoopFor(Merge->getParent()) == Levels[Depth].L) {
    if (!Found.Merges.insert(Merge).second)
      return true;
    return Found.Merges.size() <= MaxMerges &&
           all_of(Merge->incoming_values(), [&](const Use &Input) {
             return collectInputs(Input, *Merge->getIncomingBlock(Input), Depth,
                                  Found);
           });
  }
  if (Known->DT.dominates(Levels[Depth + 1].L->getHeader(), &From))
    Found.Through.insert(withoutCopies(U.get()));
  else if (!After.contains(&From))
    Found.Skipping.push_back(&U);
  else
    return false;
  return true;
}

/// The value with which the loop of \p Phi would go on after its last test.
static const Value *resumption(const PHINode &Phi, const Band::Level &At) {
  if (At.TestsFirst)
    return &Phi;
  return withoutCopies(Phi.getIncomingValueForBlock(At.L->getLoopLatch()));
}

void Band::followCarried(PHINode &Phi, size_t Depth) {
  Carried.insert(&Phi);
  if (Depth + 1 == Levels.size())
    return;
  const Level &Own = Levels[Depth], &Next = Levels[Depth + 1];
  if (Own.TestsFirst)
    for (const Use &U : Phi.uses())
      if (isa<PHINode>(U.getUser()) &&
          cast<PHINode>(U.getUser())->getParent() == &Own.exit())
        HandOvers.insert(&U);

  BasicBlock *Latch = Own.L->getLoopLatch();
  Inputs Found;
  if (!collectInputs(Phi.getOperandUse(Phi.getBasicBlockIndex(Latch)), *Latch,
                     Depth, Found))
    return;
  // A guard decides alike in every iteration, so one kind of path is taken.
  if (all_of(Found.Skipping, [&](const Use *U) { return U->get() == &Phi; }))
    HandOvers.insert_range(Found.Skipping);
  if (Found.Through.size() != 1)
    return;
  for (PHINode &Inside : Next.L->getHeader()->phis()) {
    const Use &Start = Inside.getOperandUse(
        Inside.getBasicBlockIndex(Next.L->getLoopPreheader()));
    if (Start == &Phi && Found.Through.contains(resumption(Inside, Next))) {
      HandOvers.insert(&Start);
      followCarried(Inside, Depth + 1);
    }
  }
}

void Band::findCells() {
  constexpr size_t MaxCells = 32;
  const Level &Row = inner();
  auto Consider = [&](Instruction &I, bool BehindRow) {
    auto *Store = dyn_cast<StoreInst>(&I);
    if (!Store || !Store->isSimple() || Cells.size() == MaxCells ||
        !outermost().isLoopInvariant(Store->getPointerOperand()))
      return;
    for (PHINode &Phi : Row.L->getHeader()->phis()) {
      BasicBlock *Preheader = Row.L->getLoopPreheader();
      auto *Load = dyn_cast<LoadInst>(Phi.getIncomingValueForBlock(Preheader));
      if (Load && Load->isSimple() && Load->hasOneUse() &&
          Load->getParent() == Preheader &&
          Load->getPointerOperand() == Store->getPointerOperand() &&
          withoutCopies(Store->getValueOperand()) == resumption(Phi, Row)) {
        Carried.insert(&Phi);
        return Cells.push_back({Store, Load});
      }
    }
    if (BehindRow)
      Cells.push_back({Store, nullptr});
  };
  for (Instruction &I : Row.exit())
    Consider(I, /*BehindRow=*/true);
  if (!Row.TestsFirst)
    for (Instruction &I : *Row.Test->getParent())
      Consider(I, /*BehindRow=*/false);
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

Result<Band> Band::from(Loop &Outer, const Scope &Blocks, const Facts &Known) {
  Band Loops(Known);
  for (Loop *L = &Outer; L; L = L->isInnermost() ? nullptr : *L->begin())
    if (std::optional<Refusal> Why = Loops.addLevel(*L))
      return *Why;
  if (std::optional<Refusal> Why = Loops.orderBlocks(Blocks))
    return *Why;
  Loops.findCells();
  if (std::optional<Refusal> Why = Loops.checkEffects(Blocks))
    return *Why;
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

bool Band::isTest(const Instruction &I) const {
  return any_of(Levels, [&](const Level &At) { return At.Test == &I; });
}

bool Band::followsRow(const BasicBlock &Block) const {
  return After.contains(&Block);
}

bool Band::followsLastTest(const Instruction &I) const {
  return !inner().TestsFirst && inner().L->contains(&I) &&
         Known->DT.properlyDominates(inner().Test->getParent(), I.getParent());
}

} // namespace nestfold
