#ifndef NESTFOLD_SCHEDULE_IR_VERIFIER_H
#define NESTFOLD_SCHEDULE_IR_VERIFIER_H

#include "schedule/ir/Kernel.h"

#include "llvm/Support/Error.h"

namespace nestfold::schedule {

/// Checks the rules that every tree keeps: each name is declared around its
/// uses, types agree, and no condition is changed by its own body.
llvm::Error verify(const Kernel &K, BlockRef Root);

/// Whether every polynomial has stayed within its budget, and those that decide
/// control or dependences are affine. A step may fail this, and is then
/// refused.
bool isWithinBudget(BlockRef Root);

} // namespace nestfold::schedule

#endif
