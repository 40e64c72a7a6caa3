#ifndef NESTFOLD_ANALYSIS_TARGET_H
#define NESTFOLD_ANALYSIS_TARGET_H

#include "analysis/Facts.h"

namespace llvm {
class SCEV;
class Type;
} // namespace llvm

/// What a function's target can do safely. "Inline" means without a call to the
/// compiler's run-time library, which a freestanding program may lack.
namespace nestfold {

/// Whether integers as wide as a pointer are multiplied inline.
bool hasMultiplier(const llvm::Function &F);
/// A \p Checked product also says whether it overflowed.
bool multipliesInline(const llvm::Function &F, unsigned Bits, bool Checked);
bool dividesInline(const llvm::Function &F, unsigned Bits, bool ByConstant);
/// Whether all the products and quotients in \p S are inline.
bool expandsInline(const llvm::Function &F, const llvm::SCEV &S);

/// Whether a value of type \p Ty is the same in a register as in memory. x87
/// quiets signalling NaNs and keeps excess precision, and many targets carry
/// `half` and `bfloat` through `float`.
bool keepsBitsInRegisters(const llvm::Type &Ty, const Facts &Known);

} // namespace nestfold

#endif
