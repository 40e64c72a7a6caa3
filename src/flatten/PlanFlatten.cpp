// Decides what in a band stays as it is, and what is computed anew.
//
// Once the outer loops run only once, their counters are stale, and so is
// whatever is computed from them. Staleness spreads forwards until it meets a
// value that the flat counter gives; it must not reach an effect or a branch.

#include "flatten/FlattenPlan.h"

#include "analysis/Nest.h"
#include "report/Describe.h"

#include "llvm/ADT/MapVector.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/ScalarEvolutionExpressions.h"
#include "llvm/Analysis/TargetLibraryInfo.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/IntrinsicInst.h"

using namespace llvm;

namespace nestfold {
namespace {

class FlattenPlanner {
public:
  FlattenPlanner(const Band &Loops, Counters &Values, Addresses Policy)
      : Loops(Loops), Values(Values), Known(Values.facts()), Policy(Policy) {}

  Result<FlattenPlan> plan();

private:
  std::optional<Refusal> countIterations();
  std::optional<Refusal> mergeRowCalls();
  bool isReplacedOperand(const Use &U) const;
  std::optional<Refusal> spreadStaleness();
  bool isStaleFromStart(const Instruction &I) const;
  SmallVector<Instruction *> dependantsOf(Instruction &I) const;
  Refusal blame(Instruction &Needy) const;
  bool isOutcome(const Instruction &I) const;
  void findLive();
  void visitLive(Instruction &I);
  void need(Value *V);
  bool noteWalks();
  Instruction *accessThatWraps() const;

  const Band &Loops;
  Counters &Values;
  const Facts &Known;
  Addresses Policy;
  FlattenPlan Plan;

  /// Each stale value, and the operand that made it so.
  MapVector<Instruction *, Instruction *> Stale;
  DenseMap<const Instruction *, FlatValue> Replacements;
  SmallSetVector<Instruction *, 32> Live;
};

} // namespace

std::optional<Refusal> FlattenPlanner::countIterations() {
  Plan.Iterations = 1;
  for (const Band::Level &At : Loops.levels()) {
    Result<Polynomial> Backedges = Values.backedgeCount(*At.L, Plan.Needs);
    if (!Backedges)
      return Backedges.refusal();
    if (!Backedges->isInvariant())
      return refuse(Reason::UnevenRows, placeOf(*At.L));
    Plan.Lengths.push_back(*Backedges + !At.TestsFirst);
    Plan.Iterations = Plan.Iterations * Plan.Lengths.back();
  }
  if (!Plan.Iterations.isValid())
    return refuse(Reason::CounterWraps, "the number of iterations");
  return std::nullopt;
}

static LibFunc routineOf(const MemIntrinsic &Call) {
  if (isa<MemSetInst>(Call))
    return LibFunc_memset;
  return isa<MemMoveInst>(Call) ? LibFunc_memmove : LibFunc_memcpy;
}

std::optional<Refusal> FlattenPlanner::mergeRowCalls() {
  for (MemIntrinsic *Call : Loops.rowCalls()) {
    // A row of a fixed size may have been copied inline.
    if (LibFunc Routine = routineOf(*Call);
        isa<Constant>(Call->getLength()) && !Known.TLI.has(Routine))
      return refuse(Reason::LibraryCall, isa<MemSetInst>(Call)    ? "memset"
                                         : isa<MemMoveInst>(Call) ? "memmove"
                                                                  : "memcpy");
    std::optional<MergedCall> Merged =
        FlatValues(Loops, Values, Plan.Lengths).ofRowCall(*Call);
    if (!Merged)
      return refuse(Loops.isCallsOnly() ? Reason::RowsNotContiguous
                                        : Reason::WorkBetweenLoops,
                    describe(*Call));
    Plan.Needs.add(Merged->Needs);
    Plan.Merged.push_back(std::move(*Merged));
  }
  return std::nullopt;
}

/// Whether \p U is an address or the length of a row call.
bool FlattenPlanner::isReplacedOperand(const Use &U) const {
  const auto *Call = dyn_cast<MemIntrinsic>(U.getUser());
  return Call && Loops.isRowCall(*Call) &&
         (U->getType()->isPointerTy() || &U == &Call->getLengthUse());
}

/// Whether the program's behaviour depends on \p I directly.
bool FlattenPlanner::isOutcome(const Instruction &I) const {
  if (!Values.scope().defines(&I))
    return true;
  return I.isTerminator() ? !Loops.isTest(I)
                          : I.mayHaveSideEffects() && !isHint(I);
}

bool FlattenPlanner::isStaleFromStart(const Instruction &I) const {
  if (Loops.levelOfPhi(I))
    return Loops.isOuterPhi(I) || !Loops.isCarried(cast<PHINode>(I));
  return !I.isTerminator() && !isHint(I) && Loops.followsLastTest(I);
}

/// The instructions that are wrong in the flat loop if \p I is.
SmallVector<Instruction *> FlattenPlanner::dependantsOf(Instruction &I) const {
  SmallVector<Instruction *> Found;
  for (const Use &U : I.uses()) {
    auto *User = cast<Instruction>(U.getUser());
    if (Loops.onlyForwards(U) || Loops.isTest(*User) || isHint(*User) ||
        isReplacedOperand(U))
      continue;
    Found.push_back(User);
    // A loop that tests first leaves with the next value of its phis.
    const Band::Level *At = Loops.levelOfPhi(*User);
    if (Loops.isOuterPhi(*User))
      for (const Use &Onward : User->uses())
        if (auto *Exit = cast<Instruction>(Onward.getUser());
            Loops.onlyForwards(Onward) && Exit->getParent() == &At->exit())
          Found.push_back(Exit);
  }
  return Found;
}

std::optional<Refusal> FlattenPlanner::spreadStaleness() {
  for (BasicBlock *Block : Values.scope().blocks())
    for (Instruction &I : *Block)
      if (isStaleFromStart(I))
        Stale.insert({&I, nullptr});

  FlatValues Flat(Loops, Values, Plan.Lengths);
  for (size_t Next = 0; Next < Stale.size(); ++Next) {
    Instruction &I = *Stale.begin()[Next].first;
    if (auto Anew = Loops.isSubtotal(I) ? std::nullopt : Flat.of(I)) {
      Replacements.try_emplace(&I, std::move(*Anew));
      continue;
    }
    if (isOutcome(I))
      return blame(I);
    for (Instruction *User : dependantsOf(I))
      Stale.insert({User, &I});
  }
  return std::nullopt;
}

/// Follows a stale outcome back to what the user would call the cause.
Refusal FlattenPlanner::blame(Instruction &Needy) const {
  SmallVector<Instruction *> Trail;
  for (Instruction *I = &Needy; I; I = Stale.lookup(I))
    Trail.push_back(I);

  for (const Band::Level &At : reverse(Loops.outerLevels())) {
    SmallVector<Instruction *> Work = workBetweenLoops(*At.L, Known);
    erase_if(Work, [&](Instruction *I) {
      // Reloads of fields are left to the guard.
      return isa<LoadInst>(I) ? !is_contained(Trail, I)
                              : !Stale.contains(I) || I->isTerminator();
    });
    if (!Work.empty())
      return refuse(Reason::WorkBetweenLoops, describe(*Work.front()));
  }
  for (Instruction *I : reverse(Trail))
    if (Value *Address = getLoadStorePointerOperand(I);
        Address && Address == Stale.lookup(I))
      return refuse(Reason::RowsNotContiguous, describe(*I));
  return refuse(Reason::PositionNeeded, describe(Needy));
}

void FlattenPlanner::need(Value *V) {
  if (Values.scope().defines(V))
    Live.insert(cast<Instruction>(V));
}

static bool isAddress(const Use &U) {
  return isa<LoadInst>(U.getUser()) ||
         (isa<StoreInst>(U.getUser()) &&
          U.getOperandNo() == StoreInst::getPointerOperandIndex());
}

void FlattenPlanner::visitLive(Instruction &I) {
  bool InBody = Loops.repeats(I);
  if (Policy == Addresses::Straighten && InBody && !Stale.contains(&I) &&
      any_of(I.uses(), isAddress))
    if (auto Walk = FlatValues(Loops, Values, Plan.Lengths).of(I);
        Walk && !Walk->Step.isZero())
      Replacements.try_emplace(&I, std::move(*Walk));

  if (auto Anew = Replacements.find(&I); Anew != Replacements.end()) {
    Plan.Needs.add(Anew->second.Needs);
    Plan.Recomputed.push_back(Anew->second);
    return;
  }
  assert(!Stale.contains(&I) && "it would have reached an outcome");
  // Behind the flat loop, a load sees what it saw after the last row.
  if (auto *Load = dyn_cast<LoadInst>(&I); Load && !InBody &&
                                           !Loops.followsRow(*I.getParent()) &&
                                           !Loops.belongsToCell(I))
    Plan.Needs.unchanged(*Load);
  for (const Use &U : I.operands()) {
    if (isReplacedOperand(U))
      continue;
    if (!Loops.onlyForwards(U)) {
      need(U);
      continue;
    }
    auto *Phi = cast<PHINode>(U);
    const Band::Level *At = Loops.levelOfPhi(*Phi);
    if (I.getParent() == &At->exit())
      need(Phi->getIncomingValueForBlock(At->L->getLoopLatch()));
  }
}

void FlattenPlanner::findLive() {
  for (BasicBlock *Block : Values.scope().blocks())
    for (Instruction &I : *Block)
      if (isOutcome(I))
        Live.insert(&I);
  for (PHINode &Leaving : Loops.levels().front().exit().phis())
    Live.insert(&Leaving);
  for (size_t Next = 0; Next < Live.size(); ++Next)
    visitLive(*Live[Next]);

  auto IsGone = [&](Value *V) {
    return Values.scope().defines(V) && !Live.contains(cast<Instruction>(V));
  };
  for (BasicBlock *Block : Values.scope().blocks())
    for (Instruction &I : *Block) {
      if (I.isTerminator() || Loops.isOuterPhi(I))
        continue;
      bool NowRunsMore = Loops.followsLastTest(I) && isa<AssumeInst>(I);
      if (isHint(I) ? any_of(I.operands(), IsGone) || NowRunsMore : IsGone(&I))
        Plan.Dropped.push_back(&I);
    }
}

/// Marks the addresses that every iteration touches, and returns whether there
/// is one. It bounds the number of iterations: a walk in small steps that
/// nothing can cut short must stay inside one object, which is under half the
/// address space.
bool FlattenPlanner::noteWalks() {
  const Band::Level &Inner = Loops.inner();
  if (!all_of(Inner.L->blocks(), [](const BasicBlock *Block) {
        return isGuaranteedToTransferExecutionToSuccessor(Block);
      }))
    return false;
  auto AlwaysTouches = [&](const Use &U) {
    auto *Access = cast<Instruction>(U.getUser());
    return isAddress(U) && Live.contains(Access) && !Access->isVolatile() &&
           Inner.L->contains(Access) &&
           Known.DT.dominates(Access->getParent(), Inner.L->getLoopLatch());
  };
  bool Bounded = false;
  for (FlatValue &Flat : Plan.Recomputed) {
    int64_t Step = Flat.Step.asConstant().value_or(0);
    if (Step == 0 || !isInt<15>(Step) || none_of(Flat.I->uses(), AlwaysTouches))
      continue;
    Bounded = true;
    // Ahead of a test that comes first, it takes one step more than the body.
    Flat.AlwaysAccessed =
        !Inner.TestsFirst || Known.DT.properlyDominates(Inner.Test->getParent(),
                                                        Flat.I->getParent());
  }
  return Bounded;
}

/// A subscript such as `t & 255` seldom wraps in one row, and does in the flat
/// loop. The vectoriser would give up at run time, or, in LLVM 22 with masks of
/// two widths, check only the wider and go wrong.
Instruction *FlattenPlanner::accessThatWraps() const {
  auto Wraps = [&](const SCEV *S) {
    const auto *Narrow = isa<SCEVZeroExtendExpr, SCEVSignExtendExpr>(S)
                             ? dyn_cast<SCEVAddRecExpr>(S->operands().front())
                             : nullptr;
    return Narrow && Narrow->getLoop() == Loops.inner().L &&
           Narrow->getType()->getIntegerBitWidth() < 31;
  };
  for (Instruction *I : Live) {
    auto *Address =
        dyn_cast_or_null<Instruction>(getLoadStorePointerOperand(I));
    if (Address && !Replacements.contains(Address) &&
        SCEVExprContains(Known.SE.getSCEV(Address), Wraps))
      return I;
  }
  return nullptr;
}

Result<FlattenPlan> FlattenPlanner::plan() {
  if (std::optional<Refusal> Why = countIterations())
    return *Why;
  if (std::optional<Refusal> Why = mergeRowCalls())
    return *Why;
  if (std::optional<Refusal> Why = spreadStaleness())
    return *Why;
  findLive();
  if (Loops.isCallsOnly())
    return std::move(Plan);
  if (Instruction *Access = accessThatWraps())
    return refuse(Reason::CounterWraps,
                  "the subscript of " + describe(*Access));
  if (!noteWalks()) {
    unsigned Bits = std::min(Known.DL.getIndexSizeInBits(0), 62U);
    Plan.Needs.nonNegative(maxUIntN(Bits) - Plan.Iterations, Purpose::NoWrap,
                           Loops.inner().L->getHeader());
  }
  return std::move(Plan);
}

/// A merged call goes ahead of all that the rows before it did, and of itself.
static std::optional<Refusal>
isolateRowCalls(const Band &Loops, const Accesses &Memory, Assumptions &Into) {
  for (const Access &Row : Memory.all()) {
    if (!Loops.isRowCall(*Row.I))
      continue;
    if (!Memory.effects().empty())
      return refuse(Reason::WorkBetweenLoops, describe(*Row.I));
    for (const Access &Other : Memory.all())
      if (&Other != &Row && (Row.Writes || Other.Writes))
        Into.disjoint(Row, Other);
  }
  return std::nullopt;
}

Result<GuardPlan> planFlattenGuard(const Band &Loops, const FlattenPlan &Plan,
                                   const Accesses &Memory) {
  Assumptions Needs = Plan.Needs;
  if (std::optional<Refusal> Why = isolateRowCalls(Loops, Memory, Needs))
    return *Why;
  for (const Band::Cell &Cell : Loops.cells()) {
    const Access *Write = Memory.of(*Cell.Store);
    // A store behind the row comes later than it did, which a read could see.
    bool Delayed = !Loops.inner().L->contains(Cell.Store);
    Refusal Between =
        refuse(Reason::WorkBetweenLoops,
               describe(Delayed ? *cast<Instruction>(Cell.Store) : *Cell.Load));
    if (!Write || !Memory.effects().empty())
      return Between;
    for (const Access &Other : Memory.all()) {
      if (&Other == Write || Other.I == Cell.Load || !(Other.Writes || Delayed))
        continue;
      if (!Other.base() && Memory.mayAlias(*Write, Other))
        return Between;
      Needs.disjoint(*Write, Other);
    }
  }
  return planGuard(Memory, std::move(Needs));
}

Result<FlattenPlan> planFlatten(const Band &Loops, Counters &Values,
                                Addresses Policy) {
  return FlattenPlanner(Loops, Values, Policy).plan();
}

} // namespace nestfold
