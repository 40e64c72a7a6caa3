#include "reroll/straight/WideShifts.h"

#include "compat/Containers.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/Operator.h"

using namespace llvm;

namespace nestfold::straight {

static Intrinsic::ID funnelOf(const Instruction &I) {
  if (I.isShift())
    return I.getOpcode() == Instruction::Shl ? Intrinsic::fshl
                                             : Intrinsic::fshr;
  const auto *Call = dyn_cast<IntrinsicInst>(&I);
  Intrinsic::ID Which = Call ? Call->getIntrinsicID() : 0;
  return Which == Intrinsic::fshl || Which == Intrinsic::fshr ? Which : 0;
}

bool isWideShiftAmount(const Use &U) {
  const auto &I = *cast<Instruction>(U.getUser());
  return funnelOf(I) && U.getOperandNo() == (I.isShift() ? 1 : 2) &&
         I.getType()->isIntegerTy(2 * I.getDataLayout().getPointerSizeInBits());
}

/// Whether \p Root comes from constants, counters and constant tables alone.
static bool isFreeOfData(const Value &Root) {
  constexpr size_t MaxValues = 64;
  SmallSetVector<const Value *, 16> Parts;
  Parts.insert(&Root);
  for (size_t Next = 0; Next < Parts.size(); ++Next) {
    const Value *Part = Parts[Next];
    if (const auto *Global = dyn_cast<GlobalVariable>(Part)) {
      if (!Global->isConstant())
        return false;
      continue;
    }
    if (isa<ConstantInt>(Part))
      continue;
    if (Next == MaxValues ||
        !isa<BinaryOperator, CastInst, GEPOperator, LoadInst, PHINode>(Part))
      return false;
    insertAll(Parts, cast<User>(Part)->operand_values());
  }
  return true;
}

/// Every shift takes two neighbouring words out of a row of four.
static void split(Use &Amount) {
  auto &I = *cast<Instruction>(Amount.getUser());
  IRBuilder<> B(&I);
  Type *Wide = I.getType();
  unsigned Bits = Wide->getIntegerBitWidth() / 2;
  Type *Word = B.getIntNTy(Bits);
  auto Halves = [&](Value *V) -> std::array<Value *, 2> {
    return {B.CreateTrunc(B.CreateLShr(V, Bits), Word), B.CreateTrunc(V, Word)};
  };
  Value *Upper = I.getOperand(0), *Lower = Constant::getNullValue(Wide);
  // The copies of the sign must agree with an undefined value's own.
  if (I.getOpcode() == Instruction::AShr)
    Upper = B.CreateFreeze(Upper);
  if (!I.isShift())
    Lower = I.getOperand(1);
  else if (I.getOpcode() != Instruction::Shl)
    std::swap(Upper, Lower);
  auto [Top, Second] = Halves(Upper);
  auto [Third, Bottom] =
      Lower == Upper ? std::array{Top, Second} : Halves(Lower);
  if (I.getOpcode() == Instruction::AShr)
    Top = Second = B.CreateAShr(Third, Bits - 1);

  Value *Count = B.CreateTrunc(Amount, Word);
  Intrinsic::ID Funnel = funnelOf(I);
  Value *Crosses = B.CreateAnd(Count, Bits);
  Value *TakesUpper = Funnel == Intrinsic::fshl ? B.CreateIsNull(Crosses)
                                                : B.CreateIsNotNull(Crosses);
  Value *High = B.CreateSelect(TakesUpper, Top, Second);
  Value *Middle = B.CreateSelect(TakesUpper, Second, Third);
  Value *Low =
      Lower == Upper ? High : B.CreateSelect(TakesUpper, Third, Bottom);
  auto Shifted = [&](Value *Left, Value *Right) {
    return B.CreateZExt(B.CreateIntrinsic(Word, Funnel, {Left, Right, Count}),
                        Wide);
  };
  Value *Whole = B.CreateShl(Shifted(High, Middle), Bits);
  I.replaceAllUsesWith(B.CreateOr(Whole, Shifted(Middle, Low)));
  I.eraseFromParent();
}

bool splitWideShifts(BasicBlock &Block) {
  SmallVector<Use *, 4> Amounts;
  for (Instruction &I : Block)
    for (Use &U : I.operands())
      if (!isa<Constant>(U) && isWideShiftAmount(U) && isFreeOfData(*U))
        Amounts.push_back(&U);
  for (Use *Amount : Amounts)
    split(*Amount);
  return !Amounts.empty();
}

} // namespace nestfold::straight
