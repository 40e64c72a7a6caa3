#ifndef NESTFOLD_LOADPRE_COST_H
#define NESTFOLD_LOADPRE_COST_H

#include "loadpre/Plan.h"

namespace nestfold {

/// Keeps the windows that gain most, as far as there are registers for them,
/// and defers their stores where it can.
Result<llvm::SmallVector<WindowPlan, 0>>
chooseWindows(llvm::SmallVector<WindowPlan, 0> Candidates,
              const BodyGraph &Graph, const Accesses &Memory,
              AssumptionPolicy &Policy);

/// The trip count from which \p Windows pay for \p Guard.
Result<Assumptions> weighGuard(const GuardPlan &Guard,
                               llvm::ArrayRef<WindowPlan> Windows,
                               const BodyGraph &Graph, Counters &Values);

} // namespace nestfold

#endif
