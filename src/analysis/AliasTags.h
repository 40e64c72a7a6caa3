#ifndef NESTFOLD_ANALYSIS_ALIASTAGS_H
#define NESTFOLD_ANALYSIS_ALIASTAGS_H

#include "llvm/IR/Metadata.h"

namespace nestfold {

/// The alias tags of \p I that still hold when it meets the accesses of other
/// iterations or calls: the scopes whose start an intrinsic marks.
///
/// A type tag holds for one instant. A block from malloc can change its type,
/// and flang's tags for dummy arguments hold for one call, yet survive
/// inlining. The scopes of LLVM's loop versioning have no mark, and end with a
/// loop that may since have been unrolled or emptied into another.
llvm::AAMDNodes lastingAliasTags(const llvm::Instruction &I);

} // namespace nestfold

#endif
