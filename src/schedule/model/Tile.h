#ifndef NESTFOLD_SCHEDULE_MODEL_TILE_H
#define NESTFOLD_SCHEDULE_MODEL_TILE_H

#include "schedule/model/Motion.h"

namespace nestfold {

/// How many iterations run side by side.
struct Shape {
  unsigned Rows = 1;
  unsigned Vectors = 1;
  unsigned Lanes = 1;
  /// Whether some lanes may lie outside the loop.
  bool Masked = false;
  /// Whether the rows are sure to be consecutive, so that an operand can be
  /// loaded along them and transposed.
  bool Transposes = false;

  unsigned width() const { return Vectors * Lanes; }
};

/// Whether a value differs between the rows, and between the lanes, of a tile.
struct Spread {
  bool ByRow = false;
  bool ByLane = false;

  bool operator==(const Spread &) const = default;
  Spread operator|(Spread Other) const {
    return {ByRow || Other.ByRow, ByLane || Other.ByLane};
  }
  unsigned registersIn(const Shape &In) const {
    return (ByRow ? In.Rows : 1) * (ByLane ? In.Vectors : 1);
  }
};

/// Runs a block of independent iterations of one or two loops in step, each in
/// a lane of a vector register.
///
///   for each block of j:  pack b[*][block]
///     for i by Rows:  for j by Vectors * Lanes:
///       t = 0;  for k: t += a[i][k] * b[k][j];  c[i][j] = t
///
/// The loop over rows, if there are several, is right around that over lanes.
struct Tile {
  /// Half of a small second-level cache.
  static constexpr int64_t BlockBytes = 256 * 1024;
  /// Keeps the other operands from being fetched anew for every tile.
  static constexpr int64_t MinTilesPerBlock = 4;
  /// Past this many, single elements are better moved by a loop.
  static constexpr unsigned MaxScattered = 32;

  unsigned LaneDepth;
  Shape Wide = {};
  /// Whether edges are masked vectors, and not scalars.
  bool Masks = false;

  /// Whether it loses where the rows of its lanes share a set of the cache.
  bool NeedsSpreadRows = false;

  /// If set, the lanes are cut into blocks, outside the loop at this depth.
  std::optional<unsigned> BlockDepth = {};
  /// All the lanes that the loops from there on visit.
  Level Span = {};
  /// How much of what a block reuses belongs to one lane.
  Polynomial ColumnBytes = {};
  /// Where a block's operands are packed, if any are.
  const Array *Panels = nullptr;
  /// Private scalars that differ in fewer ways than they might.
  llvm::SmallDenseMap<const Array *, Spread> Scalars =
      llvm::SmallDenseMap<const Array *, Spread>();

  bool hasRows() const { return Wide.Rows > 1; }
  /// The outermost loop that runs in step.
  unsigned depth() const { return LaneDepth - hasRows(); }
};

/// Null if \p S is in none.
const Tile *tileOf(const Statement &S);

/// Fills `T.Scalars` from the statements of the tile.
void findUniformScalars(const Model &M, Tile &T, Code Body);

Spread spreadOf(const Model &M, const Tile &T, const Polynomial &P);
Spread spreadOf(const Model &M, const Tile &T, const Reference &Ref);
/// For each node of \p S.
llvm::SmallVector<Spread> spreadsOf(const Model &M, const Tile &T,
                                    const Statement &S);

/// How a tile tests the conditions of a statement: by branches as long as all
/// lanes agree, and from then on by masks.
struct Testing {
  Testing(const Model &M, const Tile &T, const Statement &S);

  bool masks() const { return MasksWhere || !Masks.empty(); }

  bool MasksWhere;
  llvm::ArrayRef<Predicate> Branches, Masks;
  /// Whether it also branches on any lane passing: it loads what no mask
  /// covers, computes what no mask tames, or is too slow to run in vain.
  bool NeedsLane;
  /// Whether each row needs a branch of its own.
  bool ByRow;
};

/// Whether \p N is a division, or as slow.
bool isDivision(const Node &N);
/// Whether \p N can raise a floating-point exception.
bool mayRaise(const Node &N);

/// One side of a select among the nodes of a statement.
struct SelectArm {
  unsigned Select;
  bool IfTrue;
  bool operator==(const SelectArm &) const = default;
};
/// For each node of \p S, the nearest arm that alone needs it, if one does.
llvm::SmallVector<std::optional<SelectArm>> armsOf(const Statement &S);

bool isLaneType(llvm::Type *Ty);
/// Some vector units, such as that of 32-bit Arm, flush subnormals to zero.
bool isInexactInVectors(const Model &M, const Node &N);
/// Whether \p N can be computed in all lanes at once, wanted or not.
bool hasVectorForm(const Model &M, const Node &N);
/// Whether the target loads and stores \p Ref under a mask.
bool canMask(const Model &M, const Reference &Ref, unsigned Lanes);

/// Whether that costs no more than it does without one.
bool masksAreFree(const Model &M, const Reference &Ref, unsigned Lanes);

/// How many consecutive elements of \p Ref each lane loads for a transpose.
unsigned transposeDepth(const Model &M, const Reference &Ref, unsigned Lanes);
/// Whether \p Ref is scattered over the lanes but contiguous in the loop at
/// \p Depth, so that a transpose in registers can move it.
bool isTransposable(const Model &M, const Tile &T, const Statement &S,
                    const Reference &Ref, unsigned Depth);

/// Whether \p S runs as vectors. If not, it loops over the tile's iterations.
bool runsInStep(const Model &M, const Tile &T, const Shape &In,
                const Statement &S);

/// The most bytes of stack that the lanes of a tile may pass through.
int64_t stackLimit(const Facts &Known);
bool fitsOnStack(const Model &M, const Tile &T, Code Body);

} // namespace nestfold

#endif
