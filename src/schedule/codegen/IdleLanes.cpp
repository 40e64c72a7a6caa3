// Keeps the lanes whose results nobody wants from raising floating-point
// exceptions. LLVM does not count those as effects, so each measure ends in an
// arithmetic fence, which it cannot see through and which costs no instruction.

#include "schedule/codegen/Kernel.h"

#include "llvm/Analysis/TargetTransformInfo.h"

using namespace llvm;

namespace nestfold {

static Value *fence(CodeBuilder &B, Value *V) {
  Type *Ty = V->getType(), *Real = Ty;
  unsigned Bits = Ty->getScalarSizeInBits();
  if (Ty->isIntOrIntVectorTy()) {
    // Every narrower integer converts to a float exactly.
    if (Bits < 32)
      return V;
    Real = Ty->getWithNewType(Bits == 32 ? B.getFloatTy() : B.getDoubleTy());
    // A scalar might have to pass through the x87 unit.
    if (!Ty->isVectorTy())
      return V;
  }
  return B.CreateBitCast(
      B.CreateArithmeticFence(B.CreateBitCast(V, Real), Real), Ty);
}

/// The lanes in which the program computes a node. Null if it may run in all.
Value *Kernel::wantedLanes(Evaluation &Ev, unsigned Number, Slot Of) {
  std::optional<SelectArm> Arm = Ev.Arms[Number];
  if (!Arm)
    return Beyond == Tamed ? maskOf(Ev.Passing, Of, Ev.RowsApart)
                           : Ev.Passing[numberOf(Of)];
  Value *Wanted = lanesOf(Ev, Ev.S.Nodes[Arm->Select].Operands[0], Of);
  Wanted = Arm->IfTrue ? Wanted : B.CreateNot(Wanted);
  Value *Outer = wantedLanes(Ev, Arm->Select, Of);
  return Outer ? B.CreateLogicalAnd(Outer, Wanted) : Wanted;
}

/// Whether a node is zero wherever it is tamed, or its operand was.
static bool isZeroIfTamed(const Model &M, const Statement &S, unsigned Number,
                          function_ref<bool(unsigned)> IsTamedAlike) {
  const Node &N = S.Nodes[Number];
  if (N.Kind != Node::Operation || !IsTamedAlike(Number) ||
      !hasVectorForm(M, N) || isa<CmpInst>(N.V))
    return false;
  if (isa<UnaryOperator>(N.V))
    return isZeroIfTamed(M, S, N.Operands[0], IsTamedAlike);
  return mayRaise(N) && !isa<SIToFPInst, UIToFPInst>(N.V);
}

/// Makes the unwanted lanes compute on zeros, and divide by one. No live lane
/// need exist under a condition, so none can lend its values.
void Kernel::tame(Evaluation &Ev, unsigned Number, Slot Of,
                  MutableArrayRef<Value *> Operands) {
  const Node &N = Ev.S.Nodes[Number];
  Value *Wanted = mayRaise(N) && hasVectorForm(M, N)
                      ? wantedLanes(Ev, Number, Of)
                      : nullptr;
  if (!Wanted)
    return;
  auto IsTamedAlike = [&](unsigned Other) {
    return Ev.Spreads[Other].ByLane && Ev.Arms[Other] == Ev.Arms[Number];
  };
  for (auto [Position, Operand] : enumerate(Operands)) {
    Type *Ty = Operand->getType();
    if (Position == 1 &&
        cast<Instruction>(N.V)->getOpcode() == Instruction::FDiv)
      Operand =
          fence(B, B.CreateSelect(Wanted, Operand, ConstantFP::get(Ty, 1)));
    // A product must stay next to its sum, since the two may be fused.
    else if (!isZeroIfTamed(M, Ev.S, N.Operands[Position], IsTamedAlike))
      Operand =
          fence(B, B.CreateSelect(Wanted, Operand, Constant::getNullValue(Ty)));
  }
}

/// The back end fills a short vector up with whatever is at hand. This repeats
/// the lanes instead, and returns how many there then are.
unsigned Kernel::fillRegisters(Evaluation &Ev, const Node &N,
                               MutableArrayRef<Value *> Operands) {
  if (!mayRaise(N) || isa<FPExtInst, FPTruncInst>(N.V))
    return In.Lanes;
  unsigned Bits = std::max(N.Ty->getScalarSizeInBits(),
                           Operands[0]->getType()->getScalarSizeInBits());
  unsigned Count = M.Values.facts().TTI.getMinVectorRegisterBitWidth() / Bits;
  if (Count <= In.Lanes)
    return In.Lanes;
  auto Repeated = map_to_vector(
      seq(Count), [&](unsigned Lane) { return int(Lane % In.Lanes); });
  for (Value *&Operand : Operands) {
    Value *Whole = Ev.Filled.lookup(Operand);
    Operand =
        Whole && cast<FixedVectorType>(Whole->getType())->getNumElements() ==
                     Count
            ? Whole
            : fence(B, B.CreateShuffleVector(Operand, Repeated));
  }
  return Count;
}

} // namespace nestfold
