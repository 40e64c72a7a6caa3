// Quotients, shifts to the right and remainders.

#include "analysis/Lifter.h"

#include "llvm/IR/PatternMatch.h"

using namespace llvm;

namespace nestfold {

using MaybeLifted = Lifter::MaybeLifted;

MaybeLifted Lifter::division(Operator &Op, Block &Where) {
  using namespace PatternMatch;
  const APInt *Constant = nullptr;
  if (!Here.defines(&Op))
    return std::nullopt;
  if (!match(Op.getOperand(1), m_APInt(Constant)))
    return ratio(Op, Where);
  unsigned Opcode = Op.getOpcode(), Bits = Constant->getBitWidth();
  bool IsShift = Opcode == Instruction::AShr || Opcode == Instruction::LShr;
  if (IsShift ? Constant->uge(std::min(Bits, 62U))
              : !Constant->isStrictlyPositive())
    return std::nullopt;

  Value *Narrow = nullptr;
  if (Opcode == Instruction::AShr && Constant->getZExtValue() + 8 <= Bits &&
      match(Op.getOperand(0),
            m_Shl(m_Value(Narrow), m_Specific(Op.getOperand(1)))))
    return narrowed(read(*Narrow, Where, Reading::Bits),
                    Bits - Constant->getZExtValue(), Reading::Signed, Where);

  int64_t Divisor = IsShift ? int64_t(1) << Constant->getZExtValue()
                            : Constant->getSExtValue();
  bool Signed = Opcode == Instruction::AShr || Opcode == Instruction::SDiv;
  MaybeLifted L = read(*Op.getOperand(0), Where,
                       Signed ? Reading::Signed : Reading::Unsigned);
  if (!L)
    return L;
  if (Opcode == Instruction::SDiv && !cast<PossiblyExactOperator>(Op).isExact())
    L->Needs.nonNegative(L->Value, Purpose::NoWrap, Here.placeOf(Where));

  // A stride in bytes that is turned into elements: take it to be whole.
  Polynomial Whole, Rest;
  for (const Polynomial::Term &T : L->Value.terms()) {
    const auto *Stride =
        find_if(T.Factors, [](const Symbol *S) { return S->Depth == 0; });
    if (T.Coefficient % Divisor == 0 || T.Factors.size() < 2 ||
        Stride == T.Factors.end() || Polynomial(T).isInvariant()) {
      Rest += Polynomial(T);
      continue;
    }
    Polynomial Bytes(**Stride), Elements = Symbols.quotient(Bytes, Divisor);
    L->Needs.nonNegative(Elements * Divisor - Bytes, Purpose::Stride);
    Whole += *Polynomial(T).dividedBy(Bytes) * Elements;
  }
  return Lifted{Whole + Symbols.quotient(Rest, Divisor), Signed || Divisor > 1,
                !Signed, L->Needs};
}

/// A bound such as `size / channels`, where the scope reloads one of the two.
MaybeLifted Lifter::ratio(Operator &Op, Block &Where) {
  bool Signed = Op.getOpcode() == Instruction::SDiv;
  if (!Signed && Op.getOpcode() != Instruction::UDiv)
    return std::nullopt;
  Reading As = Signed ? Reading::Signed : Reading::Unsigned;
  MaybeLifted A = read(*Op.getOperand(0), Where, As);
  MaybeLifted B = A ? read(*Op.getOperand(1), Where, As) : std::nullopt;
  if (!B)
    return B;
  if (!A->Value.isInvariant() && !Values.checksPass())
    return std::nullopt;
  A->Needs.add(B->Needs);
  A->Needs.nonNegative(A->Value, Purpose::NoWrap, &Where);
  A->Needs.nonNegative(B->Value - 1, Purpose::NoWrap, &Where);
  // In `(i*n + j) / block`, rows most likely hold whole blocks.
  Polynomial Rows, Rest = A->Value;
  for (const Polynomial::Term &T : A->Value.terms()) {
    const auto *Counter =
        find_if(T.Factors, [](auto *S) { return S->Kind == Symbol::Counter; });
    if (Counter == T.Factors.end() || T.Factors.size() < 2)
      continue;
    Polynomial Row = *Polynomial(T).dividedBy(Polynomial(**Counter));
    if (!Row.isInvariant() || (Rest - Polynomial(T)).isInvariant())
      continue;
    Polynomial Blocks = Symbols.ratio(Row, B->Value);
    A->Needs.nonNegative(Blocks * B->Value - Row, Purpose::Stride, &Where);
    Rows += Blocks * Polynomial(**Counter);
    Rest += -Polynomial(T);
  }
  return Lifted{Rows + Symbols.ratio(Rest, B->Value), Signed, true, A->Needs};
}

MaybeLifted Lifter::remainder(Operator &Op, Block &Where) {
  bool Signed = Op.getOpcode() == Instruction::SRem;
  Reading As = Signed ? Reading::Signed : Reading::Unsigned;
  if (!Here.defines(&Op) || !Values.checksPass())
    return std::nullopt;
  MaybeLifted A = read(*Op.getOperand(0), Where, As);
  MaybeLifted B = A ? read(*Op.getOperand(1), Where, As) : std::nullopt;
  if (!B)
    return B;
  const Polynomial &X = A->Value, &By = B->Value;
  A->Needs.add(B->Needs);
  A->Needs.nonNegative(X, Purpose::NoWrap, &Where);
  A->Needs.nonNegative(By - 1, Purpose::NoWrap, &Where);
  // Without the quotient beside it, it is most likely a periodic border.
  bool Splits =
      By.asConstant().value_or(INT64_MAX) <= 16 ||
      any_of(cast<Instruction>(Op).getParent()->instructionsWithoutDebug(),
             [&](Instruction &I) {
               return I.isIntDivRem() && &I != cast<Instruction>(&Op) &&
                      I.getOpcode() != Op.getOpcode() &&
                      I.getOperand(1) == Op.getOperand(1);
             });
  if (!Splits)
    A->Needs.nonNegative(By * 2 - 1 - X, Purpose::InsideRow, &Where);
  return Lifted{
      X - By * (Splits ? Symbols.ratio(X, By) : Symbols.choice(X - By, 1, 0)),
      Signed, true, A->Needs};
}

} // namespace nestfold
