#include "analysis/Symbols.h"

#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/Instructions.h"

#include <numeric>

using namespace llvm;

namespace nestfold {

bool Symbol::isPointer() const { return V && V->getType()->isPointerTy(); }

Interval rangeOf(const Polynomial &P) {
  if (!P.isValid())
    return {};
  Interval Sum = Interval::of(0);
  for (const Polynomial::Term &T : P.terms()) {
    Interval Product = Interval::of(T.Coefficient);
    for (const Symbol *S : T.Factors)
      Product = Product * S->Range;
    Sum = Sum + Product;
  }
  return Sum;
}

const Symbol *baseOf(const Polynomial &Address) {
  const Symbol *Base = nullptr;
  for (const Polynomial::Term &T : Address.terms()) {
    if (none_of(T.Factors, [](const Symbol *S) { return S->isPointer(); }))
      continue;
    if (Base || T.Factors.size() != 1 || T.Coefficient != 1)
      return nullptr;
    Base = T.Factors[0];
  }
  return Base;
}

int64_t fieldOffsetOf(const Polynomial &P) {
  const Symbol *S = P.asSymbol();
  int64_t Offset = 0;
  if (const auto *Field = S ? dyn_cast_or_null<LoadInst>(S->V) : nullptr)
    GetPointerBaseWithConstantOffset(Field->getPointerOperand(), Offset,
                                     Field->getDataLayout());
  return Offset;
}

const Symbol &SymbolTable::store(Symbol New) {
  for (const Polynomial &Operand : New.Operands)
    for (const Polynomial::Term &T : Operand.terms())
      for (const Symbol *S : T.Factors) {
        New.Depth = std::max(New.Depth, S->Depth);
        New.Size += S->Size;
      }
  New.Number = Storage.size();
  Symbol &Stored = Storage.emplace_back(std::move(New));
  Stored.Alone = &Stored;
  return Stored;
}

/// Loads of one type from one address are one symbol.
static const void *identityOf(const Symbol &S) {
  if (S.isLoaded())
    return S.V->getType();
  return S.V ? static_cast<const void *>(S.V) : S.L;
}

const Symbol &SymbolTable::intern(Symbol Wanted) {
  hash_code Hash = hash_combine(Wanted.Kind, identityOf(Wanted));
  for (const Polynomial &Operand : Wanted.Operands)
    Hash = hash_combine(Hash, Operand);
  // DenseMap reserves the two largest keys.
  auto &Bucket = ByHash[static_cast<unsigned>(Hash) >> 1];
  for (const Symbol *S : Bucket)
    if (S->Kind == Wanted.Kind && identityOf(*S) == identityOf(Wanted) &&
        S->Unsigned == Wanted.Unsigned && S->Operands == Wanted.Operands)
      return *S;
  return *Bucket.emplace_back(&store(std::move(Wanted)));
}

const Symbol &SymbolTable::counter(const Loop &L) {
  return intern({.Kind = Symbol::Counter,
                 .L = &L,
                 .Range = {0, Interval::Infinity},
                 .Depth = L.getLoopDepth()});
}

const Symbol &SymbolTable::parameter(Value &V, bool Unsigned, Interval Range) {
  return intern({.Kind = Symbol::Parameter,
                 .V = &V,
                 .Unsigned = Unsigned,
                 .Range = Range});
}

const Symbol &SymbolTable::loaded(Value &Load, const Polynomial &Address,
                                  bool Unsigned, Interval Range) {
  return intern({.Kind = Address.isInvariant() ? Symbol::Reload : Symbol::Row,
                 .V = &Load,
                 .Operands = {Address},
                 .Unsigned = Unsigned,
                 .Range = Range});
}

const Symbol &SymbolTable::loadedAgain(const Symbol &Like,
                                       Symbol::KindType Kind,
                                       const Polynomial &Address) {
  return intern({.Kind = Kind,
                 .V = Like.V,
                 .Operands = {Address},
                 .Unsigned = Like.Unsigned,
                 .Range = Like.Range,
                 .Depth = 1});
}

const Symbol &SymbolTable::opaque(Value &V, unsigned Depth, Interval Range) {
  return intern({.Kind = Symbol::Opaque,
                 .V = &V,
                 .Unsigned = V.getType()->isPointerTy(),
                 .Range = Range,
                 .Depth = Depth});
}

const Symbol &SymbolTable::variable(unsigned Depth, Interval Range,
                                    StringRef Name) {
  return store(
      {.Kind = Symbol::Variable, .Range = Range, .Depth = Depth, .Name = Name});
}

Polynomial SymbolTable::compound(Symbol::KindType Kind,
                                 ArrayRef<Polynomial> Operands,
                                 Interval Range) {
  if (!all_of(Operands, [](const Polynomial &P) { return P.isValid(); }))
    return Polynomial::invalid();
  const Symbol &S = intern({.Kind = Kind,
                            .Operands = SmallVector<Polynomial, 0>(Operands),
                            .Range = Range});
  return S.Size <= MaxSize ? Polynomial(S) : Polynomial::invalid();
}

/// The terms that \p A and \p B share, which need not stand inside a symbol.
static Polynomial commonPart(const Polynomial &A, const Polynomial &B) {
  Polynomial Common;
  for (const Polynomial::Term &T : A.terms())
    if (is_contained(B.terms(), T))
      Common += Polynomial(T);
  return Common;
}

/// Puts two operands in an order that does not depend on the order given.
static bool swapsInto(const Polynomial &A, const Polynomial &B) {
  Polynomial Difference = A - B;
  return !Difference.terms().empty() &&
         Difference.terms().back().Coefficient > 0;
}

Polynomial SymbolTable::min(const Polynomial &A, const Polynomial &B) {
  if (swapsInto(A, B))
    return min(B, A);
  Interval Difference = rangeOf(A - B);
  if (Difference.High <= 0 || Difference.Low >= 0)
    return Difference.High <= 0 ? A : B;
  Polynomial Common = commonPart(A, B), X = A - Common, Y = B - Common;
  Interval RX = rangeOf(X), RY = rangeOf(Y);
  return Common +
         compound(Symbol::Min, {X, Y},
                  {std::min(RX.Low, RY.Low), std::min(RX.High, RY.High)});
}

Polynomial SymbolTable::max(const Polynomial &A, const Polynomial &B) {
  if (swapsInto(A, B))
    return max(B, A);
  Interval Difference = rangeOf(A - B);
  if (Difference.High <= 0 || Difference.Low >= 0)
    return Difference.High <= 0 ? B : A;
  Polynomial Common = commonPart(A, B), X = A - Common, Y = B - Common;
  Interval RX = rangeOf(X), RY = rangeOf(Y);
  return Common +
         compound(Symbol::Max, {X, Y},
                  {std::max(RX.Low, RY.Low), std::max(RX.High, RY.High)});
}

Polynomial SymbolTable::choice(const Polynomial &Test,
                               const Polynomial &IfNonNegative,
                               const Polynomial &IfNegative) {
  if (!Test.isValid())
    return Test;
  Interval Outcome = rangeOf(Test);
  if (Outcome.Low >= 0 || IfNonNegative == IfNegative)
    return IfNonNegative;
  if (Outcome.High < 0)
    return IfNegative;
  // A parity is 0 or 1, though its range does not show that.
  Polynomial Gap = IfNonNegative - IfNegative;
  for (const Polynomial::Term &T : Test.terms())
    if (const Symbol *Half = T.Factors.size() == 1 ? T.Factors[0] : nullptr;
        Half && Half->Kind == Symbol::Quotient && Half->Operands[1] == 2 &&
        Gap.asConstant()) {
      Polynomial Odd = Half->Operands[0] - Polynomial(*Half) * 2;
      if (Test == Odd - 1 || Test == -Odd)
        return IfNegative + Gap * (Test + 1);
    }
  // Arms that meet where the test turns are a maximum in disguise.
  for (const Polynomial &Turn : {Test, Test + 1}) {
    if (Gap == Turn)
      return max(IfNonNegative, IfNegative);
    if (Gap == -Turn)
      return min(IfNonNegative, IfNegative);
    const Polynomial::Term &Last = Turn.terms().back();
    for (const Polynomial::Term &T : Gap.terms())
      if (T.Factors == Last.Factors &&
          Gap == Turn * (T.Coefficient / Last.Coefficient))
        return IfNegative + max(Turn, 0) * (T.Coefficient / Last.Coefficient);
  }
  Polynomial Common = commonPart(IfNonNegative, IfNegative);
  Polynomial X = IfNonNegative - Common, Y = IfNegative - Common;
  Interval RX = rangeOf(X), RY = rangeOf(Y);
  return Common +
         compound(Symbol::Choice, {Test, X, Y},
                  {std::min(RX.Low, RY.Low), std::max(RX.High, RY.High)});
}

Polynomial SymbolTable::quotient(const Polynomial &A, int64_t Divisor) {
  assert(Divisor > 0);
  if (!A.isValid())
    return A;
  Polynomial Whole, Rest;
  for (Polynomial::Term T : A.terms()) {
    if (T.Factors.empty()) {
      int64_t Times = divideFloorSigned(T.Coefficient, Divisor);
      Whole += Times;
      Rest += Polynomial(T.Coefficient) - Polynomial(Times) * Divisor;
    } else if (T.Coefficient % Divisor == 0) {
      T.Coefficient /= Divisor;
      Whole += Polynomial(T);
    } else {
      Rest += Polynomial(T);
    }
  }
  if (Rest.asConstant())
    return Whole;
  auto Divide = [&](Interval::Wide End) {
    if (End <= -Interval::Infinity || End >= Interval::Infinity)
      return End;
    return End / Divisor - (End % Divisor < 0);
  };
  Interval Range = rangeOf(Rest);
  return Whole + compound(Symbol::Quotient, {Rest, Divisor},
                          {Divide(Range.Low), Divide(Range.High)});
}

Polynomial SymbolTable::ratio(const Polynomial &A, const Polynomial &Divisor) {
  if (std::optional<int64_t> Constant = Divisor.asConstant())
    return quotient(A, std::max<int64_t>(*Constant, 1));
  if (!A.isValid() || !Divisor.isInvariant())
    return Polynomial::invalid();
  return compound(Symbol::Ratio, {A, Divisor}, rangeOf(A) * Interval{0, 1});
}

Polynomial SymbolTable::substitute(const Polynomial &P, Replacer Replace) {
  return P.map([&](const Symbol &S) {
    if (std::optional<Polynomial> New = Replace(S))
      return *New;
    SmallVector<Polynomial, 0> Ops;
    for (const Polynomial &Operand : S.Operands)
      Ops.push_back(substitute(Operand, Replace));
    if (Ops == S.Operands)
      return Polynomial(S);
    switch (S.Kind) {
    case Symbol::Min:
      return min(Ops[0], Ops[1]);
    case Symbol::Max:
      return max(Ops[0], Ops[1]);
    case Symbol::Choice:
      return choice(Ops[0], Ops[1], Ops[2]);
    case Symbol::Quotient:
      return quotient(Ops[0], Ops[1].constantTerm());
    case Symbol::Ratio:
      return ratio(Ops[0], Ops[1]);
    default:
      assert(S.isLoaded());
      if (!Ops[0].isValid())
        return Ops[0];
      // The symbol stays a row even if its address no longer moves.
      return Polynomial(loadedAgain(S, S.Kind, Ops[0]));
    }
  });
}

Polynomial SymbolTable::substitute(const Polynomial &P, const Symbol &S,
                                   const Polynomial &With) {
  if (!P.mentions(S))
    return P;
  return substitute(P, [&](const Symbol &Other) {
    return &Other == &S ? std::optional(With) : std::nullopt;
  });
}

int64_t commonStepOf(const Polynomial &P) {
  int64_t Step = 0;
  for (const Polynomial::Term &T : P.terms())
    if (!Polynomial(T).isInvariant())
      Step = std::gcd(Step, T.Coefficient);
  return Step;
}

Polynomial inFirstIteration(const Polynomial &P, SymbolTable &Symbols) {
  return Symbols.substitute(
      P, [](const Symbol &S) -> std::optional<Polynomial> {
        return S.Kind == Symbol::Counter ? std::optional(0) : std::nullopt;
      });
}

} // namespace nestfold
