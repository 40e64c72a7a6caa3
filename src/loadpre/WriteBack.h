#ifndef NESTFOLD_LOADPRE_WRITEBACK_H
#define NESTFOLD_LOADPRE_WRITEBACK_H

#include "loadpre/Placement.h"

namespace nestfold {

/// Where a fixed cell is in a register anyway, lets its stores wait until
/// something else may look at it. Fills in `WriteBacks` where that is possible.
///
///   for i < n:                         for i < n:
///     if rare: flush(w)         =>       if rare: w->used = used, flush(w)
///     w->used = ++used                   ++used
///                                      w->used = used
void deferStores(llvm::MutableArrayRef<WindowPlan> Chosen,
                 const BodyGraph &Graph, const Accesses &Memory,
                 AssumptionPolicy &Policy);

} // namespace nestfold

#endif
