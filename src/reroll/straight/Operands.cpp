#include "reroll/straight/Operands.h"

#include "analysis/Target.h"
#include "reroll/straight/Variation.h"

#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/IR/Constants.h"
#include "llvm/IR/Instructions.h"
#include "llvm/IR/Operator.h"

using namespace llvm;

namespace nestfold::straight {

template <typename Test>
static unsigned countLeading(ArrayRef<Value *> Each, Test Holds) {
  return find_if_not(Each, Holds) - Each.begin();
}

bool OperandFinder::isInside(const Value &V) const {
  std::optional<unsigned> At = Code.positionOf(V);
  return At && *At >= R.Where.Begin && *At < R.Where.end();
}

Operand *OperandFinder::fail(unsigned Leading) {
  Usable = Leading;
  return nullptr;
}

const Operand *OperandFinder::explain(Values Each) {
  if (Operand *Seen = Explained.lookup(Each)) {
    ++Seen->Users;
    return Seen;
  }
  Operand *New = classify(Each);
  if (New)
    Explained[Each.copy(Keys)] = New;
  return New;
}

Operand *OperandFinder::classify(Values Each) {
  auto Inside = [&](const Value *V) { return isInside(*V); };
  if (any_of(Each, [&](Value *V) { return Inside(V) && Code.isOffset(*V); }))
    return explainOffsets(Each);
  if (any_of(Each, Inside))
    return explainResults(Each);
  if (all_equal(Each))
    return add({Operand::Shared, Each[0]->getType(), Each[0]});
  if (any_of(Each, [&](Value *V) {
        return Code.isOffset(*V) ||
               (isa<ConstantExpr>(V) && V->getType()->isPointerTy());
      }))
    return explainOffsets(Each);
  return explainConstants(Each);
}

/// The first copies may take values from before the run. Each later one takes
/// the result of one slot, from a fixed number of copies ago.
Operand *OperandFinder::explainResults(Values Each) {
  const Window &Where = R.Where;
  unsigned First = countLeading(Each, [&](Value *V) { return !isInside(*V); });
  unsigned Slot = *Code.positionOf(*Each[First]) - Where.Begin;
  Type *Ty = Each[0]->getType();
  if (Slot >= Where.Period || First > OldestValue ||
      (First && !keepsBitsInRegisters(*Ty, Known)))
    return fail(First);
  for (unsigned Copy = First; Copy < Where.Copies; ++Copy)
    if (Each[Copy] != &Code[Where.position(Copy - First, Slot)])
      return fail(Copy);
  Operand New{First ? Operand::Carried : Operand::Step, Ty, nullptr, Slot,
              First};
  if (First) {
    SmallVector<Value *> Next(Each.drop_front());
    Next.push_back(&Code[Where.position(Where.Copies - First, Slot)]);
    New.Fixed = Each[0];
    New.Inner = explain(Next);
  }
  Operand *Added = add(std::move(New));
  History.try_emplace({Slot, First}, Added);
  return Added;
}

const Operand *OperandFinder::earlier(unsigned Slot, unsigned Age) {
  if (const Operand *Seen = History.lookup({Slot, Age}))
    return Seen;
  Type *Ty = Code[R.Where.Begin + Slot].getType();
  Operand New{Operand::Step, Ty, nullptr, Slot, Age};
  if (Age) {
    New.Kind = Operand::Carried;
    // The loop runs more than `Age` times, so nothing sees this value.
    New.Fixed = PoisonValue::get(Ty);
    New.Inner = earlier(Slot, Age - 1);
  }
  return History[{Slot, Age}] = add(std::move(New));
}

Value *OperandFinder::strip(Value *V, APInt &Sum, bool OnlyInside) const {
  while (OnlyInside ? isInside(*V) && Code.isOffset(*V)
                    : Code.isOffset(*V) || isa<ConstantExpr>(V)) {
    APInt Own(Sum.getBitWidth(), 0);
    if (auto *Add = dyn_cast<BinaryOperator>(V))
      Own = cast<ConstantInt>(Add->getOperand(1))->getValue();
    else if (auto *Address = dyn_cast<GEPOperator>(V);
             !Address || !Address->accumulateConstantOffset(Known.DL, Own))
      break;
    Sum += Own;
    V = cast<User>(V)->getOperand(0);
  }
  return V;
}

Operand *OperandFinder::offset(const Operand &Base, Values Amounts) {
  const Operand *Amount = explain(Amounts);
  if (!Amount)
    return nullptr;
  Operand *&Sum = Sums[{&Base, Amount}];
  if (Sum)
    ++Sum->Users;
  else
    Sum = add({Operand::Offset, Base.Ty, nullptr, 0, 0, &Base, Amount});
  return Sum;
}

/// The address that \p V spells as a number, or null.
static ConstantInt *numberIn(Value *V, Type *IndexType) {
  auto *Cast = dyn_cast<ConstantExpr>(V);
  return Cast && Cast->getOpcode() == Instruction::IntToPtr &&
                 Cast->getOperand(0)->getType() == IndexType
             ? dyn_cast<ConstantInt>(Cast->getOperand(0))
             : nullptr;
}

Operand *OperandFinder::explainOffsets(Values Each) {
  Type *Ty = Each[0]->getType();
  if (!Ty->isIntOrPtrTy())
    return fail(0);
  Type *IndexType = Ty->isPointerTy() ? Known.DL.getIndexType(Ty) : Ty;
  SmallVector<Value *> Bases(Each);
  SmallVector<APInt> Amounts(Each.size(),
                             APInt(IndexType->getIntegerBitWidth(), 0));
  for (bool OnlyInside : {true, false}) {
    for (auto [Base, Amount] : zip(Bases, Amounts))
      Base = strip(Base, Amount, OnlyInside);
    if (all_equal(Bases) ||
        any_of(Bases, [&](Value *V) { return isInside(*V); }))
      break;
  }
  auto Constants = [&](const APInt &Less) {
    return map_to_vector(Amounts, [&](const APInt &Amount) -> Value * {
      return ConstantInt::get(IndexType, Amount - Less);
    });
  };
  if (all_of(Bases, [&](Value *V) { return numberIn(V, IndexType); }) &&
      !all_equal(Bases)) {
    // Registers of a device are offsets from the first.
    const APInt &Origin = numberIn(Bases[0], IndexType)->getValue();
    for (auto [Base, Amount] : zip(Bases, Amounts)) {
      Amount += numberIn(Base, IndexType)->getValue() - Origin;
      Base = Bases[0];
    }
  }
  if (Values(Bases) == Each && all_equal(Amounts))
    return explainConstants(Each);
  if (!all_equal(Bases) && all_of(Each, IsaPred<Constant>))
    return explainConstants(Each);

  const Operand *Base = explain(Bases);
  // The fields of one element share all but their last, constant offset.
  APInt Least =
      *min_element(Amounts, [](auto &A, auto &B) { return A.slt(B); });
  if (Base && !all_equal(Amounts))
    Base = offset(*Base, Constants(Least));
  if (!Base)
    return nullptr;
  return offset(*Base, SmallVector<Value *>(
                           Each.size(), ConstantInt::get(IndexType, Least)));
}

Operand *OperandFinder::explainConstants(Values Each) {
  Type *Ty = Each[0]->getType();
  unsigned Equal = countLeading(Each, [&](Value *V) { return V == Each[0]; });
  unsigned Fixed = countLeading(Each, IsaPred<Constant>);
  if (Fixed < Each.size() || !(Ty->isIntOrPtrTy() || Ty->isFloatingPointTy()))
    return fail(std::max(Equal, Fixed));
  Series Rule = Series::fit(Each);
  if (Rule.Kind == Series::Table) {
    unsigned Plain = countLeading(Each, [&](Value *V) {
      return mayBeTabulated(*cast<Constant>(V), Known);
    });
    if (Plain < Each.size())
      return fail(std::max({Equal, Plain, Rule.LinearPrefix}));
  }
  return add({.Kind = Operand::Varying, .Ty = Ty, .Rule = std::move(Rule)});
}

} // namespace nestfold::straight
