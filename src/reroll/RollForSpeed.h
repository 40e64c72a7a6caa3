#ifndef NESTFOLD_REROLL_ROLLFORSPEED_H
#define NESTFOLD_REROLL_ROLLFORSPEED_H

#include "form/Workspace.h"

namespace nestfold {

/// Rolls the straight-line code that only a loop would get vectorised; see
/// `VectorRun`. The loop vectoriser must follow.
void rollForVectorizer(Workspace &W);
/// A quick test of whether that may change \p F.
bool mayRollForVectorizer(llvm::Function &F);

/// Gives back the inner loop of a body that adds to a row of cells, so that the
/// scheduler can keep the row in vectors. The new loop is provisional.
///
///   for k: { c[0] += a[k] * b[k][0]; ... c[7] += a[k] * b[k][7]; }
///       =>   for k: for j < 8: c[j] += a[k] * b[k][j];
void rollForScheduler(Workspace &W);
bool mayRollForScheduler(llvm::Function &F);

} // namespace nestfold

#endif
