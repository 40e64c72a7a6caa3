#ifndef NESTFOLD_SCHEDULE_COLD_H
#define NESTFOLD_SCHEDULE_COLD_H

#include "form/Workspace.h"

#include "llvm/ADT/SmallPtrSet.h"

namespace nestfold::schedule {

/// The loops that a profile shows to be worth no code.
llvm::SmallPtrSet<const llvm::Loop *, 8> coldLoops(const Workspace &W);

} // namespace nestfold::schedule

#endif
