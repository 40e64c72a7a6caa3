#ifndef NESTFOLD_SCHEDULE_SPLITENTRY_H
#define NESTFOLD_SCHEDULE_SPLITENTRY_H

#include "llvm/ADT/ArrayRef.h"

namespace llvm {
class CallInst;
class Function;
} // namespace llvm

namespace nestfold::schedule {

/// If \p F is little more than the nests behind the calls \p Guards, moves all
/// the rest to a new function, and returns that.
///
///   f:  if a gate has run a version: return
///       jump to f.original
///
/// Small inputs then run the very code that they would without the guard, at
/// the same place in its cache lines. A short loop that merely moves by a few
/// bytes can lose a third of its speed.
llvm::Function *splitEntry(llvm::Function &F,
                           llvm::ArrayRef<llvm::CallInst *> Guards);

} // namespace nestfold::schedule

#endif
