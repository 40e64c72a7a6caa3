#ifndef NESTFOLD_SCHEDULE_EMIT_IDLELANES_H
#define NESTFOLD_SCHEDULE_EMIT_IDLELANES_H

#include "llvm/IR/Function.h"

namespace nestfold::schedule {

/// LLVM pairs up the divisions in scalar code that a rewrite has freed of
/// doubts, and the back end then divides whatever the rest of the register
/// holds. This repeats the pair there. Returns whether \p F has changed.
bool fillPairedDivisions(llvm::Function &F);

} // namespace nestfold::schedule

#endif
