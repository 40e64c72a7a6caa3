#include "reroll/Series.h"

#include "llvm/IR/Constants.h"
#include "llvm/IR/DataLayout.h"

using namespace llvm;

namespace nestfold {

/// How many of the first \p Values the rule of \p S gives.
static unsigned countFitting(const Series &S, ArrayRef<APInt> Values) {
  APInt State = S.Start;
  for (auto [Index, Wanted] : enumerate(Values)) {
    if (Wanted !=
        (S.Kind == Series::Masked ? (State & S.Mask) + S.Bias : State))
      return Index;
    State = S.Kind == Series::ShiftLeft    ? State.shl(S.Step)
            : S.Kind == Series::ShiftRight ? State.lshr(S.Step)
                                           : State + S.Step;
  }
  return Values.size();
}

/// The rules that the first values suggest, cheapest first.
static SmallVector<Series, 4> guessRules(ArrayRef<APInt> Values, Type *Ty) {
  const APInt &First = Values[0], &Second = Values[1];
  unsigned Width = First.getBitWidth();
  SmallVector<Series, 4> Guesses = {
      {Series::Linear, Ty, First, Second - First}};
  if (!First.isZero() && !Second.isZero()) {
    int Shift = int(Second.countr_zero()) - int(First.countr_zero());
    Guesses.push_back({Shift > 0 ? Series::ShiftLeft : Series::ShiftRight, Ty,
                       First, APInt(Width, std::abs(Shift))});
  }
  APInt Bias = *min_element(Values, [](auto &A, auto &B) { return A.slt(B); });
  APInt Mask(Width, 0);
  for (const APInt &V : Values)
    Mask |= V - Bias;
  // A column wraps round. A row stands still for a power of two of copies.
  unsigned Still =
      find_if(Values, [&](auto &V) { return V != First; }) - Values.begin();
  if (isPowerOf2_32(Still) && Log2_32(Still) < Width)
    Guesses.push_back({Series::Masked, Ty, First - Bias,
                       (Values[Still] - First).ashr(Log2_32(Still)), Mask,
                       Bias});
  return Guesses;
}

static void narrowEntries(Series &S) {
  unsigned Width = S.Ty->getIntegerBitWidth();
  unsigned Unsigned = 1, Signed = 1, Zeros = Width - 1;
  for (const Constant *Entry : S.Entries) {
    const APInt &V = Entry->getUniqueInteger();
    Unsigned = std::max(Unsigned, V.getActiveBits());
    Signed = std::max(Signed, V.getSignificantBits());
    Zeros = std::min(Zeros, V.countr_zero());
  }
  auto Storage = [](unsigned Bits) { return bit_ceil(std::max(Bits, 8U)); };
  S.IsSigned = Storage(Signed) < Storage(Unsigned);
  unsigned Bits = S.IsSigned ? Signed : Unsigned;
  if (Storage(Bits - Zeros) < Storage(Bits))
    S.Scale = Zeros;
  Bits = Storage(Bits - S.Scale);
  for (Constant *&Entry : S.Entries) {
    const APInt &V = Entry->getUniqueInteger();
    Entry = ConstantInt::get(S.Ty->getContext(),
                             S.IsSigned ? V.ashr(S.Scale).sextOrTrunc(Bits)
                                        : V.lshr(S.Scale).zextOrTrunc(Bits));
  }
}

Series Series::fit(ArrayRef<Value *> Values) {
  Series Found{Table, Values[0]->getType()};
  bool AreIntegers = all_of(Values, IsaPred<ConstantInt>);
  if (AreIntegers) {
    SmallVector<APInt> Numbers;
    for (const Value *V : Values)
      Numbers.push_back(cast<ConstantInt>(V)->getValue());
    for (Series &Guess : guessRules(Numbers, Found.Ty)) {
      unsigned Fitting = countFitting(Guess, Numbers);
      if (Fitting == Values.size())
        return std::move(Guess);
      if (Guess.Kind == Linear)
        Found.LinearPrefix = Fitting;
    }
  }
  size_t Period = 2;
  while (Period < Values.size() &&
         Values.drop_front(Period) != Values.drop_back(Period))
    Period *= 2;
  // The mask of a period takes an instruction.
  if (Period + 4 > Values.size())
    Period = Values.size();
  for (Value *V : Values.take_front(Period))
    Found.Entries.push_back(cast<Constant>(V));
  if (AreIntegers)
    narrowEntries(Found);
  return Found;
}

int Series::bytes(const DataLayout &DL) const {
  if (Kind != Table)
    return Kind == Masked ? 6 : 2;
  return 8 + int(Entries.size() *
                 DL.getTypeAllocSize(Entries[0]->getType()).getFixedValue());
}

} // namespace nestfold
