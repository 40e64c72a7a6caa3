#ifndef NESTFOLD_REROLL_ROLLFORSCHEDULER_H
#define NESTFOLD_REROLL_ROLLFORSCHEDULER_H

#include "form/Workspace.h"

namespace nestfold {

/// Gives back the inner loop of a body that adds to a row of cells, so that the
/// scheduler can keep the row in vectors. The new loop is provisional.
///
///   for k: { c[0] += a[k] * b[k][0]; ... c[7] += a[k] * b[k][7]; }
///       =>   for k: for j < 8: c[j] += a[k] * b[k][j];
void rollForScheduler(Workspace &W);
/// A quick test of whether that may change \p F.
bool mayRollForScheduler(llvm::Function &F);

} // namespace nestfold

#endif
