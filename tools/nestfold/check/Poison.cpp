#include "check/Poison.h"

#include "check/Memory.h"
#include "compat/Containers.h"
#include "compat/IR.h"

#include "llvm/ADT/MapVector.h"
#include "llvm/Analysis/VectorUtils.h"
#include "llvm/IR/ConstantRange.h"
#include "llvm/IR/IntrinsicInst.h"

#include <cmath>

using namespace llvm;

namespace nestfold::check {

static unsigned lanesOf(const Type *T) {
  if (const auto *Vector = dyn_cast<FixedVectorType>(T))
    return Vector->getNumElements();
  if (T->isArrayTy())
    return std::min<uint64_t>(T->getArrayNumElements(), 64);
  return T->isStructTy() ? std::min(T->getStructNumElements(), 64U) : 1;
}

Value *PoisonTracker::maskOf(Value *V) {
  auto *Literal = dyn_cast<Constant>(V);
  if (!Literal)
    return lookupOr(Masks, V, clean());
  uint64_t Mask = 0;
  for (unsigned Lane = 0; Lane < lanesOf(V->getType()); ++Lane) {
    Constant *Part =
        V->getType()->isVectorTy() || V->getType()->isAggregateType()
            ? Literal->getAggregateElement(Lane)
            : Literal;
    if (Part && (Rules == Reading::Strict ? isa<UndefValue>(Part)
                                          : isa<PoisonValue>(Part)))
      Mask |= uint64_t(1) << Lane;
  }
  return Builder.getInt64(Mask);
}

Value *PoisonTracker::either(Value *A, Value *B) {
  return A == clean() ? B : B == clean() ? A : Builder.CreateOr(A, B);
}

Value *PoisonTracker::where(Value *Condition) {
  Type *Bits = Builder.getIntNTy(lanesOf(Condition->getType()));
  return Builder.CreateZExt(Builder.CreateBitCast(Condition, Bits),
                            Builder.getInt64Ty());
}

Value *PoisonTracker::spread(Value *Mask, Type *T) {
  Value *Any = Builder.CreateIsNotNull(Mask);
  if (lanesOf(T) == 1)
    return where(Any);
  return Builder.CreateSelect(
      Any, Builder.getInt64(maskTrailingOnes<uint64_t>(lanesOf(T))), clean());
}

Value *PoisonTracker::shuffled(ShuffleVectorInst &Shuffle) {
  unsigned Lanes = lanesOf(Shuffle.getOperand(0)->getType());
  // Lanes that move by the same distance move together.
  MapVector<std::pair<unsigned, int>, uint64_t> Moves;
  uint64_t Unset = 0;
  for (auto [To, From] : enumerate(Shuffle.getShuffleMask()))
    (From < 0 ? Unset : Moves[{From / Lanes, int(To) - From % int(Lanes)}]) |=
        uint64_t(1) << To;
  if (Shuffle.isZeroEltSplat() && !Unset && Shuffle.getMaskValue(0) == 0)
    return spread(Builder.CreateAnd(maskOf(Shuffle.getOperand(0)), 1),
                  Shuffle.getType());
  Value *Mask = Builder.getInt64(Unset);
  for (auto [Move, Targets] : Moves) {
    auto [Operand, Distance] = Move;
    Value *Source = maskOf(Shuffle.getOperand(Operand));
    Value *Moved = Distance < 0 ? Builder.CreateLShr(Source, -Distance)
                                : Builder.CreateShl(Source, Distance);
    Mask = either(Mask, Builder.CreateAnd(Moved, Targets));
  }
  return Mask;
}

Value *PoisonTracker::inherited(Instruction &I) {
  auto Mask = [&](unsigned Operand) { return maskOf(I.getOperand(Operand)); };
  auto Bit = [&](Value *Index) {
    Index = Builder.CreateZExtOrTrunc(Index, Builder.getInt64Ty());
    return Builder.CreateShl(Builder.getInt64(1), Builder.CreateAnd(Index, 63));
  };
  auto Blend = [&](Value *Lanes, Value *Chosen, Value *Others) {
    if (Chosen == Others)
      return Chosen;
    return either(Builder.CreateAnd(Chosen, Lanes),
                  Builder.CreateAnd(Others, Builder.CreateNot(Lanes)));
  };
  auto Extract = [&](Value *Index) {
    return spread(Builder.CreateAnd(Mask(0), Bit(Index)), I.getType());
  };
  auto Insert = [&](Value *Index) {
    return Blend(Bit(Index), spread(Mask(1), I.getType()), Mask(0));
  };

  switch (I.getOpcode()) {
  case Instruction::Freeze:
    // The two versions may well choose different values for it.
    return Rules == Reading::Strict ? Mask(0) : clean();
  case Instruction::Select: {
    Value *Condition = I.getOperand(0);
    if (Condition->getType()->isVectorTy())
      return either(Mask(0), Blend(where(Condition), Mask(1), Mask(2)));
    return either(spread(Mask(0), I.getType()),
                  Builder.CreateSelect(Condition, Mask(1), Mask(2)));
  }
  case Instruction::ShuffleVector:
    return shuffled(cast<ShuffleVectorInst>(I));
  case Instruction::ExtractElement:
    return either(Extract(I.getOperand(1)), Mask(1));
  case Instruction::InsertElement:
    return either(Insert(I.getOperand(2)), spread(Mask(2), I.getType()));
  case Instruction::ExtractValue:
    return Extract(Builder.getInt64(cast<ExtractValueInst>(I).getIndices()[0]));
  case Instruction::InsertValue:
    return Insert(Builder.getInt64(cast<InsertValueInst>(I).getIndices()[0]));
  default:
    break;
  }

  auto *Call = dyn_cast<CallBase>(&I);
  bool KeepsLanes = !Call || !I.getType()->isVectorTy() ||
                    isTriviallyVectorizable(Call->getIntrinsicID());
  Value *All = clean();
  for (Value *Operand : I.operands()) {
    bool Matches = KeepsLanes && !I.getType()->isAggregateType() &&
                   lanesOf(Operand->getType()) == lanesOf(I.getType());
    All = either(All, Matches ? maskOf(Operand)
                              : spread(maskOf(Operand), I.getType()));
  }
  return All;
}

Value *PoisonTracker::overflow(Instruction &I) {
  auto Overflows = [&](Intrinsic::ID Operation) {
    Value *Both = Builder.CreateBinaryIntrinsic(Operation, I.getOperand(0),
                                                I.getOperand(1));
    return where(Builder.CreateExtractValue(Both, 1));
  };
  bool Adds = I.getOpcode() == Instruction::Add;
  bool Subtracts = I.getOpcode() == Instruction::Sub;
  Value *Mask = clean();
  if (I.hasNoSignedWrap())
    Mask = Overflows(Adds        ? Intrinsic::sadd_with_overflow
                     : Subtracts ? Intrinsic::ssub_with_overflow
                                 : Intrinsic::smul_with_overflow);
  if (I.hasNoUnsignedWrap())
    Mask = either(Mask, Overflows(Adds        ? Intrinsic::uadd_with_overflow
                                  : Subtracts ? Intrinsic::usub_with_overflow
                                              : Intrinsic::umul_with_overflow));
  return Mask;
}

/// Each of these flags says that the operation can be undone.
Value *PoisonTracker::lostBits(Instruction &I) {
  Value *Source = I.getOperand(0), *Mask = clean();
  auto Requires = [&](Value *Undone) {
    Mask = either(Mask, where(Builder.CreateICmpNE(Undone, Source)));
  };
  if (isa<TruncInst>(I)) {
    if (I.hasNoSignedWrap())
      Requires(Builder.CreateSExt(&I, Source->getType()));
    if (I.hasNoUnsignedWrap())
      Requires(Builder.CreateZExt(&I, Source->getType()));
    return Mask;
  }
  Value *Amount = I.getOperand(1);
  if (I.isShift()) {
    Mask = where(Builder.CreateICmpUGE(
        Amount,
        ConstantInt::get(I.getType(), I.getType()->getScalarSizeInBits())));
  }
  if (I.getOpcode() == Instruction::Shl) {
    if (I.hasNoSignedWrap())
      Requires(Builder.CreateAShr(&I, Amount));
    if (I.hasNoUnsignedWrap())
      Requires(Builder.CreateLShr(&I, Amount));
  } else if (I.isExact()) {
    Requires(I.isShift() ? Builder.CreateShl(&I, Amount)
                         : Builder.CreateMul(&I, Amount));
  }
  return Mask;
}

Value *PoisonTracker::badConversion(Instruction &I) {
  Value *Real = I.getOperand(0);
  bool IsSigned = isa<FPToSIInst>(I);
  double End =
      std::ldexp(1, int(I.getType()->getScalarSizeInBits()) - IsSigned);
  auto Bound = [&](double At) { return ConstantFP::get(Real->getType(), At); };
  return where(Builder.CreateOr(Builder.CreateFCmpUGE(Real, Bound(End)),
                                IsSigned
                                    ? Builder.CreateFCmpULT(Real, Bound(-End))
                                    : Builder.CreateFCmpULE(Real, Bound(-1))));
}

/// An input buffer has no size until the original has run, so `inbounds` is
/// only held to mean that the address stays near its object.
Value *PoisonTracker::badAddress(GetElementPtrInst &Address) {
  if (!Address.getType()->isPointerTy() || Address.hasAllZeroIndices())
    return clean();
  Value *Base =
      Builder.CreatePtrToInt(Address.getPointerOperand(), Builder.getInt64Ty());
  Value *Result = Builder.CreatePtrToInt(&Address, Builder.getInt64Ty());
  Value *Mask = clean();
  if (Address.hasNoUnsignedWrap())
    Mask = where(Builder.CreateICmpULT(Result, Base));
  if (!Address.isInBounds())
    return Mask;
  Value *Far = Builder.CreateXor(Base, Result);
  // A huge index can wrap round to a small offset.
  if (Rules == Reading::Strict)
    for (Value *Index : Address.indices())
      if (!isa<Constant>(Index) && Index->getType()->isIntegerTy(64))
        Far = Builder.CreateOr(
            Far, Builder.CreateAdd(Index, Builder.getInt64(Location::Middle)));
  return either(Mask, where(Builder.CreateIsNotNull(
                          Builder.CreateLShr(Far, Location::OffsetBits))));
}

Value *PoisonTracker::created(Instruction &I) {
  switch (I.getOpcode()) {
  case Instruction::Add:
  case Instruction::Sub:
  case Instruction::Mul:
    return overflow(I);
  case Instruction::Shl:
  case Instruction::LShr:
  case Instruction::AShr:
  case Instruction::UDiv:
  case Instruction::SDiv:
  case Instruction::Trunc:
    return lostBits(I);
  case Instruction::FPToSI:
  case Instruction::FPToUI:
    return badConversion(I);
  case Instruction::GetElementPtr:
    return badAddress(cast<GetElementPtrInst>(I));
  default:
    break;
  }
  if (auto *Or = dyn_cast<PossiblyDisjointInst>(&I); Or && Or->isDisjoint())
    return where(Builder.CreateIsNotNull(
        Builder.CreateAnd(I.getOperand(0), I.getOperand(1))));
  if (isa<PossiblyNonNegInst>(I) && I.hasNonNeg())
    return where(Builder.CreateIsNeg(I.getOperand(0)));
  if (auto *Comparison = dyn_cast<ICmpInst>(&I);
      Comparison && hasSameSign(*Comparison) &&
      I.getOperand(0)->getType()->isIntOrIntVectorTy())
    return where(Builder.CreateIsNeg(
        Builder.CreateXor(I.getOperand(0), I.getOperand(1))));
  if (auto *Call = dyn_cast<IntrinsicInst>(&I);
      Call &&
      is_contained({Intrinsic::abs, Intrinsic::ctlz, Intrinsic::cttz},
                   Call->getIntrinsicID()) &&
      I.getOperand(1) == Builder.getTrue())
    return where(Call->getIntrinsicID() == Intrinsic::abs
                     ? Builder.CreateIsNeg(Call)
                     : Builder.CreateIsNull(I.getOperand(0)));
  return clean();
}

Value *PoisonTracker::brokenPromises(Value &V) {
  std::optional<ConstantRange> Range;
  bool IsNonNull = false;
  FPClassTest Excluded = fcNone;
  if (auto *Parameter = dyn_cast<Argument>(&V)) {
    Range = Parameter->getRange();
    IsNonNull = Parameter->hasNonNullAttr();
    Excluded = Parameter->getNoFPClass();
  } else if (auto *Call = dyn_cast<CallBase>(&V)) {
    Range = Call->getRange();
    IsNonNull = Call->hasRetAttr(Attribute::NonNull);
    Excluded = Call->getRetNoFPClass();
  } else if (auto *Load = dyn_cast<LoadInst>(&V)) {
    if (MDNode *Bounds = Load->getMetadata(LLVMContext::MD_range))
      Range = getConstantRangeFromMetadata(*Bounds);
    IsNonNull = Load->hasMetadata(LLVMContext::MD_nonnull);
  }
  if (auto *Arithmetic = dyn_cast<FPMathOperator>(&V))
    Excluded |= (Arithmetic->hasNoNaNs() ? fcNan : fcNone) |
                (Arithmetic->hasNoInfs() ? fcInf : fcNone);

  if (IsNonNull)
    return where(Builder.CreateIsNull(&V));
  if (Range && !Range->isFullSet()) {
    auto Number = [&](const APInt &N) {
      return ConstantInt::get(V.getType(), N);
    };
    return where(
        Builder.CreateICmpUGE(Builder.CreateSub(&V, Number(Range->getLower())),
                              Number(Range->getUpper() - Range->getLower())));
  }
  if (Excluded && Rules == Reading::Strict && V.getType()->isFPOrFPVectorTy())
    return where(Builder.createIsFPClass(&V, Excluded));
  return clean();
}

Value *PoisonTracker::badDivision(Instruction &Division) {
  Value *Dividend = Division.getOperand(0), *Divisor = Division.getOperand(1);
  Value *Mask = either(maskOf(Divisor), where(Builder.CreateIsNull(Divisor)));
  if (Division.getOpcode() == Instruction::UDiv ||
      Division.getOpcode() == Instruction::URem)
    return Mask;
  Type *T = Division.getType();
  Value *Least =
      ConstantInt::get(T, APInt::getSignedMinValue(T->getScalarSizeInBits()));
  return either(
      Mask, where(Builder.CreateAnd(
                Builder.CreateICmpEQ(Dividend, Least),
                Builder.CreateICmpEQ(Divisor, Constant::getAllOnesValue(T)))));
}

void PoisonTracker::follow(Instruction &I) {
  Value *Mask = inherited(I);
  Mask = either(Mask, created(I));
  Masks[&I] = either(Mask, brokenPromises(I));
}

} // namespace nestfold::check
