#ifndef NESTFOLD_FORM_VERIFICATION_H
#define NESTFOLD_FORM_VERIFICATION_H

#include "analysis/Facts.h"

#include "llvm/Support/Error.h"

namespace llvm {
class MemorySSA;
} // namespace llvm

/// The checks behind -nestfold-verify. LLVM's own are mostly assertions, which
/// a packaged LLVM leaves out.
namespace nestfold {

/// Names the first loop that could have the canonical form and lacks it.
llvm::Error verifyLoopForms(const Facts &Known, bool KeepsBackedges);

/// Checks the IR, compares each analysis with a fresh computation, and checks
/// the form. \p Memory may be null.
llvm::Error verifyEverything(const Facts &Known, const llvm::MemorySSA *Memory,
                             bool KeepsBackedges);

} // namespace nestfold

#endif
