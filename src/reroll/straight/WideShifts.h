#ifndef NESTFOLD_REROLL_STRAIGHT_WIDESHIFTS_H
#define NESTFOLD_REROLL_STRAIGHT_WIDESHIFTS_H

namespace llvm {
class BasicBlock;
class Use;
} // namespace llvm

/// A back end calls a routine to shift a double word by a variable amount, and
/// the program may lack it. Rolled loops do that with single words instead.
namespace nestfold::straight {

/// Whether \p U says how far a double word is shifted or rotated.
bool isWideShiftAmount(const llvm::Use &U);

/// Splits the wide shifts in \p Block whose amounts depend on no data. Returns
/// whether there were any.
bool splitWideShifts(llvm::BasicBlock &Block);

} // namespace nestfold::straight

#endif
