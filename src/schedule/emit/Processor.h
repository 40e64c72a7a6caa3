#ifndef NESTFOLD_SCHEDULE_EMIT_PROCESSOR_H
#define NESTFOLD_SCHEDULE_EMIT_PROCESSOR_H

#include "schedule/emit/Outliner.h"

namespace nestfold::schedule {

/// A function that returns the `DispatchLevel` of the x86-64 processor that it
/// runs on, as an i32. It asks once, and calls nothing.
llvm::Function &emitProcessorQuery(const Outliner &Out);

} // namespace nestfold::schedule

#endif
