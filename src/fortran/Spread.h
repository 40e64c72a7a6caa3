#ifndef NESTFOLD_FORTRAN_SPREAD_H
#define NESTFOLD_FORTRAN_SPREAD_H

#include "form/Workspace.h"

namespace nestfold::fortran {

/// What the calls of one function may still add to its stack frame.
struct SpreadBudget {
  unsigned Slots = 8;
};

/// Replaces a call of `_FortranASpread`. If the statement only reads elements
/// of the result, it reads one copy of the source instead:
///
///   s = spread(x, 2, m)       =>       s = x
///   .. s(i, j) ..                      .. s(i) ..
///
/// The copy makes it harmless that the statement may write or free the source.
/// Any other result is built in full, but not by the library, which takes an
/// element at a time.
bool rewriteSpread(Workspace &W, llvm::CallInst &Call, SpreadBudget &Budget);

} // namespace nestfold::fortran

#endif
