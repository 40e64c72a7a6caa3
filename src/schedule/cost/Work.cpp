#include "schedule/cost/Work.h"

#include "schedule/ir/Operations.h"

#include "llvm/IR/Intrinsics.h"

#include <cmath>

using namespace llvm;

namespace nestfold::schedule {

Work &Work::operator+=(const Work &Other) {
  Scalar += Other.Scalar;
  Vector += Other.Vector;
  Shuffles += Other.Shuffles;
  Loads += Other.Loads;
  Stores += Other.Stores;
  Blocking += Other.Blocking;
  Issues += Other.Issues;
  return *this;
}

Work Work::operator*(double Times) const {
  return {Scalar * Times, Vector * Times,   Shuffles * Times, Loads * Times,
          Stores * Times, Blocking * Times, Issues * Times};
}

double Work::cycles(const Machine &Target) const {
  return std::max({Issues / Target.Issues, Scalar / Target.ScalarOperations,
                   Vector / Target.VectorOperations, Shuffles / Target.Shuffles,
                   Loads / Target.Loads, Stores / Target.Stores, Blocking});
}

static Work vector(double Count) { return {.Vector = Count, .Issues = Count}; }
static Work shuffles(double Count) {
  return {.Vector = Count, .Shuffles = Count, .Issues = Count};
}

double Prices::registersFor(Type *Ty, unsigned Lanes) const {
  Lanes *= laneCount(Ty);
  if (Lanes == 1 || !Target.VectorBits)
    return Lanes;
  return std::ceil(double(Ty->getScalarSizeInBits()) * Lanes /
                   Target.VectorBits);
}

static bool isFloat(const Expr &E) {
  return E.Ty->isFPOrFPVectorTy() ||
         (!E.Operands.empty() && E.Operands[0]->Ty->isFPOrFPVectorTy());
}

Timing Prices::timingOf(const Expr &E, bool InVectors) const {
  bool ByConstant =
      E.Operands.size() == 2 &&
      (E.Operands[1]->Literal || (E.Operands[1]->Kind == Expr::Broadcast &&
                                  E.Operands[1]->Operands[0]->Literal));
  Timing Multiply = !InVectors ? Target.ScalarMultiply
                    : E.Ty->getScalarSizeInBits() > 32
                        ? Target.WideVectorMultiply
                    : E.Ty->getScalarSizeInBits() > 16 ? Target.VectorMultiply
                                                       : Target.ScalarMultiply;
  if (E.is(Instruction::Mul))
    return Multiply;
  if (Instruction::isIntDivRem(E.Op.Opcode))
    return ByConstant ? Timing{2 * Multiply.Work + 2, Multiply.Latency + 3}
                      : Target.IntegerDivide;
  if (isDivision(E))
    return Target.FloatDivide;
  if (E.Op.callsFunction() || E.is(Instruction::FRem) ||
      (E.Op.Intrinsic && isFloat(E) && !isLaneWise(E.Op.Intrinsic)))
    return Target.LibraryCall;
  if (E.Op.Intrinsic == Intrinsic::fmuladd && !Target.HasFusedMultiplyAdd)
    return {2, Target.FloatArithmetic.Latency};
  bool Selects =
      E.is(Instruction::Select) ||
      is_contained({Intrinsic::smin, Intrinsic::smax, Intrinsic::umin,
                    Intrinsic::umax, Intrinsic::abs},
                   Intrinsic::IndependentIntrinsics(E.Op.Intrinsic));
  if (Selects && (InVectors || isFloat(E)))
    return Target.HasBlend ? Target.Simple : Timing{3, 2};
  if (Selects)
    return {1.5, E.is(Instruction::Select) ? 1.0 : 2.0};
  return mayRaise(E) ? Target.FloatArithmetic : Target.Simple;
}

double Prices::latencyOf(const Expr &E) const {
  if (E.Kind == Expr::FillIdle)
    return E.Operands.size() > 2 ? 1 : Target.ForwardingLatency + 2;
  if (E.Kind != Expr::Apply || E.is(Instruction::Freeze))
    return 0;
  return timingOf(E, E.Ty->isVectorTy()).Latency;
}

Work Prices::ofOperation(const Expr &E, unsigned Lanes) const {
  bool InVectors = Lanes * laneCount(E.Ty) > 1;
  Type *Widest = E.Ty;
  for (const Expr *Operand : E.Operands)
    if (Operand->Ty->getScalarSizeInBits() > Widest->getScalarSizeInBits())
      Widest = Operand->Ty;
  double Registers = registersFor(Widest, Lanes);
  Timing Each = timingOf(E, InVectors);

  if (E.is(Instruction::Freeze) || E.is(Instruction::BitCast))
    return {};
  if (Each.Latency == Target.LibraryCall.Latency && !isDivision(E))
    return {.Blocking = Each.Work, .Issues = Each.Work / 4};
  if (isDivision(E) && (isFloat(E) || !E.Operands[1]->Literal) &&
      (isFloat(E) || !InVectors)) {
    double Bits = double(E.Ty->getScalarSizeInBits()) * Lanes * laneCount(E.Ty);
    return {.Vector = Registers,
            .Blocking = Each.Work * (1 + std::max(Bits / 128, 1.0)) / 2,
            .Issues = Registers};
  }
  if (is_contained<unsigned>(
          {Instruction::SExt, Instruction::ZExt, Instruction::Trunc},
          E.Op.Opcode))
    return !InVectors ? Work()
                      : shuffles(Registers * (Target.HasBlend ? 1 : 2));
  return InVectors || isFloat(E) ? vector(Each.Work * Registers)
                                 : Work::scalar(Each.Work);
}

Work Prices::ofMove(const Access &A, unsigned Lanes, bool IsMasked,
                    bool Writes) const {
  if (A.isScalar())
    return {};
  double Registers = registersFor(A.Ty, Lanes);
  // A vector that lies across two lines takes two accesses.
  double Bytes = double(K.sizeOf(A.Ty)) * Lanes / Registers;
  double Accesses = Registers;
  if (A.Of->Kind == Array::Argument && Bytes > 16)
    Accesses *= 1 + 1.25 * Bytes / double(Target.cacheLine());
  Work Move{.Issues = Registers};
  (Writes ? Move.Stores : Move.Loads) = Accesses;
  if (IsMasked && !Target.HasMaskRegisters)
    Move += vector(Registers * (Writes ? 4 : 2));
  return Move;
}

Work Prices::of(const Store &S, unsigned Lanes) const {
  return ofMove(S.To, Lanes, S.Mask, /*Writes=*/true);
}

Work Prices::of(const Expr &E, unsigned Lanes) const {
  double Registers = registersFor(E.Ty, Lanes);
  switch (E.Kind) {
  case Expr::Constant:
  case Expr::Input:
    return {};
  case Expr::Index:
    return Lanes > 1 ? vector(Registers) : Work::scalar(1);
  case Expr::Load:
    return ofMove(E.From, Lanes, !E.Operands.empty(), /*Writes=*/false);
  case Expr::Apply:
    return ofOperation(E, Lanes);
  case Expr::Broadcast: {
    const Expr &Scalar = *E.Operands[0];
    bool IsLoad = Scalar.Kind == Expr::Load && !Scalar.From.isScalar() &&
                  Target.VectorBits > 128 && K.sizeOf(Scalar.Ty) >= 4;
    return IsLoad || Scalar.Literal ? Work() : shuffles(1);
  }
  case Expr::Concat: {
    // A load goes into the upper part of a register by a blend.
    double Joins = double(E.Operands.size()) - Registers;
    return K.sizeOf(E.Operands[0]->Ty) * 8 >= Target.ShuffleBits
               ? vector(Joins)
               : shuffles(Joins);
  }
  case Expr::Shuffle:
    if (Target.HasBlend && E.Operands.size() == 2 &&
        ShuffleVectorInst::isSelectMask(E.Lanes, int(E.Lanes.size())))
      return vector(Registers);
    return shuffles(E.Lanes.back() + 1 == int(E.Lanes.size()) &&
                            E.Operands.size() == 1
                        ? 0
                        : Registers);
  case Expr::Any:
    return vector(1) += Work::scalar(1);
  case Expr::FillIdle:
    if (E.Operands.size() > 2)
      return vector(Registers * (Target.HasBlend ? 1 : 3));
    return Work{
               .Scalar = 3, .Vector = 2, .Loads = 1, .Stores = 2, .Issues = 8} *
           Registers;
  }
  llvm_unreachable("every expression has a price");
}

} // namespace nestfold::schedule
