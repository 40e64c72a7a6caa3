#include "analysis/Polynomial.h"

#include "analysis/Symbols.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Support/MathExtras.h"
#include "llvm/Support/raw_ostream.h"

using namespace llvm;

namespace nestfold {

static bool symbolBefore(const Symbol *A, const Symbol *B) {
  return A->Number < B->Number;
}

static bool monomialBefore(Monomial A, Monomial B) {
  return A != B && std::ranges::lexicographical_compare(A, B, symbolBefore);
}

using FactorList = SmallVector<const Symbol *, 4>;

Monomial::Monomial(const Symbol &S) : ArrayRef(S.Alone) {}

Monomial Monomial::of(ArrayRef<const Symbol *> Sorted) {
  if (Sorted.size() < 2)
    return Sorted.empty() ? Monomial() : Monomial(*Sorted.front());
  return Monomial(*Sorted.back()->Products.insert(FactorList(Sorted)).first);
}

Polynomial::Polynomial(int64_t Constant) : Valid(Constant != INT64_MIN) {
  if (Constant && Valid)
    Terms.push_back({{}, Constant});
}
Polynomial::Polynomial(const Symbol &S) { Terms.push_back({Monomial(S), 1}); }
Polynomial::Polynomial(Term T) { add(T); }

Polynomial Polynomial::invalid() {
  Polynomial P;
  P.Valid = false;
  return P;
}

void Polynomial::add(const Term &T) {
  if (!Valid || T.Coefficient == 0)
    return;
  auto *At = partition_point(Terms, [&](const Term &Other) {
    return monomialBefore(Other.Factors, T.Factors);
  });
  if (At == Terms.end() || At->Factors != T.Factors)
    At = Terms.insert(At, {T.Factors, 0});
  // The least int64_t is out too, so that every coefficient can be negated.
  if (AddOverflow(At->Coefficient, T.Coefficient, At->Coefficient) ||
      At->Coefficient == INT64_MIN || Terms.size() > MaxTerms ||
      T.Factors.size() > MaxDegree)
    *this = invalid();
  else if (At->Coefficient == 0)
    Terms.erase(At);
}

Polynomial Polynomial::plus(const Polynomial &B, int64_t Times) const {
  Polynomial Sum;
  Sum.Valid = Valid && B.Valid;
  const Term *Own = Terms.begin();
  for (const Term &T : B.Terms) {
    while (Own != Terms.end() && monomialBefore(Own->Factors, T.Factors))
      Sum.Terms.push_back(*Own++);
    int64_t Value = 0;
    Sum.Valid &= !MulOverflow(T.Coefficient, Times, Value);
    if (Own != Terms.end() && Own->Factors == T.Factors)
      Sum.Valid &= !AddOverflow(Value, Own++->Coefficient, Value);
    Sum.Valid &= Value != INT64_MIN;
    if (Value)
      Sum.Terms.push_back({T.Factors, Value});
  }
  Sum.Terms.append(Own, Terms.end());
  if (!Sum.Valid || Sum.Terms.size() > MaxTerms)
    Sum = invalid();
  return Sum;
}

Polynomial operator*(const Polynomial &A, const Polynomial &B) {
  if (!A.Valid || !B.Valid)
    return Polynomial::invalid();
  if (std::optional<int64_t> Times = B.asConstant())
    return Polynomial().plus(A, *Times);
  if (std::optional<int64_t> Times = A.asConstant())
    return Polynomial().plus(B, *Times);
  Polynomial Product;
  for (const Polynomial::Term &X : A.Terms)
    for (const Polynomial::Term &Y : B.Terms) {
      int64_t Coefficient = 0;
      if (MulOverflow(X.Coefficient, Y.Coefficient, Coefficient))
        return Polynomial::invalid();
      FactorList Factors;
      std::ranges::merge(X.Factors, Y.Factors, std::back_inserter(Factors),
                         symbolBefore);
      Product.add({Monomial::of(Factors), Coefficient});
    }
  return Product;
}

int64_t Polynomial::constantTerm() const {
  return !Terms.empty() && Terms[0].Factors.empty() ? Terms[0].Coefficient : 0;
}

std::optional<int64_t> Polynomial::asConstant() const {
  if (!Valid || (!Terms.empty() && !Terms.back().Factors.empty()))
    return std::nullopt;
  return constantTerm();
}

const Symbol *Polynomial::asSymbol() const {
  if (Terms.size() != 1 || Terms[0].Coefficient != 1 ||
      Terms[0].Factors.size() != 1)
    return nullptr;
  return Terms[0].Factors[0];
}

static bool reaches(const Symbol &S, function_ref<bool(const Symbol &)> Test) {
  return Test(S) || any_of(S.Operands, [&](const Polynomial &Operand) {
           return Operand.mentions(Test);
         });
}

bool Polynomial::mentions(function_ref<bool(const Symbol &)> Test) const {
  return any_of(Terms, [&](const Term &T) {
    return any_of(T.Factors,
                  [&](const Symbol *S) { return reaches(*S, Test); });
  });
}

bool Polynomial::mentions(const Symbol &S) const {
  return mentions([&](const Symbol &Other) { return &Other == &S; });
}

bool Polynomial::isInvariant() const {
  return Valid && all_of(Terms, [](const Term &T) {
           return all_of(T.Factors,
                         [](const Symbol *S) { return S->Depth == 0; });
         });
}

std::optional<Polynomial::Line> Polynomial::along(const Symbol &S) const {
  Line Parts;
  for (const Term &T : Terms) {
    if (!is_contained(T.Factors, &S)) {
      Parts.Rest.Terms.push_back(T);
      continue;
    }
    FactorList Others(T.Factors);
    Others.erase(find(Others, &S));
    Parts.Slope.add({Monomial::of(Others), T.Coefficient});
  }
  if (!Valid || Parts.Slope.mentions(S) || Parts.Rest.mentions(S))
    return std::nullopt;
  return Parts;
}

std::optional<Polynomial>
Polynomial::dividedBy(const Polynomial &Divisor) const {
  if (!Valid || Divisor.Terms.size() != 1)
    return std::nullopt;
  const Term &By = Divisor.Terms[0];
  Polynomial Quotient;
  for (const Term &T : Terms) {
    if (T.Coefficient % By.Coefficient != 0 ||
        !std::ranges::includes(T.Factors, By.Factors, symbolBefore))
      return std::nullopt;
    FactorList Left;
    std::ranges::set_difference(T.Factors, By.Factors, std::back_inserter(Left),
                                symbolBefore);
    Quotient.add({Monomial::of(Left), T.Coefficient / By.Coefficient});
  }
  return Quotient;
}

Polynomial
Polynomial::map(function_ref<Polynomial(const Symbol &)> Replace) const {
  if (!Valid)
    return *this;
  Polynomial Sum;
  for (const Term &T : Terms) {
    if (T.Factors.empty()) {
      Sum.add(T);
      continue;
    }
    Polynomial Product = Replace(*T.Factors.front());
    for (const Symbol *S : drop_begin(T.Factors))
      Product = Product * Replace(*S);
    if (Product.Terms.size() == 1 && Product.Terms[0].Coefficient == 1)
      Sum.add({Product.Terms[0].Factors, T.Coefficient});
    else
      Sum = Sum.plus(Product, T.Coefficient);
  }
  return Sum;
}

hash_code hash_value(const Polynomial &P) {
  hash_code Hash(0);
  for (const Polynomial::Term &T : P.terms())
    Hash = hash_combine(Hash, T.Coefficient, T.Factors.data());
  return Hash;
}

static void printSymbol(raw_ostream &OS, const Symbol &S) {
  auto PrintCall = [&](StringRef Name) {
    OS << Name << '(';
    interleaveComma(S.Operands, OS);
    OS << ')';
  };
  switch (S.Kind) {
  case Symbol::Counter:
    OS << '#';
    return S.L->getHeader()->printAsOperand(OS, /*PrintType=*/false);
  case Symbol::Parameter:
  case Symbol::Opaque:
    return S.V->printAsOperand(OS, /*PrintType=*/false);
  case Symbol::Reload:
    return PrintCall("load");
  case Symbol::Row:
    return PrintCall("row");
  case Symbol::Min:
    return PrintCall("min");
  case Symbol::Max:
    return PrintCall("max");
  case Symbol::Choice:
    return PrintCall("choice");
  case Symbol::Quotient:
  case Symbol::Ratio:
    return PrintCall("floor");
  case Symbol::Variable:
    if (S.Name.empty())
      OS << 'i' << S.Depth;
    OS << S.Name;
    return;
  }
}

raw_ostream &operator<<(raw_ostream &OS, const Polynomial &P) {
  if (P.terms().empty())
    return OS << (P.isValid() ? "0" : "invalid");
  // The constant is stored first and reads best last.
  SmallVector<Polynomial::Term> Terms(P.terms());
  if (Terms[0].Factors.empty())
    std::rotate(Terms.begin(), Terms.begin() + 1, Terms.end());
  for (const auto &[Index, T] : enumerate(Terms)) {
    if (T.Coefficient < 0)
      OS << (Index ? " - " : "-");
    else if (Index)
      OS << " + ";
    ListSeparator Times("*");
    if (std::abs(T.Coefficient) != 1 || T.Factors.empty())
      OS << Times << std::abs(T.Coefficient);
    for (const Symbol *S : T.Factors)
      printSymbol(OS << Times, *S);
  }
  return OS;
}

} // namespace nestfold
