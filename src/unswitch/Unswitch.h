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

/// Takes an invariant `if` that chooses between two nests out of the loops
/// around it, so that each is planned by itself.
///
///   for i: if (c) for j: for k: X    =>    if (c) for i: for j: for k: X
///          else   for j: for k: Y          else   for i: for j: for k: Y
void unswitchNests(Workspace &W);

} // namespace nestfold

#endif
