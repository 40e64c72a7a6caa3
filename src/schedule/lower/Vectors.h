#ifndef NESTFOLD_SCHEDULE_LOWER_VECTORS_H
#define NESTFOLD_SCHEDULE_LOWER_VECTORS_H

#include "schedule/ir/Operations.h"
#include "schedule/lower/Tile.h"

namespace nestfold::schedule {

/// Writes the expressions and the stores of a tile's slots. With one lane, a
/// register is a scalar.
class Vectors {
public:
  Vectors(const Tile &T, const Placement &At);

  /// What the loops inside the tile stand for in the code being written.
  llvm::SmallDenseMap<const Symbol *, Polynomial, 4> Loops;
  /// The loop that is unrolled, if one is, and which copy is being written.
  const Symbol *Unrolled = nullptr;
  unsigned Copy = 0;
  /// The arrays that even an unrolled loop reads one element at a time.
  llvm::SmallPtrSet<const Array *, 2> Gathered;

  /// \p P in the row of \p In, at \p Column.
  Polynomial at(const Polynomial &P, const Slot &In, const Polynomial &Column);
  /// The register that holds \p Scalar, a private one, for \p In.
  const Array &registerOf(const Array &Scalar, const Slot &In);

  /// The lanes of a slot that want a statement. If `Fills`, one is sure to, and
  /// the others compute on its values.
  struct Wanted {
    const Expr *Mask = nullptr;
    bool Fills = false;
    /// Whether every other slot wants it too, in all its lanes.
    bool AllRows = false;
    /// Whether a quiet NaN will do for the others, in the place of those
    /// values.
    bool FillsWithNaN = false;
  };
  /// Forgets the values so far, before a statement or another branch of one.
  void forget() { Values.clear(); }
  /// A vector if \p E differs between lanes.
  const Expr &valueOf(const Expr &E, const Slot &In, Wanted Some);
  const Expr &lanesOf(const Expr &E, const Slot &In, Wanted Some);
  /// Whether \p Where holds: one flag, or a mask.
  const Expr &holds(const Condition &Where, const Slot &In);

  void store(const Access &To, const Expr &Value, const Slot &In, Wanted Some,
             llvm::SmallVectorImpl<Store> &Into);
  /// Stores all slots at once, if \p To is contiguous along the rows.
  bool storeTransposed(const Access &To, const Expr &Value,
                       llvm::SmallVectorImpl<Store> &Into);

  /// How many consecutive elements each lane moves for a transpose; 1 unless
  /// \p A is scattered over the lanes, and contiguous along \p Variable.
  unsigned transposeDepth(const Access &A, const Symbol &Variable) const;
  /// Whether the lanes of \p A take every other element of two vectors.
  bool alternates(const Access &A) const;
  /// Whether \p A moves under a mask.
  bool canMask(const Access &A) const;

  /// Null stands for true.
  const Expr *both(const Expr *A, const Expr *B);
  const Expr &splat(const Expr &Scalar);
  const Expr &any(const Expr &Mask);
  /// The lanes that are iterations; null if all are.
  const Expr *liveLanes(const Slot &In);

private:
  Access at(const Access &A, const Slot &In, const Polynomial &Column,
            unsigned Count = 1);
  int placeOf(int Lane) const;
  const Expr &places(llvm::Type *Ty);
  Polynomial columnOf(const Slot &In, unsigned Lane);
  const Expr &laneNumbers(const Slot &In, llvm::Type *Ty);
  const Expr &compare(llvm::CmpInst::Predicate How, const Expr &A,
                      const Expr &B);
  const Expr &shuffle(llvm::ArrayRef<const Expr *> From,
                      llvm::ArrayRef<int> Lanes);
  const Expr &reversed(const Expr &Vector);
  const Expr &concat(llvm::ArrayRef<const Expr *> Parts);
  void transposeSquares(llvm::SmallVectorImpl<const Expr *> &Registers);
  const Expr &loadTransposed(const Access &From, const Slot &In,
                             const Symbol &Along, unsigned Depth,
                             unsigned Place);
  const Expr &load(const Access &From, const Slot &In, const Expr *Mask);
  const Expr &compute(const Expr &E, const Slot &In, Wanted Some);

  const Tile &T;
  Kernel &K;
  const Placement &At;
  /// Whether the even lanes have the first half of the columns, and the odd
  /// lanes the second. Where all accesses alternate, they then need no shuffle.
  bool Interleaves = false;
  llvm::DenseMap<std::pair<const Array *, unsigned>, const Array *> Registers;
  llvm::DenseMap<std::pair<const Expr *, unsigned>, const Expr *> Values;
};

} // namespace nestfold::schedule

#endif
