#ifndef NESTFOLD_REROLL_EXITTARGET_H
#define NESTFOLD_REROLL_EXITTARGET_H

#include "reroll/Pattern.h"

namespace nestfold {

/// Where the copies of an early exit lead, and the values that they pass.
struct ExitTarget {
  /// The first block that all of them reach. Nothing on the way has an effect.
  llvm::BasicBlock *Join;
  /// For each phi there, its input from each copy.
  llvm::SmallVector<Lanes, 2> Values = {};
};

std::optional<ExitTarget> exitTargetOf(const Lanes &Exits, const Body &Code);

} // namespace nestfold

#endif
