#ifndef NESTFOLD_FORTRAN_CONTRACT_H
#define NESTFOLD_FORTRAN_CONTRACT_H

#include "form/Workspace.h"
#include "fortran/Version.h"

namespace nestfold::fortran {

/// flang computes what is assigned to a whole allocatable array in a temporary,
/// and calls `_FortranAAssign`. This computes it in the array itself:
///
///   t = malloc(..)                 t = guard ? c : malloc(..)
///   t(i) = a(i) + b(i)      =>     t(i) = a(i) + b(i)
///   _FortranAAssign(c, t)          if (!guard) _FortranAAssign(c, t)
///
/// The array must have the right shape. The statement may read it only at the
/// element that it is about to assign.
bool contract(Workspace &W, llvm::CallInst &Assign, CloneBudget &Budget);

} // namespace nestfold::fortran

#endif
