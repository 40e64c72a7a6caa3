#ifndef NESTFOLD_CHECK_CHECK_H
#define NESTFOLD_CHECK_CHECK_H

#include "llvm/ADT/ArrayRef.h"

namespace nestfold {

/// `nestfold check`: runs two versions of each changed function on the same
/// inputs, and says whether they agree. docs/check.md is its manual.
///
///   Versions   finds the functions, and their versions before and after
///   Sandbox    gives each pair a process of its own, in which
///   Search     chooses inputs, with `Steer` to get them past guards,
///   Program    compiles each version so that `Interpreter` sees what it does,
///   Judge      compares the two runs, and
///   Changes    says which blocks must have run before the verdict is `agrees`.
int runCheck(llvm::ArrayRef<const char *> Args);

} // namespace nestfold

#endif
