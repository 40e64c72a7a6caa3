#ifndef NESTFOLD_LOADPRE_VECTORIZABLE_H
#define NESTFOLD_LOADPRE_VECTORIZABLE_H

#include "loadpre/Windows.h"

namespace nestfold {

/// False only if the loop is one that LLVM's vectorisers cannot take, so that
/// nothing is lost by rewriting it before they run.
bool mayBeVectorized(const BodyGraph &Graph, const Accesses &Memory,
                     llvm::ArrayRef<Window> Windows);

/// Whether the vectoriser would load the cells between the floating-point
/// operands of \p L, and might raise exceptions by computing on them.
bool hasGapsBetweenOperands(const llvm::Loop &L, const Accesses &Memory);

} // namespace nestfold

#endif
