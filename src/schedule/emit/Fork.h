#ifndef NESTFOLD_SCHEDULE_EMIT_FORK_H
#define NESTFOLD_SCHEDULE_EMIT_FORK_H

#include "schedule/emit/CodeBuilder.h"
#include "schedule/emit/Outliner.h"

/// The calls to the OpenMP runtime.
namespace nestfold::schedule {

/// Whether threads can be given the floating-point environment of \p F, and
/// can hand back its flags and errno.
bool canFork(const llvm::Function &F);

/// A function that returns how many threads a nest may use, as an i64. That is
/// one inside a parallel region, and until the nests so far have done enough to
/// repay starting the runtime. It takes the cycles of this one.
llvm::Function &emitThreadsQuery(const Outliner &Out);

/// Calls \p Part with \p Arguments on each of at most \p Limit threads, and
/// waits for them. The first two arguments are replaced by the number of the
/// thread and their count. The flags and errno end as after one thread.
void emitFork(CodeBuilder &B, const Outliner &Out, llvm::Function &Part,
              llvm::ArrayRef<llvm::Value *> Arguments, llvm::Value &Limit);

} // namespace nestfold::schedule

#endif
