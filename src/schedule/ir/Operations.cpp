#include "schedule/ir/Operations.h"

#include "compat/Containers.h"
#include "schedule/ir/Walk.h"

#include "llvm/IR/Intrinsics.h"
#include "llvm/IR/Operator.h"

using namespace llvm;

namespace nestfold::schedule {

Motion motionOf(const Kernel &K, const Access &A, const Symbol &Variable) {
  if (!A.mentions(Variable))
    return Motion::Still;
  std::optional<Polynomial> Stride = A.strideAlong(Variable);
  int64_t Bytes = Stride ? Stride->asConstant().value_or(0) : 0;
  if (std::abs(Bytes) != K.sizeOf(A.Ty) || A.Ty->isIntegerTy(1))
    return Motion::Scattered;
  return Bytes > 0 ? Motion::Forward : Motion::Backward;
}

bool isLaneType(const Type *Ty) {
  return Ty->isFloatTy() || Ty->isDoubleTy() || Ty->isHalfTy() ||
         (Ty->isIntegerTy() &&
          is_contained({1U, 8U, 16U, 32U, 64U}, Ty->getIntegerBitWidth()));
}

bool isLaneWise(Intrinsic::ID Which) {
  switch (Which) {
  case Intrinsic::fmuladd:
  case Intrinsic::fma:
  case Intrinsic::fabs:
  case Intrinsic::sqrt:
  case Intrinsic::copysign:
  case Intrinsic::minnum:
  case Intrinsic::maxnum:
  case Intrinsic::minimum:
  case Intrinsic::maximum:
  case Intrinsic::floor:
  case Intrinsic::ceil:
  case Intrinsic::trunc:
  case Intrinsic::rint:
  case Intrinsic::nearbyint:
  case Intrinsic::smin:
  case Intrinsic::smax:
  case Intrinsic::umin:
  case Intrinsic::umax:
  case Intrinsic::abs:
  case Intrinsic::ctpop:
  case Intrinsic::bswap:
  case Intrinsic::fshl:
  case Intrinsic::fshr:
  case Intrinsic::sadd_sat:
  case Intrinsic::uadd_sat:
  case Intrinsic::ssub_sat:
  case Intrinsic::usub_sat:
    return true;
  default:
    return false;
  }
}

bool hasVectorForm(const Expr &E) {
  if (!isLaneType(E.Ty))
    return false;
  if (E.Kind != Expr::Apply)
    return true;
  if (!all_of(E.Operands, [](const Expr *A) { return isLaneType(A->Ty); }))
    return false;
  unsigned Opcode = E.Op.Opcode;
  if (Opcode == Instruction::Call)
    return !E.Op.SetsErrno && isLaneWise(E.Op.Intrinsic);
  if (Instruction::isIntDivRem(Opcode)) {
    const auto *By = dyn_cast_or_null<ConstantInt>(E.Operands[1]->Literal);
    return By && !By->isZero() && !By->isMinusOne();
  }
  // frem is a call to fmod for each lane, and that may set errno.
  return Opcode != Instruction::FRem &&
         (Instruction::isBinaryOp(Opcode) || Instruction::isUnaryOp(Opcode) ||
          Instruction::isCast(Opcode) ||
          is_contained<unsigned>({Instruction::ICmp, Instruction::FCmp,
                                  Instruction::Select, Instruction::Freeze},
                                 Opcode));
}

static bool involvesFloat(const Expr &E) {
  return E.Kind == Expr::Apply &&
         (E.Ty->isFPOrFPVectorTy() || any_of(E.Operands, [](const Expr *A) {
            return A->Ty->isFPOrFPVectorTy();
          }));
}

bool mayRaise(const Expr &E) {
  return involvesFloat(E) &&
         !is_contained<unsigned>({Instruction::FNeg, Instruction::Select,
                                  Instruction::Freeze, Instruction::BitCast},
                                 E.Op.Opcode) &&
         E.Op.Intrinsic != Intrinsic::fabs &&
         E.Op.Intrinsic != Intrinsic::copysign;
}

bool isDivision(const Expr &E) {
  return E.Kind == Expr::Apply &&
         (Instruction::isIntDivRem(E.Op.Opcode) || E.is(Instruction::FDiv) ||
          E.Op.Intrinsic == Intrinsic::sqrt);
}

const Expr *findGuardedDivision(const Expr &Root) {
  auto Divides = [](const Expr *E) { return isDivision(*E) && mayRaise(*E); };
  SmallVector<const Expr *> All = postOrder(&Root);
  if (none_of(All, Divides))
    return nullptr;
  for (const Expr *Select : reverse(All)) {
    if (!Select->is(Instruction::Select) || Select->Ty->isVectorTy())
      continue;
    SmallPtrSet<const Expr *, 16> Always = {&Root};
    for (const Expr *E : reverse(All))
      if (Always.contains(E))
        insertAll(Always,
                  ArrayRef(E->Operands).take_front(E == Select ? 1 : SIZE_MAX));
    if (any_of(All, [&](auto *E) { return Divides(E) && !Always.contains(E); }))
      return Select;
  }
  return nullptr;
}

Widths widthsOf(BlockRef Nodes) {
  Widths Found;
  walk(Nodes, [&](const Node &N, PathRef) {
    const auto *A = dyn_cast<Assign>(&N);
    if (!A)
      return;
    Found.Widest = std::max(Found.Widest, A->value().Ty->getScalarSizeInBits());
    for (const Expr *E : A->expressions()) {
      unsigned Bits = E->Ty->getScalarSizeInBits();
      if (E->Kind == Expr::Load || E->Kind == Expr::Apply)
        Found.Widest = std::max(Found.Widest, Bits);
      if (E->Ty->isFloatingPointTy() && E->Kind != Expr::Constant &&
          (!Found.NarrowestFloat || Bits < Found.NarrowestFloat))
        Found.NarrowestFloat = Bits;
      const auto *Flags = dyn_cast_or_null<FPMathOperator>(E->Op.Origin);
      Found.NeedsSubnormals |= involvesFloat(*E) && !(Flags && Flags->isFast());
    }
  });
  return Found;
}

} // namespace nestfold::schedule
