#ifndef NESTFOLD_REROLL_STRAIGHT_RUNSEARCH_H
#define NESTFOLD_REROLL_STRAIGHT_RUNSEARCH_H

#include "reroll/straight/RunSize.h"

#include "llvm/ADT/SmallVector.h"
#include "llvm/IR/DebugLoc.h"

namespace nestfold::straight {

struct SearchOptions {
  Gain Wanted;
  /// Leave alone what `rerollLoops` can later merge with the loop around it.
  bool BeforeRerolling;
  bool Trace;
};

struct RolledRun {
  llvm::DebugLoc Where;
  unsigned Copies;
  /// The estimate, in bytes.
  int Saved;
  Gain Rating;
};

struct SearchResult {
  llvm::SmallVector<RolledRun> Runs;
  llvm::SmallVector<llvm::GlobalVariable *> Tables;
  /// How many steps might be compared, and whether that cut the search short.
  uint64_t Budget = 0;
  bool RanOut = false;
};

/// Rolls the best runs of a function that has no unreachable block, then the
/// runs within and of those. It keeps only dominators and loops up to date.
SearchResult rollRuns(const Facts &Known, SearchOptions Options);

} // namespace nestfold::straight

#endif
