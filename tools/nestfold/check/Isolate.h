#ifndef NESTFOLD_CHECK_ISOLATE_H
#define NESTFOLD_CHECK_ISOLATE_H

#include "llvm/Support/Error.h"

namespace llvm {
class Function;
} // namespace llvm

namespace nestfold::check {

/// The attribute of each function that its module defined before it was cut.
constexpr llvm::StringLiteral HadBody = "nestfold-had-body";

/// Cuts each function's module down to the function and what it calls, and
/// rewrites what is left in the few constructs that `instrument` knows. Fails
/// if one of them cannot run on this machine.
llvm::Error isolate(llvm::Function &Before, llvm::Function &After);

/// Turns masked and atomic accesses into plain ones. Blocks may be split, and
/// then keep their beginning.
void lowerAccesses(llvm::Function &F);

} // namespace nestfold::check

#endif
