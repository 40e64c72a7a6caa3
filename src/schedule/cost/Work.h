#ifndef NESTFOLD_SCHEDULE_COST_WORK_H
#define NESTFOLD_SCHEDULE_COST_WORK_H

#include "schedule/ir/Kernel.h"
#include "target/Machine.h"

namespace nestfold::schedule {

/// What some instructions ask of the processor's units.
struct Work {
  double Scalar = 0;
  double Vector = 0;
  /// These are among the `Vector` operations too.
  double Shuffles = 0;
  double Loads = 0;
  double Stores = 0;
  /// Cycles of the divider, or inside a call.
  double Blocking = 0;
  /// How many instructions there are.
  double Issues = 0;

  Work &operator+=(const Work &Other);
  Work operator*(double Times) const;
  /// The cycles that the busiest unit takes, if nothing waits for a result.
  double cycles(const Machine &Target) const;

  static Work scalar(double Count) {
    return {.Scalar = Count, .Issues = Count};
  }
};

/// The prices of expressions on one machine. \p Lanes prices a scalar as part
/// of a vector, which is how LLVM's vectoriser would compute it.
class Prices {
public:
  Prices(const Kernel &K, const Machine &Target) : K(K), Target(Target) {}

  /// Of \p E alone, without its operands.
  Work of(const Expr &E, unsigned Lanes = 1) const;
  Work of(const Store &S, unsigned Lanes = 1) const;
  double latencyOf(const Expr &E) const;
  /// How many registers \p Lanes of \p Ty fill.
  double registersFor(llvm::Type *Ty, unsigned Lanes = 1) const;

private:
  Timing timingOf(const Expr &E, bool InVectors) const;
  Work ofOperation(const Expr &E, unsigned Lanes) const;
  Work ofMove(const Access &A, unsigned Lanes, bool IsMasked,
              bool Writes) const;

  const Kernel &K;
  const Machine &Target;
};

} // namespace nestfold::schedule

#endif
