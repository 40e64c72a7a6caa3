#ifndef NESTFOLD_FORTRAN_SHIFT_H
#define NESTFOLD_FORTRAN_SHIFT_H

#include "form/Workspace.h"

namespace nestfold::fortran {

/// flang copies a `cshift` or `eoshift` along the first axis into a temporary,
/// in pieces. This skips the copies, and cuts the loop that reads the temporary
/// into segments, each of which reads from the source of one piece:
///
///   t(1:n-1) = u(2:n)                 v(1:n-1) = u(2:n) - u(1:n-1)
///   t(n) = u(1)                =>     v(n) = u(1) - u(n)
///   v(1:n) = t(1:n) - u(1:n)
///
/// A guard checks that the statement does not write the source. If it fails,
/// the copies run, and the same loop reads the temporary as one segment.
class ShiftForwarder {
public:
  explicit ShiftForwarder(Workspace &W) : W(W) {}

  /// Also takes the later temporaries that the same loop reads.
  bool forward(llvm::CallInst &Temporary);

private:
  Workspace &W;
  llvm::SmallPtrSet<const llvm::CallInst *, 8> Taken;
};

} // namespace nestfold::fortran

#endif
