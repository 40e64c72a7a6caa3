#ifndef NESTFOLD_SCHEDULE_EMIT_FUSION_H
#define NESTFOLD_SCHEDULE_EMIT_FUSION_H

#include "llvm/IR/Function.h"

/// A version for a wider processor must round as the baseline does.
namespace nestfold::schedule {

/// Makes each product of \p F round, as on a processor that cannot fuse.
void forbidFusion(llvm::Function &F);

/// Under `-ffp-contract=fast`, the back end fuses whatever the IR says. This
/// stops it, where fusion is forbidden. It would stop the vectoriser too, so it
/// comes last. Returns whether \p F has changed.
bool fenceProducts(llvm::Function &F);

} // namespace nestfold::schedule

#endif
