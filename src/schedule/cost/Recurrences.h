#ifndef NESTFOLD_SCHEDULE_COST_RECURRENCES_H
#define NESTFOLD_SCHEDULE_COST_RECURRENCES_H

#include "schedule/ir/Walk.h"

namespace nestfold::schedule {

/// What each iteration of an innermost loop hands to later ones, in scalars or
/// in the cells next to those that they read.
class Recurrences {
public:
  explicit Recurrences(const For &Loop);

  /// The time that each iteration adds to the longest chain of operations, if
  /// each takes what \p Delay says. \p WithConditional includes the statements
  /// under conditions on data.
  double latency(llvm::function_ref<double(const Expr &, const Assign &)> Delay,
                 bool WithConditional = true) const;

  /// Whether all are sums and the like, whose terms may change their order.
  bool areReductions() const;
  /// Whether it keeps an extreme in a way that LLVM's vectoriser leaves alone:
  /// that of floats whose order matters, or one with its position.
  bool isSearch() const;
  /// The scalars that it carries, with their types.
  llvm::ArrayRef<const Array *> scalars() const { return Carried; }

private:
  /// A store whose value a load finds so many iterations later.
  struct Feed {
    const Store *From;
    unsigned Distance;
  };
  struct Step {
    const Assign *Assignment;
    llvm::SmallVector<const Expr *> Parts;
    bool IsConditional;
  };

  llvm::SmallVector<Step, 0> Steps;
  llvm::DenseMap<const Expr *, Feed> Feeds;
  llvm::SmallVector<const Array *> Carried;
};

} // namespace nestfold::schedule

#endif
