#ifndef NESTFOLD_SCHEDULE_IR_OPERATIONS_H
#define NESTFOLD_SCHEDULE_IR_OPERATIONS_H

#include "schedule/ir/Kernel.h"

/// What the accesses and operations of an expression do, as far as plans depend
/// on it.
namespace nestfold::schedule {

/// Where an access goes from one iteration of a loop to the next.
enum class Motion { Still, Forward, Backward, Scattered };
Motion motionOf(const Kernel &K, const Access &A, const Symbol &Variable);

/// Whether vectors of \p Ty are worth having.
bool isLaneType(const llvm::Type *Ty);

/// Whether targets have \p Which for vectors, with the same bits as for
/// scalars.
bool isLaneWise(llvm::Intrinsic::ID Which);

/// Whether \p E gives the same bits in a vector, and may be computed for lanes
/// that do not want it, floating-point flags aside.
bool hasVectorForm(const Expr &E);

/// Whether \p E can raise a floating-point exception.
bool mayRaise(const Expr &E);

/// Whether \p E is a division or a square root.
bool isDivision(const Expr &E);

/// The select in \p Root of which one arm alone needs a floating-point
/// division; otherwise null. Scalar code branches round such an arm.
const Expr *findGuardedDivision(const Expr &Root);

/// The element types of the values that \p Nodes compute, by their bits.
struct Widths {
  unsigned Widest = 8;
  /// Zero if there is no arithmetic in floating point.
  unsigned NarrowestFloat = 0;
  /// Whether a floating-point operation must keep its subnormals.
  bool NeedsSubnormals = false;
};
Widths widthsOf(BlockRef Nodes);

} // namespace nestfold::schedule

#endif
