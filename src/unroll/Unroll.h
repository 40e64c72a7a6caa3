#ifndef NESTFOLD_UNROLL_UNROLL_H
#define NESTFOLD_UNROLL_UNROLL_H

#include "form/Workspace.h"
#include "unroll/UnrollPlan.h"

/// Repeats the body of a loop, and drops the exit tests whose outcome is known.
///
///   full:     for i < 3: f(i)    =>    f(0); f(1); f(2)
///
///   count=2:  do f(i++)          =>    repeat (n - 1) / 2 times: f(i++);
///   f(i++)
///             while i != n             do f(i++) while i != n
///
/// The loop must have the canonical form and be copyable. It may have subloops
/// and any number of exits. Everything runs in its original order.
namespace nestfold {

/// Unrolls the loops of \p Plans, none of which may contain another. It walks
/// the function a fixed number of times, so give it all the plans at once.
void applyUnroll(llvm::ArrayRef<UnrollPlan> Plans, Workspace &W);

/// Unrolls every loop of the function that it can, from the inside out.
void unrollLoops(Workspace &W, UnrollRequest Request);

/// Unrolls the loops for which `isProvisional` holds, fully and with no remark.
void unrollProvisional(Workspace &W);

} // namespace nestfold

#endif
