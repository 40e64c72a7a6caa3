#ifndef NESTFOLD_LOADPRE_VECTORIZABLE_H
#define NESTFOLD_LOADPRE_VECTORIZABLE_H

#include "loadpre/Windows.h"

namespace nestfold {

/// False only if the loop is one that LLVM's vectorisers cannot take, so that
/// nothing is lost by rewriting it before they run.
bool mayBeVectorized(const BodyGraph &Graph, const Accesses &Memory,
                     llvm::ArrayRef<Window> Windows);

} // namespace nestfold

#endif
