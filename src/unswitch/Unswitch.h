#ifndef NESTFOLD_UNSWITCH_UNSWITCH_H
#define NESTFOLD_UNSWITCH_UNSWITCH_H

#include "form/Workspace.h"

namespace nestfold {

/// Gives each case of an invariant `switch` or `if` a loop of its own, where
/// that loop can be vectorised and the whole cannot.
///
///   for i: switch (kind)               if (kind == A) for i: y[i] = 2*x[i]
///     case A: y[i] = 2*x[i]      =>    else: the loop as it was
///     case B: y[i] = pow(x[i], e)
void unswitchLoops(Workspace &W);

} // namespace nestfold

#endif
