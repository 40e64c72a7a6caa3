#include "reroll/Stretch.h"

#include "reroll/Order.h"

#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/ScalarEvolutionExpressions.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/Transforms/Utils/ScalarEvolutionExpander.h"

using namespace llvm;

namespace nestfold {

/// Sums of counts of up to 64 bits cannot overflow this.
static constexpr unsigned BoundBits = 128;

bool Stretch::locateExit() {
  auto ComesFirst = [&](const Instruction *I) {
    return Code->position(I) < Code->position(&Code->exitTest());
  };
  TestsFirst = !all_of(Work, ComesFirst);
  ScalarEvolution &SE = Index->evolution();
  const SCEV *Count = SE.getBackedgeTakenCount(Code->loop());
  if (!isa<SCEVCouldNotCompute>(Count) &&
      Count->getType()->getIntegerBitWidth() <= BoundBits / 2) {
    Count = SE.getSCEVAtScope(Count, Code->loop()->getParentLoop());
    Backedges = canCompute(Count) ? Count : nullptr;
  }
  return !TestsFirst || none_of(Code->effects(), ComesFirst);
}

Value *Stretch::leaving(PHINode &Phi) const {
  return TestsFirst ? &Phi : Code->nextValue(Phi);
}

BasicBlock &Stretch::entry() const {
  return Code->loop() ? *Code->loop()->getLoopPreheader()
                      : *Code->instructions().front()->getParent();
}

const SCEV *Stretch::count(Type *Ty) const {
  ScalarEvolution &SE = Index->evolution();
  if (!Code->loop())
    return SE.getOne(Ty);
  const SCEV *Rounds = SE.getAddExpr(SE.getTruncateOrZeroExtend(Backedges, Ty),
                                     SE.getConstant(Ty, !TestsFirst));
  return SE.getMulExpr(Rounds, SE.getConstant(Ty, Copies));
}

APInt Stretch::mostCopies() const {
  if (!Code->loop())
    return {BoundBits, 1};
  ScalarEvolution &SE = Index->evolution();
  APInt Most = APInt::getMaxValue(BoundBits / 2).zext(BoundBits);
  for (const SCEV *Bound :
       {Backedges, SE.getConstantMaxBackedgeTakenCount(Code->loop())})
    if (Bound && !isa<SCEVCouldNotCompute>(Bound))
      Most = APIntOps::umin(
          Most, SE.getUnsignedRangeMax(Bound).zextOrTrunc(BoundBits));
  return (Most + !TestsFirst) * Copies;
}

const SCEV *Stretch::firstValue(Value &V) const {
  const SCEV *Start = Index->startOf(Index->read(V));
  if (!Code->loop())
    return Start;
  // A loop that ran before may be gone by the time this is computed.
  return Index->evolution().getSCEVAtScope(Start,
                                           Code->loop()->getParentLoop());
}

const SCEV *Stretch::lastValue(const SCEV *S) const {
  ScalarEvolution &SE = Index->evolution();
  const SCEV *Step = Index->stepOf(S);
  const SCEV *Rounds = SE.getTruncateOrZeroExtend(Backedges, Step->getType());
  return SE.getSCEVAtScope(
      SE.getAddExpr(Index->startOf(S), SE.getMulExpr(Rounds, Step)),
      Code->loop()->getParentLoop());
}

bool Stretch::canCompute(const SCEV *S) const {
  return SCEVExpander(Index->evolution(), "")
      .isSafeToExpandAt(S, entry().getTerminator());
}

bool Stretch::alwaysFinishes() const {
  return all_of(Code->effects(), [](const Instruction *I) {
    return isGuaranteedToTransferExecutionToSuccessor(I);
  });
}

/// If every copy touches a new address in one object, there are fewer copies
/// than addresses.
static bool walksMemory(const Pattern &Found, const Body &Code, unsigned Bits) {
  return any_of(Found.Operations, [&](const Node *N) {
    if (!isPlainAccess(N->model()) || !Code.alwaysRuns(N->model()))
      return false;
    const Node &Address = *N->Operands.back();
    return Address.Kind == Node::Progression &&
           smallConstant(Address.Step).value_or(0) != 0 &&
           Address.Step->getType()->getIntegerBitWidth() <= Bits;
  });
}

IntegerType *countingType(const Pattern &Found,
                          ArrayRef<const Stretch *> Stretches) {
  const BasicBlock &Entry = Stretches.front()->entry();
  unsigned Bits = Entry.getDataLayout().getIndexSizeInBits(0);
  APInt Most(BoundBits, 0);
  bool Finishes = true;
  for (const Stretch *S : Stretches) {
    if (S->Backedges)
      Bits = std::max(Bits, S->Backedges->getType()->getIntegerBitWidth());
    Most += S->mostCopies();
    Finishes &= S->alwaysFinishes();
  }
  bool Fits = Most.isIntN(Bits) ||
              (Finishes && walksMemory(Found, *Stretches.front()->Code, Bits));
  return Fits ? IntegerType::get(Entry.getContext(), Bits) : nullptr;
}

} // namespace nestfold
