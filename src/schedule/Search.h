#ifndef NESTFOLD_SCHEDULE_SEARCH_H
#define NESTFOLD_SCHEDULE_SEARCH_H

#include "schedule/Dependences.h"
#include "schedule/model/Tile.h"

#include "llvm/ADT/SmallPtrSet.h"

namespace nestfold {

/// A legal order for all the statements of a model.
struct Version {
  StatementList Statements;
  /// What was done, for the remark. Empty if nothing was.
  llvm::SmallVector<std::string, 0> Steps = {};
  /// Invariants that are `>= 0` where it pays.
  Constraints Gains = {};
  /// The innermost loops whose iterations do not meet in memory.
  llvm::SmallPtrSet<const Level *, 4> Parallel =
      llvm::SmallPtrSet<const Level *, 4>();

  bool hasTiles() const;
};

/// Sibling loops in one fusion.
inline constexpr size_t MaxFused = 6;

struct SearchOptions {
  /// Take a legal rewrite even if it is not expected to gain.
  bool Force;
  /// The most bytes of buffers that the stack, and that the pool, can hold.
  int64_t StackBytes, PoolBytes;
  /// Allow what only large sizes repay: tiles that fill the registers, packing,
  /// strips and fusion.
  bool ForLargeSizes;
};

/// The cheapest legal version that the search finds, loop by loop from the
/// inside out. It asks isl only about proposals that would gain.
Result<Version> findVersion(Model &M, Dependences &Order,
                            std::deque<Tile> &Tiles, SearchOptions Options);

} // namespace nestfold

#endif
