#ifndef NESTFOLD_REPORT_NESTLIST_H
#define NESTFOLD_REPORT_NESTLIST_H

namespace llvm {
class LoopInfo;
class OptimizationRemarkEmitter;
} // namespace llvm

namespace nestfold {

/// Emits an analysis remark for each nest as the user wrote it: a loop that was
/// inlined into another one is a nest of its own.
///
/// The arguments are `Path`, `LastLine` and `SourceFunction`; `nestfold
/// explain` reads them by these names.
void listNests(const llvm::LoopInfo &Loops,
               llvm::OptimizationRemarkEmitter &Emitter);

} // namespace nestfold

#endif
