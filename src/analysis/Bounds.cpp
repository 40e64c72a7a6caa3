#include "analysis/Bounds.h"

#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace llvm;

namespace nestfold {

/// How many facts one proof may add up.
static constexpr unsigned MaxChain = 2;

Bounds::Bounds(Counters &Values, const BasicBlock *Block)
    : Bounds(Values, Block,
             Values.factsAt(Block ? *Block : Values.scope().before())) {}

Bounds::Bounds(Counters &Values, const BasicBlock *Block,
               SmallVector<Fact, 0> Given)
    : Values(Values), Block(Block), Given(std::move(Given)) {}

void Bounds::assume(const Polynomial &NonNegative) {
  Given.push_back({NonNegative, {}});
}

std::optional<Polynomial> Bounds::lowest(const Polynomial &P,
                                         Assumptions &Into) {
  // An arm that is never taken would loosen the bound, as in `j != n - 1`.
  Assumptions Needs;
  bool Chooses = P.mentions(
      [](const Symbol &S) { return S.Depth && S.Kind == Symbol::Choice; });
  Polynomial Taken = Chooses ? simplified(P, Needs) : P;
  SaveAndRestore Allowed(MayAssume, true);
  Steps = 0;
  Bound Low = lower(Taken, Needs);
  if (!Low || !Low->isValid())
    return std::nullopt;
  Into.add(Needs);
  return Low;
}

std::optional<Polynomial> Bounds::highest(const Polynomial &P,
                                          Assumptions &Into) {
  Bound Low = lowest(-P, Into);
  return Low ? Bound(-*Low) : Low;
}

bool Bounds::provesNonNegative(const Polynomial &P, Assumptions &Into) {
  SaveAndRestore Allowed(MayAssume, false);
  Steps = 0;
  if (holds(P, MaxChain, Into))
    return true;
  Steps = 0;
  Assumptions Needs;
  Bound Low = P.isInvariant() ? std::nullopt : lower(P, Needs);
  if (!Low || !holds(*Low, MaxChain, Needs))
    return false;
  Into.add(Needs);
  return true;
}

Polynomial Bounds::simplified(const Polynomial &P, Assumptions &Into) {
  return Values.symbols().substitute(P, [&](const Symbol &S) -> Bound {
    if (!S.selects())
      return std::nullopt;
    const Polynomial &A = S.Operands[S.Operands.size() - 2];
    const Polynomial &B = S.Operands.back();
    bool IsChoice = S.Kind == Symbol::Choice;
    Polynomial TakesA = IsChoice                ? S.Operands[0]
                        : S.Kind == Symbol::Max ? A - B
                                                : B - A;
    if (provesNonNegative(TakesA, Into))
      return simplified(A, Into);
    if (provesNonNegative(-TakesA - IsChoice, Into))
      return simplified(B, Into);
    return std::nullopt;
  });
}

/// Compound symbols come before the counters that they hold.
static const Symbol *innermostSymbol(const Polynomial &P) {
  const Symbol *Best = nullptr;
  auto Rank = [](const Symbol *S) {
    return std::tuple(S->Depth, S->Size, S->Number);
  };
  for (const Polynomial::Term &T : P.terms())
    for (const Symbol *S : T.Factors)
      if (S->Depth && (!Best || Rank(S) > Rank(Best)))
        Best = S;
  return Best;
}

/// Takes out the innermost symbol by putting in its extreme value, and repeats.
Bounds::Bound Bounds::lower(const Polynomial &P, Assumptions &Into) {
  if (!P.isValid() || ++Steps > MaxSteps)
    return std::nullopt;
  const Symbol *S = innermostSymbol(P);
  if (!S)
    return P;
  std::optional<Polynomial::Line> Line = P.along(*S);
  std::optional<bool> Rises = Line ? rises(Line->Slope, Into) : std::nullopt;
  if (!Rises)
    return std::nullopt;
  return S->Kind == Symbol::Counter || S->isOpaque()
             ? lowerAlongCounter(*S, *Line, *Rises, Into)
             : lowerAlongCompound(*S, *Line, *Rises, Into);
}

std::optional<bool> Bounds::rises(const Polynomial &Slope, Assumptions &Into) {
  if (holds(Slope, 1, Into))
    return true;
  if (holds(-Slope, 1, Into))
    return false;
  // Strides are nearly always positive.
  bool Up = Slope.terms().back().Coefficient > 0;
  Bound Least = MayAssume ? lower(Up ? Slope : -Slope, Into) : std::nullopt;
  if (!Least)
    return std::nullopt;
  Into.nonNegative(*Least, Purpose::Stride);
  return Up;
}

/// An opaque symbol has ends and conditions, as a counter does.
Bounds::Bound Bounds::lowerAlongCounter(const Symbol &S,
                                        const Polynomial::Line &P, bool Rises,
                                        Assumptions &Into) {
  if (!Block || (S.L && !S.L->contains(Block)))
    return std::nullopt;
  Assumptions Needs;
  Bound End = S.isOpaque() ? Values.extremeOf(S, /*Highest=*/!Rises, Needs)
              : Rises      ? Bound(0)
                           : Values.lastIteration(*S.L, *Block, Needs);
  Bound Best = End ? lower(P.Slope * *End + P.Rest, Needs) : End;
  if (Best)
    Into.add(Needs);

  // A condition on the counter may keep it further from that end.
  for (size_t Index = 0; Index < Given.size(); ++Index) {
    if (innermostSymbol(Given[Index].Value) != &S)
      continue;
    std::optional<Polynomial::Line> Limit = Given[Index].Value.along(S);
    if (!Limit || Limit->Slope != (Rises ? 1 : -1))
      continue;
    Needs = Given[Index].Needs;
    Bound Other =
        lower(P.Slope * (Rises ? -Limit->Rest : Limit->Rest) + P.Rest, Needs);
    if (Bound Better = greater(Best, Other, Needs); Better != Best) {
      Best = Better;
      Into.add(Needs);
    }
  }
  return Best;
}

Bounds::Bound Bounds::lowerGiven(const Polynomial &Test, const Polynomial &P,
                                 Assumptions &Into) {
  // The test holds for one arm only, so the guard must not rely on it.
  if (Test.isInvariant())
    return lower(P, Into);
  Given.push_back({Test, {}});
  Bound Low = lower(P, Into);
  Given.pop_back();
  return Low;
}

Bounds::Bound Bounds::lowerAlongCompound(const Symbol &S,
                                         const Polynomial::Line &P, bool Rises,
                                         Assumptions &Into) {
  auto With = [&](const Polynomial &Arm) { return P.Slope * Arm + P.Rest; };
  const auto &Ops = S.Operands;
  switch (S.Kind) {
  case Symbol::Min:
  case Symbol::Max: {
    Bound A = lower(With(Ops[0]), Into), B = lower(With(Ops[1]), Into);
    return (S.Kind == Symbol::Max) == Rises ? greater(A, B, Into)
                                            : lesser(A, B, Into);
  }
  case Symbol::Choice: {
    Bound A = lowerGiven(Ops[0], With(Ops[1]), Into);
    return lesser(A, lowerGiven(-Ops[0] - 1, With(Ops[2]), Into), Into);
  }
  case Symbol::Quotient: {
    int64_t Divisor = Ops[1].constantTerm();
    if (std::optional<Polynomial> Slope = P.Slope.dividedBy(Divisor))
      return lower(*Slope * (Ops[0] - (Rises ? Divisor - 1 : 0)) + P.Rest,
                   Into);
    Bound End = lower(Rises ? Ops[0] : -Ops[0], Into);
    if (!End)
      return End;
    return lower(With(Values.symbols().quotient(Rises ? *End : -*End, Divisor)),
                 Into);
  }
  case Symbol::Ratio: {
    if (!holds(Ops[1] - 1, 1, Into) && !MayAssume)
      return std::nullopt;
    if (MayAssume)
      Into.nonNegative(Ops[1] - 1, Purpose::Stride);
    if (std::optional<Polynomial> Slope = P.Slope.dividedBy(Ops[1]))
      return lower(*Slope * (Ops[0] - (Rises ? Ops[1] - 1 : 0)) + P.Rest, Into);
    Bound End = lower(Rises ? Ops[0] : -Ops[0], Into);
    return End ? lower(
                     With(Values.symbols().ratio(Rises ? *End : -*End, Ops[1])),
                     Into)
               : End;
  }
  default:
    return std::nullopt;
  }
}

/// The better of two lower bounds; either one will do.
Bounds::Bound Bounds::greater(const Bound &A, const Bound &B,
                              Assumptions &Into) {
  if (!A || !B)
    return A ? A : B;
  if (holds(*A - *B, 1, Into))
    return A;
  return holds(*B - *A, 1, Into) ? *B : Values.symbols().max(*A, *B);
}

Bounds::Bound Bounds::lesser(const Bound &A, const Bound &B,
                             Assumptions &Into) {
  if (!A || !B)
    return std::nullopt;
  if (holds(*B - *A, 1, Into))
    return A;
  return holds(*A - *B, 1, Into) ? *B : Values.symbols().min(*A, *B);
}

/// Narrows each symbol by the facts about it alone, and counts it from its
/// least value, so that n*m - m is seen to be non-negative for n >= 1.
bool Bounds::holdsByRanges(const Polynomial &P, Assumptions &Into) {
  SmallVector<const Fact *, 4> Used;
  auto Narrowed = [&](const Symbol &S) {
    Interval Range = S.Range;
    for (const Fact &F : Given) {
      ArrayRef<Polynomial::Term> Terms = F.Value.terms();
      int64_t Offset = F.Value.constantTerm();
      if (Terms.size() != 1U + (Offset != 0) ||
          Terms.back().Factors != Monomial(S))
        continue;
      int64_t Scale = Terms.back().Coefficient;
      if (Scale > 0 && divideCeilSigned(-Offset, Scale) > Range.Low)
        Range.Low = divideCeilSigned(-Offset, Scale);
      else if (Scale < 0 && divideFloorSigned(Offset, -Scale) < Range.High)
        Range.High = divideFloorSigned(Offset, -Scale);
      else
        continue;
      Used.push_back(&F);
    }
    return Range;
  };
  auto IsSmall = [](Interval::Wide End) { return End > 0 && End < 1024; };
  auto LowestOf = [&](const Polynomial &Q, bool Shifted) {
    Interval Sum = Interval::of(0);
    for (const Polynomial::Term &T : Q.terms()) {
      Interval Product = Interval::of(T.Coefficient);
      for (const Symbol *S : T.Factors) {
        Interval Range = Narrowed(*S);
        if (Shifted && IsSmall(Range.Low))
          Range = Range + Interval::of(-Range.Low);
        Product = Product * Range;
      }
      Sum = Sum + Product;
    }
    return Sum.Low;
  };

  bool Holds = LowestOf(P, false) >= 0;
  if (!Holds &&
      any_of(P.terms(), [](auto &T) { return T.Factors.size() > 1; })) {
    Polynomial Shifted = P.map([&](const Symbol &S) {
      Interval::Wide Low = Narrowed(S).Low;
      return Polynomial(S) + (IsSmall(Low) ? int64_t(Low) : 0);
    });
    Holds = Shifted.isValid() && LowestOf(Shifted, true) >= 0;
  }
  if (Holds)
    for (const Fact *F : Used)
      Into.add(F->Needs);
  return Holds;
}

bool Bounds::holdsByCases(const Polynomial &P, unsigned FactsLeft,
                          Assumptions &Into) {
  for (const Polynomial::Term &T : reverse(P.terms())) {
    const Symbol *S = T.Factors.size() == 1 ? T.Factors[0] : nullptr;
    if (!S || S->Operands.size() < 2)
      continue;
    Polynomial Rest = P - Polynomial(T);
    const auto &Ops = S->Operands;
    bool Rises = T.Coefficient > 0;
    if (S->Kind == Symbol::Ratio)
      return Rises && rangeOf(Rest).Low >= 0 && holds(Ops[0], FactsLeft, Into);
    if (S->Kind == Symbol::Quotient) {
      // P is whole, so it is enough that Divisor * P > -Divisor.
      Polynomial Slack = Ops[1] - 1;
      return holds((Rises ? Ops[0] - Slack : Ops[0]) * T.Coefficient +
                       Rest * Ops[1] + Slack,
                   FactsLeft, Into);
    }
    Assumptions Needs;
    auto HoldsWith = [&](const Polynomial &Arm) {
      return holds(Arm * T.Coefficient + Rest, FactsLeft, Needs);
    };
    const Polynomial &A = Ops[Ops.size() - 2], &B = Ops.back();
    bool Either = S->Kind == (Rises ? Symbol::Max : Symbol::Min);
    if (!(Either ? HoldsWith(A) || HoldsWith(B) : HoldsWith(A) && HoldsWith(B)))
      return false;
    Into.add(Needs);
    return true;
  }
  return false;
}

bool Bounds::holds(const Polynomial &P, unsigned FactsLeft, Assumptions &Into) {
  if (!P.isValid())
    return false;
  if (Interval Range = rangeOf(P); Range.Low >= 0 || Range.High < 0)
    return Range.Low >= 0;
  if (++Steps > MaxSteps)
    return false;
  if (holdsByRanges(P, Into) || holdsByCases(P, FactsLeft, Into))
    return true;
  if (FactsLeft == 0)
    return false;

  // Subtract the multiple of a fact that cancels its last term.
  for (const Fact &F : Given) {
    if (F.Value.asConstant())
      continue;
    const Polynomial::Term &Last = F.Value.terms().back();
    for (const Polynomial::Term &T : P.terms()) {
      if (T.Factors != Last.Factors || T.Coefficient / Last.Coefficient <= 0)
        continue;
      if (holds(P - F.Value * (T.Coefficient / Last.Coefficient), FactsLeft - 1,
                Into)) {
        Into.add(F.Needs);
        return true;
      }
    }
  }
  return false;
}

} // namespace nestfold
