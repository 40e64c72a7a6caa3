#include "reroll/Indices.h"

#include "compat/IR.h"

#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/ScalarEvolutionExpressions.h"
#include "llvm/IR/Operator.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace llvm;

namespace nestfold {

/// Past these, a value is read as an unknown.
static constexpr unsigned MaxDepth = 200;
static constexpr unsigned MaxExpressionSize = 96;

std::optional<int64_t> smallConstant(const SCEV *S) {
  const auto *Constant = dyn_cast<SCEVConstant>(S);
  if (!Constant || !Constant->getAPInt().isSignedIntN(48))
    return std::nullopt;
  return Constant->getAPInt().getSExtValue();
}

const SCEV *IndexReader::read(Value &V) { return lookUp(V, {}); }

const SCEV *IndexReader::readAs(Value &V, Type *Ty, bool Signed) {
  if (V.getType()->getIntegerBitWidth() >= Ty->getIntegerBitWidth())
    return SE.getTruncateOrNoop(read(V), Ty);
  return lookUp(V, {Ty, Signed});
}

bool IndexReader::isAffine(const SCEV *S) const {
  const auto *Recurrence = dyn_cast<SCEVAddRecExpr>(S);
  if (Recurrence && Recurrence->getLoop() == L)
    return Recurrence->isAffine();
  return !L || SE.isLoopInvariant(S, L);
}

const SCEV *IndexReader::lookUp(Value &V, View As) {
  if (const SCEV *Cached = Seen.lookup({&V, As.Wide, As.Signed}))
    return Cached;
  SaveAndRestore Deeper(Depth, Depth + 1);
  auto *I = dyn_cast<Instruction>(&V);
  const SCEV *S = I && Depth < MaxDepth ? compute(*I, As) : nullptr;
  if (!S || S->getExpressionSize() > MaxExpressionSize)
    S = !As.Wide    ? opaque(V)
        : As.Signed ? SE.getSignExtendExpr(read(V), As.Wide)
                    : SE.getZeroExtendExpr(read(V), As.Wide);
  return Seen[{&V, As.Wide, As.Signed}] = S;
}

/// Other loops' counters stay as they are, so that an expression can be turned
/// back into IR without touching those loops.
const SCEV *IndexReader::opaque(Value &V) {
  auto *I = dyn_cast<Instruction>(&V);
  if (I && (isa<PHINode>(I) || (L && L->contains(I))))
    return SE.getUnknown(I);
  const SCEV *S = SE.getSCEV(&V);
  return SE.containsAddRecurrence(S) ? SE.getUnknown(&V) : S;
}

const SCEV *IndexReader::compute(Instruction &I, View As) {
  if (auto *Phi = dyn_cast<PHINode>(&I)) {
    if (Value *Input = Taken ? Taken->lookup(Phi) : nullptr)
      return lookUp(*Input, As);
    if (L && Phi->getNumIncomingValues() == 1 && !L->contains(Phi) &&
        L->contains(Phi->getIncomingBlock(0)))
      return lookUp(*Phi->getIncomingValue(0), As);
    return L && L->getHeader() == Phi->getParent() ? counter(*Phi, As)
                                                   : nullptr;
  }
  if (auto *GEP = dyn_cast<GetElementPtrInst>(&I)) {
    const SCEV *Offset = offsetOf(*GEP);
    return Offset ? SE.getAddExpr(read(*GEP->getPointerOperand()), Offset)
                  : nullptr;
  }
  if (isa<SExtInst, ZExtInst, TruncInst>(I))
    return conversion(cast<CastInst>(I), As);
  return isa<BinaryOperator>(I) ? arithmetic(I, As) : nullptr;
}

static bool isAddition(const Instruction &I) {
  const auto *Or = dyn_cast<PossiblyDisjointInst>(&I);
  return I.getOpcode() == Instruction::Add || (Or && Or->isDisjoint());
}

static bool cannotWrap(const Instruction &I, bool Signed) {
  if (!isa<OverflowingBinaryOperator, TruncInst>(I))
    return isAddition(I);
  return Signed ? I.hasNoSignedWrap() : I.hasNoUnsignedWrap();
}

const SCEV *IndexReader::arithmetic(Instruction &I, View As) {
  if (As.Wide && !cannotWrap(I, As.Signed))
    return nullptr;
  auto Operand = [&](unsigned Index) {
    return lookUp(*I.getOperand(Index), As);
  };
  if (isAddition(I) || I.getOpcode() == Instruction::Sub ||
      I.getOpcode() == Instruction::Mul) {
    const SCEV *A = Operand(0), *B = Operand(1);
    return isAddition(I)                       ? SE.getAddExpr(A, B)
           : I.getOpcode() == Instruction::Sub ? SE.getMinusSCEV(A, B)
                                               : SE.getMulExpr(A, B);
  }
  auto *Amount = dyn_cast<ConstantInt>(I.getOperand(1));
  if (I.getOpcode() != Instruction::Shl || !Amount ||
      Amount->uge(Amount->getBitWidth()))
    return nullptr;
  const SCEV *Shifted = Operand(0);
  return SE.getMulExpr(Shifted, SE.getConstant(APInt::getOneBitSet(
                                    Shifted->getType()->getIntegerBitWidth(),
                                    Amount->getZExtValue())));
}

const SCEV *IndexReader::conversion(CastInst &Cast, View As) {
  Value &From = *Cast.getOperand(0);
  Type *To = As.Wide ? As.Wide : Cast.getType();
  if (isa<TruncInst>(Cast))
    return !As.Wide || cannotWrap(Cast, As.Signed) ? readAs(From, To, As.Signed)
                                                   : nullptr;
  if (isa<SExtInst>(Cast))
    return !As.Wide || As.Signed ? readAs(From, To, true) : nullptr;
  if (Cast.hasNonNeg()) {
    const SCEV *Signed = readAs(From, To, true);
    if (isAffine(Signed) || !isAffine(readAs(From, To, false)))
      return Signed;
  }
  return readAs(From, To, false);
}

const SCEV *IndexReader::offsetOf(GetElementPtrInst &GEP) {
  Type *Ty = SE.getEffectiveSCEVType(GEP.getType());
  ScaledIndices Scales;
  APInt Bytes(Ty->getIntegerBitWidth(), 0);
  if (!GEP.collectOffset(SE.getDataLayout(), Bytes.getBitWidth(), Scales,
                         Bytes))
    return nullptr;
  const SCEV *Sum = SE.getConstant(Bytes);
  for (auto &[Index, Scale] : Scales)
    Sum = SE.getAddExpr(
        Sum, SE.getMulExpr(readAs(*Index, Ty, true), SE.getConstant(Scale)));
  return Sum;
}

/// Adds up the invariants on the way from \p Phi to its next value.
const SCEV *IndexReader::stepOf(PHINode &Phi, View As) {
  auto IsFixed = [&](Value *V) {
    auto *Cast = dyn_cast<CastInst>(V);
    return L->isLoopInvariant(Cast ? Cast->getOperand(0) : V);
  };
  const SCEV *Sum = SE.getZero(As.Wide ? As.Wide : Phi.getType());
  Value *Link = Phi.getIncomingValueForBlock(L->getLoopLatch());
  while (Link != &Phi) {
    auto *I = dyn_cast<Instruction>(Link);
    if (!I || !L->contains(I) || (As.Wide && !cannotWrap(*I, As.Signed)))
      return nullptr;
    unsigned Moving = isAddition(*I) && IsFixed(I->getOperand(0));
    const SCEV *Part = nullptr;
    if (auto *GEP = dyn_cast<GetElementPtrInst>(I))
      Part = all_of(GEP->indices(), IsFixed) ? offsetOf(*GEP) : nullptr;
    else if (isAddition(*I) && IsFixed(I->getOperand(1 - Moving)))
      Part = lookUp(*I->getOperand(1 - Moving), As);
    else if (I->getOpcode() == Instruction::Sub && IsFixed(I->getOperand(1)))
      Part = SE.getNegativeSCEV(lookUp(*I->getOperand(1), As));
    if (!Part || !SE.isLoopInvariant(Part, L))
      return nullptr;
    Sum = SE.getAddExpr(Sum, Part);
    Link = I->getOperand(Moving);
  }
  return Sum;
}

const SCEV *IndexReader::counter(PHINode &Phi, View As) {
  const SCEV *Step = stepOf(Phi, As);
  if (!Step && !isa<SCEVAddRecExpr>(SE.getSCEV(&Phi)))
    return nullptr;
  const SCEV *Start =
      lookUp(*Phi.getIncomingValueForBlock(L->getLoopPreheader()), As);
  if (!Step) {
    // Rotation makes phis that trail a counter by one iteration. Meanwhile the
    // phi stands for itself, in case its next value depends on it.
    const SCEV *Itself = SE.getUnknown(&Phi);
    Seen[{&Phi, As.Wide, As.Signed}] =
        !As.Wide    ? Itself
        : As.Signed ? SE.getSignExtendExpr(read(Phi), As.Wide)
                    : SE.getZeroExtendExpr(read(Phi), As.Wide);
    const auto *Next = dyn_cast<SCEVAddRecExpr>(
        lookUp(*Phi.getIncomingValueForBlock(L->getLoopLatch()), As));
    if (!Next || Next->getLoop() != L || !Next->isAffine())
      return nullptr;
    Step = Next->getOperand(1);
    if (SE.getAddExpr(Start, Step) != Next->getStart())
      return nullptr;
  }
  return SE.getAddRecExpr(Start, Step, L, SCEV::FlagAnyWrap);
}

Indices::Indices(const Body &Code, ScalarEvolution &SE)
    : IndexReader(SE, Code.loop()), Code(Code) {
  auto IsIndex = [&](const Value *V) { return isIndex(V); };
  // In this order no read goes deep, and data is never looked into.
  for (Instruction *I : Code.instructions()) {
    bool Computed = !isa<CallBase, CmpInst>(I) && !I->mayReadFromMemory() &&
                    all_of(I->operand_values(), IsIndex);
    bool Entering = isa<PHINode>(I) && (!Code.loop() || Code.headerPhi(I));
    if (!SE.isSCEVable(I->getType()) || !(Computed || Entering))
      continue;
    if (!isAffine(read(*I)) && !Entering && isAffine(SE.getSCEV(I)))
      remember(*I, SE.getSCEV(I));
    if (isAffine(read(*I)))
      Affine.insert(I);
  }
}

bool Indices::isIndex(const Value *V) const {
  return Code.contains(V) ? Affine.contains(V) : SE.isSCEVable(V->getType());
}

const SCEV *Indices::stepOf(const SCEV *S) const {
  const auto *Recurrence = dyn_cast<SCEVAddRecExpr>(S);
  return Recurrence && Recurrence->getLoop() == Code.loop()
             ? Recurrence->getStepRecurrence(SE)
             : SE.getZero(S->getType());
}

const SCEV *Indices::startOf(const SCEV *S) const {
  return stepOf(S)->isZero() ? S : cast<SCEVAddRecExpr>(S)->getStart();
}

StreamPosition splitOffset(const SCEV *S, ScalarEvolution &SE) {
  const SCEV *Part = S;
  while (isa<SCEVAddRecExpr, SCEVAddExpr>(Part))
    Part = Part->operands().front();
  if (std::optional<int64_t> Offset = smallConstant(Part))
    return {SE.getAddExpr(S, SE.getNegativeSCEV(Part)), *Offset};
  return {S, 0};
}

StreamPosition Indices::locate(Value &Pointer) {
  return splitOffset(read(Pointer), SE);
}

} // namespace nestfold
