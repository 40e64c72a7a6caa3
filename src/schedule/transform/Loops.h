#ifndef NESTFOLD_SCHEDULE_TRANSFORM_LOOPS_H
#define NESTFOLD_SCHEDULE_TRANSFORM_LOOPS_H

#include "schedule/model/Model.h"

/// The steps from which the transformations are made. Each gives new loops that
/// run every instance once; whether their order is legal is asked later.
namespace nestfold {

/// Loops, one inside the other.
struct LoopBand {
  llvm::SmallVector<Level, 0> Loops;
  /// Whether every iteration of an outer loop leads to one of the innermost.
  bool Exact = true;
};

/// Loops at the depths from \p From that visit the points where \p All hold,
/// and are otherwise like \p Like. This is Fourier-Motzkin elimination.
std::optional<LoopBand> scan(Model &M, Constraints All, unsigned From,
                             llvm::ArrayRef<const Level *> Like);

/// The loops of \p Path at the depths \p Order, in that order, from \p From.
std::optional<LoopBand> reorder(Model &M, llvm::ArrayRef<const Level *> Path,
                                unsigned From, llvm::ArrayRef<unsigned> Order);

/// \p P in the variables of those loops.
Polynomial reordered(Model &M, const Polynomial &P, unsigned From,
                     llvm::ArrayRef<unsigned> Order);

/// Puts \p Loops in the place of those from depth \p From whose variables
/// become \p OldVariables. The loops inside are copied.
///
/// A scalar that is private to some of the old loops must be so to all of them.
StatementList rebuild(Model &M, Code Group, unsigned From,
                      llvm::ArrayRef<const Level *> Loops,
                      llvm::ArrayRef<Polynomial> OldVariables);

/// \p Group in the loops that `reorder` gave for \p Order.
StatementList permute(Model &M, Code Group, unsigned From,
                      llvm::ArrayRef<unsigned> Order,
                      const LoopBand &Reordered);

/// \p Group in loops of its own from \p Depth on.
inline StatementList separate(Model &M, Code Group, unsigned Depth) {
  return rebuild(M, Group, Depth, {}, {});
}

/// A copy of \p Loop that runs as \p Piece, with private scalars of its own.
StatementList pieceOf(Model &M, Code Loop, Level Piece);

/// A loop over strips of \p Size iterations of \p L, to stand at \p Depth, and
/// \p L within one strip, to stand at \p InnerDepth.
std::pair<Level, Level> stripMine(Model &M, const Level &L, int64_t Size,
                                  unsigned Depth, unsigned InnerDepth);

/// Whether a scalar of \p Group is private to the loop at \p From, but not to
/// that at \p Last.
bool hasScalarBetween(Code Group, unsigned From, unsigned Last);

/// Whether every polynomial stayed within its budget.
bool isWellFormed(Code Body);

} // namespace nestfold

#endif
