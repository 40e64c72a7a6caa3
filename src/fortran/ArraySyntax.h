#ifndef NESTFOLD_FORTRAN_ARRAYSYNTAX_H
#define NESTFOLD_FORTRAN_ARRAYSYNTAX_H

#include "form/Workspace.h"

namespace nestfold {

/// Whether flang wrote \p F, and it has a temporary array, a shift or a call
/// that `simplifyArraySyntax` knows.
bool hasArraySyntax(llvm::Function &F);

/// Takes the temporaries and the library calls out of array statements.
///
///   t = malloc(..)                        if (c has the shape of a)
///   s = spread(x, 2, m)                     t = c
///   t(i,j) = a(i,j) * s(i,j)       =>     else t = malloc(..)
///   _FortranAAssign(c, t)                 t(i,j) = a(i,j) * x(i)
///                                         if (t is not c) _FortranAAssign(c,
///                                         t)
///
/// It reads the IR as flang has just written it, before inlining, and keeps no
/// analysis.
void simplifyArraySyntax(Workspace &W);

} // namespace nestfold

#endif
