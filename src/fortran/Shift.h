#ifndef NESTFOLD_FORTRAN_SHIFT_H
#define NESTFOLD_FORTRAN_SHIFT_H

#include "form/Workspace.h"
#include "fortran/Version.h"

namespace nestfold::fortran {

/// The temporary that \p I copies an element into, or null.
llvm::Instruction *temporaryFilledBy(llvm::Instruction &I);

/// flang copies a `cshift` or `eoshift` along the first axis into a temporary,
/// in pieces. This skips the copies, and cuts the loop that reads the temporary
/// into segments, each of which reads from the source of one piece:
///
///   t(1:n-1) = u(2:n)                 v(1:n-1) = u(2:n) - u(1:n-1)
///   t(n) = u(1)                =>     v(n) = u(1) - u(n)
///   v(1:n) = t(1:n) - u(1:n)
///
/// A guard checks that the statement does not write the source. If it fails,
/// the statement runs as it was.
class ShiftForwarder {
public:
  ShiftForwarder(Workspace &W, CloneBudget &Budget) : W(W), Budget(Budget) {}

  /// Also takes the later temporaries that the same loop reads.
  bool forward(llvm::Instruction &Temporary);

private:
  Workspace &W;
  CloneBudget &Budget;
  llvm::SmallPtrSet<const llvm::Instruction *, 8> Taken;
};

} // namespace nestfold::fortran

#endif
