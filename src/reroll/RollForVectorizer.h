#ifndef NESTFOLD_REROLL_ROLLFORVECTORIZER_H
#define NESTFOLD_REROLL_ROLLFORVECTORIZER_H

#include "form/Workspace.h"

namespace nestfold {

/// Rolls the straight-line code that only a loop would get vectorised; see
/// `VectorRun`. The loop vectoriser must follow.
void rollForVectorizer(Workspace &W);
/// A quick test of whether that may change \p F.
bool mayRollForVectorizer(llvm::Function &F);

} // namespace nestfold

#endif
