#include "schedule/ir/Constraints.h"

#include "llvm/Analysis/ConstraintSystem.h"

#include <numeric>

using namespace llvm;

namespace nestfold::schedule {

/// The compound symbol that \p T is a multiple of, if it is one.
static const Symbol *compoundOf(const Polynomial::Term &T) {
  return T.Factors.size() == 1 && T.Factors[0]->Operands.size() > 1
             ? T.Factors[0]
             : nullptr;
}

/// Divides by the common factor of the coefficients, which cuts off points that
/// are no integers.
static Polynomial tightened(const Polynomial &P) {
  int64_t Factor = 0, Constant = P.constantTerm();
  for (const Polynomial::Term &T : P.terms())
    if (!T.Factors.empty())
      Factor = std::gcd(Factor, T.Coefficient);
  if (Factor <= 1)
    return P;
  return *(P - Constant).dividedBy(Factor) +
         divideFloorSigned(Constant, Factor);
}

void addConstraint(const Polynomial &Whole, Constraints &Into) {
  Polynomial P = tightened(Whole);
  for (const Polynomial::Term &T : P.terms()) {
    const Symbol *S = compoundOf(T);
    // An invariant stays whole beside variables, which keeps bounds short.
    if (!S || (!S->Depth && !P.isInvariant()))
      continue;
    Polynomial Rest = P - Polynomial(T);
    if (S->Kind == (T.Coefficient > 0 ? Symbol::Min : Symbol::Max)) {
      for (const Polynomial &Arm : S->Operands)
        addConstraint(Rest + Arm * T.Coefficient, Into);
      return;
    }
    if (S->Kind == Symbol::Quotient && std::abs(T.Coefficient) == 1) {
      const Polynomial &Dividend = S->Operands[0], &Divisor = S->Operands[1];
      return addConstraint(Rest * Divisor + (T.Coefficient > 0
                                                 ? Dividend
                                                 : Divisor - 1 - Dividend),
                           Into);
    }
  }
  if (P.asConstant() >= 0)
    return;
  // Of two that differ by a constant, the stricter says it all.
  auto Moving = [](const Polynomial &Q) {
    return Q.terms().drop_front(Q.constantTerm() != 0);
  };
  for (Polynomial &Other : Into)
    if (P.isValid() && Other.isValid() && Moving(P) == Moving(Other)) {
      if (P.constantTerm() < Other.constantTerm())
        Other = P;
      return;
    }
  Into.push_back(std::move(P));
}

void addConstraints(ArrayRef<Polynomial> All, Constraints &Into) {
  for (const Polynomial &P : All)
    addConstraint(P, Into);
}

namespace {

/// Constraints as rows for LLVM's solver. Each product of symbols is a column.
class LinearSystem {
public:
  /// Takes \p Seed, and those of \p Given that are linked to it.
  LinearSystem(ArrayRef<Polynomial> Seed, const Constraints &Given);
  bool mayHaveSolution();

private:
  void addRow(const Polynomial &P);
  void define(const Monomial &Column);

  SmallVector<Monomial> Columns;
  Constraints Rows;
};

} // namespace

void LinearSystem::addRow(const Polynomial &P) {
  if (!P.isValid())
    return;
  Rows.push_back(P);
  for (const Polynomial::Term &T : P.terms())
    if (!T.Factors.empty() && !is_contained(Columns, T.Factors)) {
      Columns.push_back(T.Factors);
      define(T.Factors);
    }
}

/// Adds what is known of a column by itself.
void LinearSystem::define(const Monomial &Column) {
  constexpr Interval::Wide Useful = 1 << 20;
  Polynomial Value(Polynomial::Term{Column, 1});
  Interval Known = rangeOf(Value);
  if (Known.Low > -Useful)
    Rows.push_back(Value - int64_t(std::min(Known.Low, Useful)));
  if (Known.High < Useful)
    Rows.push_back(int64_t(std::max(Known.High, -Useful)) - Value);

  const Symbol &S = *Column.front();
  if (Column.size() > 1)
    return;
  if (S.Kind == Symbol::Min || S.Kind == Symbol::Max)
    for (const Polynomial &Arm : S.Operands)
      addRow(S.Kind == Symbol::Min ? Arm - Value : Value - Arm);
  if (S.Kind == Symbol::Quotient) {
    Polynomial Remainder = S.Operands[0] - Value * S.Operands[1];
    addRow(Remainder);
    addRow(S.Operands[1] - 1 - Remainder);
  }
}

LinearSystem::LinearSystem(ArrayRef<Polynomial> Seed,
                           const Constraints &Given) {
  for (const Polynomial &P : Seed)
    addRow(P);
  SmallVector<const Polynomial *> Waiting(make_pointer_range(Given));
  for (size_t Before = 0; Before != Rows.size();) {
    Before = Rows.size();
    erase_if(Waiting, [&](const Polynomial *P) {
      bool IsLinked = any_of(P->terms(), [&](const Polynomial::Term &T) {
        return compoundOf(T) || is_contained(Columns, T.Factors);
      });
      if (IsLinked)
        addRow(*P);
      return IsLinked;
    });
  }
}

bool LinearSystem::mayHaveSolution() {
  constexpr size_t MaxRows = 96;
  if (any_of(Rows, [](auto &P) { return P.asConstant().value_or(0) < 0; }))
    return false;
  if (Rows.size() > MaxRows)
    return true;
  ConstraintSystem Solver;
  for (const Polynomial &P : Rows) {
    SmallVector<int64_t, 16> Row(Columns.size() + 1);
    for (const Polynomial::Term &T : P.terms())
      if (T.Factors.empty())
        Row[0] = T.Coefficient;
      else
        Row[find(Columns, T.Factors) - Columns.begin() + 1] = -T.Coefficient;
    Solver.addVariableRow(Row);
  }
  return Solver.mayHaveSolution();
}

bool implies(const Constraints &Given, const Polynomial &P) {
  if (!P.isValid())
    return false;
  if (Interval Known = rangeOf(P); Known.Low >= 0 || Known.High < 0)
    return Known.Low >= 0;
  if (is_contained(Given, P))
    return true;
  // The solver knows that a minimum is below its arms, but not that it is one.
  for (const Polynomial::Term &T : reverse(P.terms())) {
    const Symbol *S = compoundOf(T);
    if (!S || !S->selects() ||
        S->Kind == (T.Coefficient > 0 ? Symbol::Max : Symbol::Min))
      continue;
    if (all_of(ArrayRef(S->Operands).take_back(2), [&](const Polynomial &Arm) {
          return implies(Given, P - Polynomial(T) + Arm * T.Coefficient);
        }))
      return true;
    if (S->Depth)
      return false;
    break;
  }
  return !LinearSystem(tightened(-P - 1), Given).mayHaveSolution();
}

bool contradicts(const Constraints &All) {
  return !LinearSystem(All, {}).mayHaveSolution();
}

bool isAffine(const Polynomial &P) {
  // These limits keep the arithmetic of emitted bounds far from wrapping.
  constexpr int64_t MaxCoefficient = 1 << 12, MaxConstant = int64_t(1) << 48;
  return P.isValid() && all_of(P.terms(), [](const Polynomial::Term &T) {
           if (std::abs(T.Coefficient) >
               (T.Factors.empty() ? MaxConstant : MaxCoefficient))
             return false;
           if (none_of(T.Factors, [](const Symbol *S) { return S->Depth; }))
             return true;
           return T.Factors.size() == 1 && !T.Factors[0]->isLoaded() &&
                  T.Factors[0]->Kind != Symbol::Ratio &&
                  all_of(T.Factors[0]->Operands, isAffine);
         });
}

SmallVector<Polynomial, 0> armsOf(const Polynomial &P, Symbol::KindType Of) {
  for (const Polynomial::Term &T : P.terms()) {
    const Symbol *S = compoundOf(T);
    if (!S || !S->Depth || (S->Kind != Symbol::Min && S->Kind != Symbol::Max) ||
        (S->Kind == Of) != (T.Coefficient > 0))
      continue;
    SmallVector<Polynomial, 0> Arms;
    for (const Polynomial &Arm : S->Operands)
      append_range(Arms, armsOf(P - Polynomial(T) + Arm * T.Coefficient, Of));
    return Arms;
  }
  return {P};
}

Polynomial extreme(SymbolTable &Symbols, const Polynomial &P,
                   const Symbol &Variable, const Range &Over, bool Greatest) {
  if (!P.mentions(Variable))
    return P;
  Polynomial Sum;
  for (const Polynomial::Term &T : P.terms()) {
    if (!Polynomial(T).mentions(Variable)) {
      Sum += Polynomial(T);
      continue;
    }
    if (T.Factors.size() != 1)
      return Polynomial::invalid();
    const Symbol &S = *T.Factors[0];
    bool Up = Greatest == (T.Coefficient > 0);
    auto Arm = [&](unsigned Index) {
      return extreme(Symbols, S.Operands[Index], Variable, Over, Up);
    };
    Polynomial End = Polynomial::invalid();
    if (&S == &Variable)
      End = Up ? Over.Last : Over.First;
    else if (S.Kind == Symbol::Min)
      End = Symbols.min(Arm(0), Arm(1));
    else if (S.Kind == Symbol::Max)
      End = Symbols.max(Arm(0), Arm(1));
    else if (S.Kind == Symbol::Quotient)
      End = Symbols.quotient(Arm(0), S.Operands[1].constantTerm());
    else if (S.Kind == Symbol::Choice)
      End = Up ? Symbols.max(Arm(1), Arm(2)) : Symbols.min(Arm(1), Arm(2));
    Sum += End * T.Coefficient;
  }
  return Sum;
}

namespace {
/// `Rest + Scale * x >= 0` for a lower bound, `Rest - Scale * x >= 0` for an
/// upper one.
struct Limit {
  int64_t Scale;
  Polynomial Rest;
};
} // namespace

/// The least that any of \p Limits leaves over.
static Polynomial tightest(SymbolTable &Symbols, ArrayRef<Limit> Limits) {
  Polynomial Least = Symbols.quotient(Limits[0].Rest, Limits[0].Scale);
  for (const Limit &L : Limits.drop_front())
    Least = Symbols.min(Least, Symbols.quotient(L.Rest, L.Scale));
  return Least;
}

std::optional<Elimination> eliminate(SymbolTable &Symbols,
                                     const Constraints &All,
                                     const Symbol &Variable) {
  Elimination Solved;
  SmallVector<Limit> Lower, Upper;
  for (const Polynomial &P : All) {
    if (P.isValid() && !P.mentions(Variable)) {
      Solved.Others.push_back(P);
      continue;
    }
    std::optional<Polynomial::Line> Line = P.along(Variable);
    auto Slope = Line ? Line->Slope.asConstant() : std::nullopt;
    if (!Slope)
      return std::nullopt;
    (*Slope > 0 ? Lower : Upper).push_back({std::abs(*Slope), Line->Rest});
  }
  if (Lower.empty() || Upper.empty())
    return std::nullopt;
  for (const Limit &Low : Lower)
    for (const Limit &High : Upper) {
      Polynomial Room = Low.Rest * High.Scale + High.Rest * Low.Scale;
      addConstraint(Room, Solved.Shadow);
      addConstraint(Room - Polynomial(Low.Scale - 1) * (High.Scale - 1),
                    Solved.DarkShadow);
    }
  Solved.Values = {-tightest(Symbols, Lower), tightest(Symbols, Upper)};
  if (!Solved.Values.First.isValid() || !Solved.Values.Last.isValid())
    return std::nullopt;
  return Solved;
}

} // namespace nestfold::schedule
