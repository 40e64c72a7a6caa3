#ifndef NESTFOLD_ANALYSIS_SPECULATION_H
#define NESTFOLD_ANALYSIS_SPECULATION_H

#include "analysis/Accesses.h"

namespace nestfold {

/// When a load inside a scope may also run before it.
struct EarlyLoad {
  /// Invariants that must be `>= 0` for the scope to reach the load in the
  /// first iteration of its loops.
  llvm::SmallVector<Polynomial, 2> Conditions;
  /// The fields that the way depends on. It holds no inequality.
  Assumptions Needs;
  /// A write on the way might change a field that the way depends on, so the
  /// guard must rule that out first.
  bool AfterWrite = false;
};

/// Missing if the scope might never touch what \p Load reads.
std::optional<EarlyLoad> planEarlyLoad(const Accesses &Memory,
                                       llvm::LoadInst &Load);

} // namespace nestfold

#endif
