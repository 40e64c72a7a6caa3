#ifndef NESTFOLD_SCHEDULE_SEARCH_TILESHAPE_H
#define NESTFOLD_SCHEDULE_SEARCH_TILESHAPE_H

#include "schedule/search/Strategy.h"

namespace nestfold::schedule {

/// How many iterations of a tile run side by side.
struct Shape {
  unsigned Rows = 1;
  unsigned Vectors = 1;
  unsigned Lanes = 1;

  unsigned width() const { return Vectors * Lanes; }
  bool operator==(const Shape &) const = default;
};

/// The loops of a tile, among those around the hot loop.
struct TileLoops {
  const For *Lanes;
  /// Null if the tile has one row.
  const For *Rows;
  /// The loops that end up inside the tile, from the outermost.
  llvm::SmallVector<const For *> Inside;
  /// What the statements of the tile compute.
  Block Body;
};

/// What the hot loop loads into lanes, and all rows share.
llvm::SmallVector<const Access *> sharedOperands(const Site &At,
                                                 const TileLoops &In);

/// The shapes worth trying, from the largest: one that fills the registers, and
/// smaller ones for short loops, long bodies and rows that share a cache set.
llvm::SmallVector<Shape> shapesFor(const Site &At, const TileLoops &In);

} // namespace nestfold::schedule

#endif
