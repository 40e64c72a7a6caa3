#ifndef NESTFOLD_REPORT_NESTLIST_H
#define NESTFOLD_REPORT_NESTLIST_H

#include "llvm/ADT/StringRef.h"

namespace llvm {
class BlockFrequencyInfo;
class LoopInfo;
class ScalarEvolution;
} // namespace llvm

namespace nestfold {

/// Writes a line to the record \p File for each nest as the user wrote it: a
/// loop that was inlined into another one is a nest of its own.
///
/// Its fields are `function`, `last_line` and `work`: the instructions that it
/// runs, without those of such other nests. If `counted`, that is the total of
/// a profile, and otherwise an estimate for one call.
void listNests(llvm::StringRef File, const llvm::LoopInfo &Loops,
               const llvm::BlockFrequencyInfo &Frequencies,
               llvm::ScalarEvolution &SE);

} // namespace nestfold

#endif
