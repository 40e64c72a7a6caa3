#ifndef NESTFOLD_SCHEDULE_SHIFTNEIGHBOURS_H
#define NESTFOLD_SCHEDULE_SHIFTNEIGHBOURS_H

#include "llvm/IR/PassManager.h"

namespace nestfold {

/// In the vector loops of a version, loads each element of a row once, and
/// shifts its neighbours out of registers. It follows LLVM's vectoriser and
/// unroller, and so serves their loops and those of tiles alike.
///
///   x = a[i - 1 ..], y = a[i ..]    =>    y = a[i ..]
///                                         x = the last of the old y, and then
///                                         y
struct ShiftNeighboursPass : llvm::PassInfoMixin<ShiftNeighboursPass> {
  static constexpr llvm::StringLiteral Name = "nestfold-shift-neighbours";
  static llvm::StringRef name() { return Name; }

  static llvm::PreservedAnalyses run(llvm::Function &F,
                                     llvm::FunctionAnalysisManager &Analyses);
};

} // namespace nestfold

#endif
