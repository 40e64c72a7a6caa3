#ifndef NESTFOLD_SCHEDULE_IR_CONSTRAINTS_H
#define NESTFOLD_SCHEDULE_IR_CONSTRAINTS_H

#include "analysis/Symbols.h"

/// Systems of inequalities on loop variables and parameters.
namespace nestfold::schedule {

/// Polynomials that are all `>= 0`.
using Constraints = llvm::SmallVector<Polynomial, 0>;
/// Holds if one of its alternatives does.
using Condition = llvm::SmallVector<Constraints, 1>;

/// Adds `P >= 0` in its plainest form: `min(a, b) >= 0` becomes two
/// constraints, and `floor(a, 4) >= b` becomes `a >= 4*b`.
void addConstraint(const Polynomial &P, Constraints &Into);
void addConstraints(llvm::ArrayRef<Polynomial> All, Constraints &Into);

/// Whether \p Given is sure to imply `P >= 0`.
bool implies(const Constraints &Given, const Polynomial &P);
/// Whether \p All is sure to have no solution.
bool contradicts(const Constraints &All);

/// Whether \p P is linear in the loop variables, piece by piece.
bool isAffine(const Polynomial &P);

/// The polynomials of which \p P is the minimum or the maximum, as \p Of says.
/// An invariant stays whole.
llvm::SmallVector<Polynomial, 0> armsOf(const Polynomial &P,
                                        Symbol::KindType Of);

/// The values from `First` to `Last`.
struct Range {
  Polynomial First;
  Polynomial Last;
};

/// The least or greatest value of \p P as \p Variable goes through \p Over.
/// Invalid if the direction of \p P is unknown.
Polynomial extreme(SymbolTable &Symbols, const Polynomial &P,
                   const Symbol &Variable, const Range &Over, bool Greatest);

/// A system of constraints, solved for one variable.
struct Elimination {
  Range Values;
  /// The constraints that do not mention it.
  Constraints Others;
  /// `Values` is empty unless these hold.
  Constraints Shadow;
  /// `Values` is not empty if these hold.
  Constraints DarkShadow;
};

/// One step of Fourier-Motzkin elimination. Missing unless \p Variable is
/// bounded on both sides, and \p All is linear in it.
std::optional<Elimination>
eliminate(SymbolTable &Symbols, const Constraints &All, const Symbol &Variable);

} // namespace nestfold::schedule

#endif
