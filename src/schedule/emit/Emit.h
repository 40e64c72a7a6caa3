#ifndef NESTFOLD_SCHEDULE_EMIT_EMIT_H
#define NESTFOLD_SCHEDULE_EMIT_EMIT_H

#include "schedule/emit/Outliner.h"
#include "schedule/ir/Kernel.h"

namespace nestfold::schedule {

/// What a version returns: whether it ran, and then the kernel's results.
llvm::StructType *outcomeType(const Kernel &K);

struct EmitOptions {
  /// Buffers that never take more than this are on the stack.
  int64_t StackBytes;
  /// What the guard has checked about the parameters.
  Constraints Known = {};
  /// The value of its `HostAttribute`.
  std::string Host = {};
  /// What to tell `__nestfold_trace`, if anything.
  llvm::SmallVector<llvm::StringRef, 2> Traces = {};
};

/// Writes the lowered tree \p Root as a function, node by node. Its arguments
/// are the kernel's parameters as i64, its arrays and its inputs. It does
/// nothing if its buffers cannot be had.
llvm::Function &emitVersion(Kernel &K, BlockRef Root, const Outliner &Out,
                            const EmitOptions &Options);

} // namespace nestfold::schedule

#endif
