#ifndef NESTFOLD_SCHEDULE_EXTRACT_SCREEN_H
#define NESTFOLD_SCHEDULE_EXTRACT_SCREEN_H

#include "analysis/Facts.h"
#include "report/Refusal.h"

#include "llvm/ADT/ArrayRef.h"

namespace llvm {
class BasicBlock;
class Loop;
} // namespace llvm

namespace nestfold::extract {

/// What rules code out at a glance.
std::optional<Refusal> screen(llvm::ArrayRef<llvm::BasicBlock *> Blocks,
                              const Facts &Known);

/// Whether the innermost loop \p L has work that a call, a recurrence or a
/// dependence keeps out of vectors, or is a search.
bool mayGainAlone(const llvm::Loop &L);

/// Whether a counter of \p Nest starts where that of an earlier loop, which
/// took longer steps, left off.
bool isRemainder(const llvm::Loop &Nest, const Facts &Known);

} // namespace nestfold::extract

#endif
