#ifndef NESTFOLD_SCHEDULE_LOWER_TILE_H
#define NESTFOLD_SCHEDULE_LOWER_TILE_H

#include "schedule/ir/Walk.h"
#include "target/Machine.h"

namespace nestfold::schedule {

/// Makes the names that lowering needs, none of which a step has.
class Namer {
public:
  explicit Namer(Kernel &K) : K(K) {}

  const Symbol &variable(const Symbol &Like) {
    return K.variable(next(Like.Name));
  }
  const Array &scalar(llvm::StringRef Stem, llvm::Type *Ty) {
    return K.add(Array{Array::Scalar, next(Stem), Ty});
  }
  std::string next(llvm::StringRef Stem) {
    return (Stem.split('.').first + ".l" + llvm::Twine(++Count)).str();
  }

private:
  Kernel &K;
  unsigned Count = 0;
};

/// Whether a value differs between the rows, and between the lanes, of a tile.
struct Spread {
  bool ByRow = false;
  bool ByLane = false;

  bool operator==(const Spread &) const = default;
  Spread operator|(Spread Other) const {
    return {ByRow || Other.ByRow, ByLane || Other.ByLane};
  }
};

/// A loop over lanes, with the jammed loop around it if there is one.
class Tile {
public:
  /// \p Outermost is the first of the two.
  Tile(Kernel &K, const Machine &Target, Namer &Names, const For &Outermost);

  Kernel &K;
  const Machine &Target;
  Namer &Names;
  /// Null if the tile has one row.
  const For *Rows;
  const For &Columns;
  /// The body of `Columns`, in which each condition on data tests a scalar, and
  /// no division or square root is hidden in a larger statement.
  Block Body;

  unsigned lanes() const { return Columns.Lanes; }
  bool isPrivate(const Array &Of) const { return Scalars.contains(&Of); }

  Spread spreadOf(const Polynomial &P) const;
  Spread spreadOf(const Access &A) const;
  Spread spreadOf(const Expr &E) const;
  Spread spreadOf(const If &Branch) const;

  /// Whether the loops and the declarations in the body allow a tile at all.
  bool canRunInStep() const;

private:
  void findSpreads();

  /// The scalars that the body declares.
  llvm::DenseMap<const Array *, Spread> Scalars;
  mutable llvm::DenseMap<const Expr *, Spread> Cached;
};

/// One register of a tile: a row, and as many columns as there are lanes.
struct Slot {
  unsigned RowNumber;
  Polynomial Row;
  /// The column of the first lane.
  Polynomial Column;
  /// If only some lanes are iterations, the columns of those. There is always
  /// one, and the idle lanes hold whatever the last of them does.
  std::optional<Range> Live = {};
  /// Where these fail, the slot repeats an earlier one.
  Constraints IsOwn = {};
};

/// The iterations that one run of a tile's body stands for.
struct Placement {
  /// Row by row.
  llvm::SmallVector<Slot, 0> Slots;
  unsigned Rows;
  /// No slot has a row or a column outside these.
  Range AllRows, AllColumns;
  /// Whether the rows are sure to be consecutive, and all lanes live.
  bool IsFull = false;

  unsigned vectors() const { return Slots.size() / Rows; }
};

/// Lockstep.cpp: the body of \p T, once for all the slots of \p At.
Block runInStep(const Tile &T, const Placement &At);

/// Edges.cpp: the whole of \p T, whose outermost loop ends \p To.
std::optional<Block> coverTile(const Tile &T, PathRef To);

/// FullTiles.cpp: \p Tiles, whose body is what `coverTile` gave, with the edges
/// in loops of their own.
Block separateFullTiles(Kernel &K, Namer &Names, const For &Tiles);

} // namespace nestfold::schedule

#endif
