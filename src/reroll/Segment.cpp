#include "reroll/Segment.h"

#include "analysis/Target.h"
#include "compat/IR.h"
#include "reroll/Order.h"

#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/ScalarEvolutionExpressions.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/Transforms/Utils/ScalarEvolutionExpander.h"

using namespace llvm;

namespace nestfold {

/// Sums of counts of up to 64 bits cannot overflow this.
static constexpr unsigned BoundBits = 128;

/// How far an access that every copy makes moves from one to the next, in
/// bytes, or 0. No object is larger than half the address space, so that bounds
/// the number of copies.
static uint64_t largestStride(const Pattern &Found, const Body &Code,
                              unsigned Bits) {
  uint64_t Stride = 0;
  for (const PatternNode *N : Found.Operations) {
    if (!isPlainAccess(N->model()) || !Code.alwaysRuns(N->model()))
      continue;
    const SCEV *Step = N->Operands.back()->Step;
    if (Step && Step->getType()->getIntegerBitWidth() <= Bits)
      Stride =
          std::max<uint64_t>(Stride, std::abs(smallConstant(Step).value_or(0)));
  }
  return Stride;
}

/// Whether the rising \p Counter, which ends the loop, cannot wrap before that.
static bool cannotWrap(const SCEVAddRecExpr &Counter, uint64_t Step,
                       const Segment &Run, const Pattern &Found) {
  ScalarEvolution &SE = Run.Index->evolution();
  // A counter that wrapped would repeat its values, and never end the loop.
  if (isPowerOf2_64(Step) && SE.loopIsFiniteByAssumption(Run.Code->loop()))
    return Run.alwaysFinishes();
  // An address that moves at least as fast would leave its object first.
  unsigned Bits = Counter.getType()->getIntegerBitWidth();
  return Run.alwaysFinishes() && Run.Copies > 1 &&
         Step <= Run.Copies * largestStride(Found, *Run.Code, Bits) &&
         SE.getUnsignedRangeMax(Counter.getStart()).countl_zero() >= 2;
}

/// Whether \p Counter would be poison once it had wrapped.
static bool isFlagged(Value &Counter, bool Signed, Indices &Index) {
  Type *Wide = Counter.getType()->getExtendedType();
  return Index.isAffine(Index.readAs(Counter, Wide, Signed));
}

/// ScalarEvolution gives up where a rising counter might wrap: on the unsigned
/// `i + 4 <= n`, and on `i < n` in a loop with other exits.
static const SCEV *countSteps(const Segment &Run, const Pattern &Found) {
  auto &Branch = cast<BranchInst>(Run.Code->exitTest());
  auto *Test = dyn_cast<ICmpInst>(Branch.getCondition());
  if (!Test || Test->isEquality() ||
      !Test->getOperand(0)->getType()->isIntegerTy())
    return nullptr;
  ScalarEvolution &SE = Run.Index->evolution();
  Loop *L = Run.Code->loop();
  ICmpInst::Predicate Stays = Run.Code->exitSide(Branch) == 1
                                  ? Test->getPredicate()
                                  : Test->getInversePredicate();
  bool Swapped = ICmpInst::isGE(Stays) || ICmpInst::isGT(Stays);
  bool Signed = ICmpInst::isSigned(Stays);
  Value &Rising = *Test->getOperand(Swapped);
  const auto *Counter = dyn_cast<SCEVAddRecExpr>(Run.Index->read(Rising));
  const SCEV *End = Run.Index->read(*Test->getOperand(!Swapped));
  if (!Counter || Counter->getLoop() != L || !Counter->isAffine() ||
      !SE.isLoopInvariant(End, L))
    return nullptr;
  const SCEV *Start = Counter->getStart(), *Step = Counter->getOperand(1);
  int64_t Speed = smallConstant(Step).value_or(0);
  bool HasRoom =
      Speed > 0 && !Signed && cannotWrap(*Counter, Speed, Run, Found);
  if (!HasRoom && (Speed <= 0 || !isFlagged(Rising, Signed, *Run.Index)))
    return nullptr;

  const SCEV *One = SE.getOne(End->getType());
  if (ICmpInst::isNonStrictPredicate(Stays)) {
    // The end may be the largest value, if the loop can stop in another way.
    if (!Run.alwaysFinishes())
      return nullptr;
    End = SE.getAddExpr(End, One);
  }
  const SCEV *Distance = SE.getMinusSCEV(
      Signed ? SE.getSMaxExpr(End, Start) : SE.getUMaxExpr(End, Start), Start);
  const SCEV *Padding = SE.getMinusSCEV(Step, One);
  if (!HasRoom && !SE.willNotOverflow(Instruction::Add, /*Signed=*/false,
                                      Distance, Padding))
    return SE.getUDivCeilSCEV(Distance, Step);
  return SE.getUDivExpr(SE.getAddExpr(Distance, Padding), Step);
}

bool Segment::locateExit(const Pattern &Found) {
  ScalarEvolution &SE = Index->evolution();
  const SCEV *Count =
      SE.getExitCount(Code->loop(), Code->exitTest().getParent());
  if (isa<SCEVCouldNotCompute>(Count))
    Count = countSteps(*this, Found);
  if (Count && Count->getType()->getIntegerBitWidth() <= BoundBits / 2) {
    Count = SE.getSCEVAtScope(Count, Code->loop()->getParentLoop());
    Backedges = canCompute(Count) ? Count : nullptr;
  }

  auto ComesFirst = [&](const Instruction *I) {
    return Code->position(I) < Code->position(&Code->exitTest());
  };
  size_t Done = find_if_not(Work, ComesFirst) - Work.begin();
  if (Done == Work.size())
    return true;
  // A total has no value between two copies.
  size_t Each = Found.Operations.size();
  CopiesBeforeTest = Found.ofKind(PatternNode::Total).empty() ? Done / Each : 0;
  return none_of(drop_begin(Work, CopiesBeforeTest * Each),
                 [&](Instruction *I) {
                   return ComesFirst(I) &&
                          (I->mayHaveSideEffects() || Code->isEarlyExit(*I));
                 });
}

Value *Segment::leaving(PHINode &Phi) const {
  if (CopiesBeforeTest == Copies)
    return Code->nextValue(Phi);
  if (mayBeEmpty())
    return &Phi;
  for (auto [N, Entering] : First)
    if (N->isState() && Entering == &Phi)
      return N->Values[CopiesBeforeTest];
  return nullptr;
}

BasicBlock &Segment::entry() const {
  return Code->loop() ? *Code->loop()->getLoopPreheader()
                      : *Code->instructions().front()->getParent();
}

const SCEV *Segment::count(Type *Ty) const {
  ScalarEvolution &SE = Index->evolution();
  if (!Code->loop())
    return SE.getOne(Ty);
  return SE.getAddExpr(SE.getMulExpr(SE.getTruncateOrZeroExtend(Backedges, Ty),
                                     SE.getConstant(Ty, Copies)),
                       SE.getConstant(Ty, CopiesBeforeTest));
}

APInt Segment::mostCopies() const {
  if (!Code->loop())
    return {BoundBits, 1};
  ScalarEvolution &SE = Index->evolution();
  APInt Most = APInt::getMaxValue(BoundBits / 2).zext(BoundBits);
  for (const SCEV *Bound :
       {Backedges, SE.getExitCount(Code->loop(), Code->exitTest().getParent(),
                                   ScalarEvolution::ConstantMaximum)})
    if (Bound && !isa<SCEVCouldNotCompute>(Bound))
      Most = APIntOps::umin(
          Most, SE.getUnsignedRangeMax(SE.applyLoopGuards(Bound, Code->loop()))
                    .zextOrTrunc(BoundBits));
  return Most * Copies + CopiesBeforeTest;
}

const SCEV *Segment::firstValue(Value &V) const {
  const SCEV *Start = Index->startOf(Index->read(V));
  if (!Code->loop())
    return Start;
  // A loop that ran before may be gone by the time this is computed.
  return Index->evolution().getSCEVAtScope(Start,
                                           Code->loop()->getParentLoop());
}

const SCEV *Segment::lastValue(const SCEV *S) const {
  ScalarEvolution &SE = Index->evolution();
  const SCEV *Step = Index->stepOf(S);
  const SCEV *Rounds = SE.getTruncateOrZeroExtend(Backedges, Step->getType());
  return SE.getSCEVAtScope(
      SE.getAddExpr(Index->startOf(S), SE.getMulExpr(Rounds, Step)),
      Code->loop()->getParentLoop());
}

bool Segment::canCompute(const SCEV *S) const {
  return expandsInline(*entry().getParent(), *S) &&
         expanderFor(Index->evolution(), "")
             .isSafeToExpandAt(S, entry().getTerminator());
}

bool Segment::countMayBePoison() const {
  return Backedges && !mayBeEmpty() && !alwaysFinishes() &&
         SCEVExprContains(Backedges, [](const SCEV *Part) {
           const auto *Unknown = dyn_cast<SCEVUnknown>(Part);
           return Unknown && !isGuaranteedNotToBePoison(Unknown->getValue());
         });
}

IntegerType *countingType(const Pattern &Found,
                          ArrayRef<const Segment *> Segments) {
  const BasicBlock &Entry = Segments.front()->entry();
  unsigned Bits = Entry.getDataLayout().getIndexSizeInBits(0);
  APInt Most(BoundBits, 0);
  bool Finishes = true;
  for (const Segment *S : Segments) {
    if (S->Backedges)
      Bits = std::max(Bits, S->Backedges->getType()->getIntegerBitWidth());
    Most += S->mostCopies();
    Finishes &= S->alwaysFinishes();
  }
  bool Fits =
      Most.isIntN(Bits) ||
      (Finishes && largestStride(Found, *Segments.front()->Code, Bits) > 0);
  return Fits ? IntegerType::get(Entry.getContext(), Bits) : nullptr;
}

} // namespace nestfold
