#ifndef NESTFOLD_SCHEDULE_MODEL_TIGHTEN_H
#define NESTFOLD_SCHEDULE_MODEL_TIGHTEN_H

#include "schedule/model/Model.h"

namespace nestfold {

/// Moves conditions from statements into the bounds of their loops.
///
///   for j from 0 to n: if j <= i: S    =>    for j from 0 to min(n, i): S
void tightenLoops(Model &M, llvm::MutableArrayRef<Statement> Body,
                  unsigned Depth);

/// Narrows \p L to where `P >= 0`. Fails unless \p P is linear in its variable.
bool restrictLoop(Model &M, Level &L, const Polynomial &P);

/// Whether `P >= 0` plainly follows from one of \p Given.
bool follows(const Polynomial &P, const Constraints &Given);

} // namespace nestfold

#endif
