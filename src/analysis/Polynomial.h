#ifndef NESTFOLD_ANALYSIS_POLYNOMIAL_H
#define NESTFOLD_ANALYSIS_POLYNOMIAL_H

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/STLFunctionalExtras.h"
#include "llvm/ADT/SmallVector.h"

#include <optional>

namespace llvm {
class raw_ostream;
} // namespace llvm

namespace nestfold {

struct Symbol;

/// A product of symbols, sorted by their number. Empty for the constant 1.
/// The list is stored once, in its last symbol, so that terms are cheap to copy
/// and to compare.
class Monomial : public llvm::ArrayRef<const Symbol *> {
public:
  Monomial() = default;
  explicit Monomial(const Symbol &S);
  static Monomial of(llvm::ArrayRef<const Symbol *> Sorted);

  friend bool operator==(Monomial A, Monomial B) {
    return A.data() == B.data();
  }
  friend bool operator!=(Monomial A, Monomial B) { return !(A == B); }

private:
  explicit Monomial(ArrayRef Stored) : ArrayRef(Stored) {}
};

/// A polynomial over the unbounded integers, in a normal form: two are equal
/// exactly when their terms are.
///
/// Arithmetic past the budget, or past 64-bit coefficients, gives an invalid
/// polynomial, which spreads like a NaN.
class Polynomial {
public:
  static constexpr unsigned MaxTerms = 64;
  static constexpr unsigned MaxDegree = 16;

  struct Term {
    Monomial Factors;
    int64_t Coefficient;
    bool operator==(const Term &) const = default;
  };

  Polynomial() = default;
  Polynomial(int64_t Constant);
  explicit Polynomial(const Symbol &S);
  explicit Polynomial(Term T);
  static Polynomial invalid();

  bool isValid() const { return Valid; }
  bool isZero() const { return Valid && Terms.empty(); }
  llvm::ArrayRef<Term> terms() const { return Terms; }
  std::optional<int64_t> asConstant() const;
  /// Null unless this is exactly one symbol.
  const Symbol *asSymbol() const;
  int64_t constantTerm() const;

  /// Whether \p Test holds for a symbol here or inside a compound symbol.
  bool mentions(llvm::function_ref<bool(const Symbol &)> Test) const;
  bool mentions(const Symbol &S) const;
  /// Whether it has one value throughout the scope.
  bool isInvariant() const;

  /// Writes this as Slope * S + Rest, unless S is squared or also stands inside
  /// a compound symbol.
  struct Line;
  std::optional<Line> along(const Symbol &S) const;

  /// Exact division by one term.
  std::optional<Polynomial> dividedBy(const Polynomial &Divisor) const;

  /// Replaces the outermost symbols; SymbolTable::substitute goes deeper.
  Polynomial map(llvm::function_ref<Polynomial(const Symbol &)> Replace) const;

  friend Polynomial operator+(const Polynomial &A, const Polynomial &B) {
    return A.plus(B, 1);
  }
  friend Polynomial operator*(const Polynomial &A, const Polynomial &B);
  friend Polynomial operator-(const Polynomial &A) {
    return Polynomial().plus(A, -1);
  }
  friend Polynomial operator-(const Polynomial &A, const Polynomial &B) {
    return A.plus(B, -1);
  }
  Polynomial &operator+=(const Polynomial &B) { return *this = *this + B; }
  bool operator==(const Polynomial &) const = default;

private:
  void add(const Term &T);
  Polynomial plus(const Polynomial &B, int64_t Times) const;

  llvm::SmallVector<Term, 3> Terms;
  bool Valid = true;
};

struct Polynomial::Line {
  Polynomial Slope;
  Polynomial Rest;
};

// NOLINTNEXTLINE(readability-identifier-naming): the name is LLVM's.
llvm::hash_code hash_value(const Polynomial &P);

llvm::raw_ostream &operator<<(llvm::raw_ostream &OS, const Polynomial &P);

} // namespace nestfold

#endif
