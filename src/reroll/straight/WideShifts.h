#ifndef NESTFOLD_REROLL_STRAIGHT_WIDESHIFTS_H
#define NESTFOLD_REROLL_STRAIGHT_WIDESHIFTS_H

#include "llvm/IR/PassManager.h"

namespace llvm {
class LoopInfo;
} // namespace llvm

/// A back end calls a routine to shift a double word by a variable amount, and
/// the program may lack it. Rolled loops do that with single words instead.
namespace nestfold::straight {

/// Whether \p U says how far a double word is shifted or rotated.
bool isWideShiftAmount(const llvm::Use &U);

/// Splits the wide shifts in rolled loops whose amounts depend on no data.
/// Returns whether there were any.
bool splitWideShifts(const llvm::LoopInfo &Loops);

/// Runs after inlining, which may bring such a shift into a rolled loop.
struct SplitShiftsPass : llvm::PassInfoMixin<SplitShiftsPass> {
  static constexpr llvm::StringLiteral Name = "nestfold-split-shifts";
  static llvm::StringRef name() { return Name; }
  static bool isRequired() { return true; }
  static llvm::PreservedAnalyses run(llvm::Function &F,
                                     llvm::FunctionAnalysisManager &Analyses);
};

} // namespace nestfold::straight

#endif
