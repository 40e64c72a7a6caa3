#ifndef NESTFOLD_FORM_TRACE_H
#define NESTFOLD_FORM_TRACE_H

#include "form/Workspace.h"

namespace llvm {
class IRBuilderBase;
} // namespace llvm

namespace nestfold {

/// Under -nestfold-trace, plants `__nestfold_trace(What)` at the end of
/// \p Block, so that a test can tell that a rewritten path ran.
void traceRewrite(Workspace &W, llvm::BasicBlock &Block, llvm::StringRef What);
/// The call alone, in a new function.
void emitTrace(llvm::IRBuilderBase &B, llvm::StringRef What);

} // namespace nestfold

#endif
