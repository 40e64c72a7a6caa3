#ifndef NESTFOLD_ANALYSIS_BOUNDS_H
#define NESTFOLD_ANALYSIS_BOUNDS_H

#include "analysis/Counters.h"

namespace nestfold {

/// Bounds polynomials over all the times that one block runs.
class Bounds {
public:
  /// Cases tried for one question; past it, the answer is "unknown".
  static constexpr unsigned MaxSteps = 2000;

  /// A null \p Block stands for the entry of the scope.
  Bounds(Counters &Values, const llvm::BasicBlock *Block);
  Bounds(Counters &Values, const llvm::BasicBlock *Block,
         llvm::SmallVector<Fact, 0> Given);

  void assume(const Polynomial &NonNegative);

  /// An invariant that \p P never goes below, or above.
  std::optional<Polynomial> lowest(const Polynomial &P, Assumptions &Into);
  std::optional<Polynomial> highest(const Polynomial &P, Assumptions &Into);

  bool provesNonNegative(const Polynomial &P, Assumptions &Into);

  /// \p P without the minima, maxima and choices that are decided here.
  Polynomial simplified(const Polynomial &P, Assumptions &Into);

private:
  using Bound = std::optional<Polynomial>;

  Bound lower(const Polynomial &P, Assumptions &Into);
  Bound lowerAlongCounter(const Symbol &S, const Polynomial::Line &P,
                          bool Rises, Assumptions &Into);
  Bound lowerAlongCompound(const Symbol &S, const Polynomial::Line &P,
                           bool Rises, Assumptions &Into);
  Bound lowerGiven(const Polynomial &Test, const Polynomial &P,
                   Assumptions &Into);
  std::optional<bool> rises(const Polynomial &Slope, Assumptions &Into);
  Bound greater(const Bound &A, const Bound &B, Assumptions &Into);
  Bound lesser(const Bound &A, const Bound &B, Assumptions &Into);
  bool holds(const Polynomial &P, unsigned FactsLeft, Assumptions &Into);
  bool holdsByCases(const Polynomial &P, unsigned FactsLeft, Assumptions &Into);
  bool holdsByRanges(const Polynomial &P, Assumptions &Into);

  Counters &Values;
  const llvm::BasicBlock *Block;
  llvm::SmallVector<Fact, 0> Given;
  unsigned Steps = 0;
  /// Whether the sign of a stride may be left to the guard.
  bool MayAssume = false;
};

} // namespace nestfold

#endif
