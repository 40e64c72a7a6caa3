#ifndef NESTFOLD_SCHEDULE_CODEGEN_LANES_H
#define NESTFOLD_SCHEDULE_CODEGEN_LANES_H

#include "schedule/codegen/Placement.h"

namespace nestfold {

/// One register of a tile.
struct Slot {
  unsigned Row;
  unsigned Vector;

  /// The slot that holds a value for all those with which it is the same.
  Slot within(Spread Over) const {
    return {Over.ByRow ? Row : 0, Over.ByLane ? Vector : 0};
  }
};

/// Moves the lanes of a tile's registers from and to memory. With one lane, a
/// register is a scalar.
class Lanes {
public:
  Lanes(Emitter &E, const Tile &T, const Shape &In, const Placement &At);

  llvm::Type *typeOf(llvm::Type *Element) const;
  llvm::Value *splat(llvm::Value *Scalar);
  /// Makes polynomials stand for one lane of \p Of.
  void moveTo(Slot Of, unsigned Lane = 0);

  /// The lanes that are iterations of the loop: of that row, or else of any.
  /// Null if all are.
  llvm::Value *mask(Slot Of, bool ByRow) const {
    return Masks[(ByRow ? Of.Row : In.Rows) * In.Vectors + Of.Vector];
  }

  /// The first lane of the row that is an iteration, counted from the column.
  llvm::Value *liveLane(Slot Of) const;
  /// What \p Ref is in that lane, in all lanes.
  llvm::Value *loadLive(const Reference &Ref, Slot Of);

  /// \p Mask may be null. The lanes outside it get \p Idle, or else zeros.
  llvm::Value *load(const Reference &Ref, Slot Of, llvm::Value *Mask,
                    llvm::Value *Idle);
  void store(const Reference &Ref, Slot Of, llvm::Value *Mask, llvm::Value *V);

  /// Loads `transposeDepth` consecutive elements for each lane, and returns the
  /// first of each, the second of each, and so on.
  llvm::SmallVector<llvm::Value *> loadTransposed(const Reference &Ref,
                                                  Slot Of);

  /// The reverse.
  void storeTransposed(const Reference &Ref, Slot Of,
                       llvm::SmallVector<llvm::Value *> Registers);

private:
  void transposeSquares(llvm::SmallVector<llvm::Value *> &Registers);
  llvm::Value *startOf(const Reference &Ref, Slot Of, Motion How);

  Emitter &E;
  CodeBuilder &B;
  const Tile &T;
  const Shape &In;
  const Placement &At;
  /// By slot, and then one row for any.
  llvm::SmallVector<llvm::Value *> Masks;
};

} // namespace nestfold

#endif
