#ifndef NESTFOLD_ANALYSIS_ELIGIBILITY_H
#define NESTFOLD_ANALYSIS_ELIGIBILITY_H

#include "analysis/Facts.h"
#include "report/Refusal.h"

namespace nestfold {

/// Whether compilers call \p Name for a copy or a fill.
bool isMemoryRoutine(llvm::StringRef Name);

/// Why no loop of \p F may be restructured. These hazards lie as much in what
/// LLVM's later passes make of a new loop as in the loop itself, so no single
/// rewrite can avoid them.
std::optional<Refusal> whyIneligible(const llvm::Function &F);

} // namespace nestfold

#endif
