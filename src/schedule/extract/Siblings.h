#ifndef NESTFOLD_SCHEDULE_EXTRACT_SIBLINGS_H
#define NESTFOLD_SCHEDULE_EXTRACT_SIBLINGS_H

#include "analysis/Facts.h"
#include "analysis/Scope.h"

#include <optional>

namespace nestfold::extract {

/// The code from the nest \p First to the end of its later sibling \p Last, if
/// values leave it only through the phis of the exit of \p Last. Branches may
/// leave it before; the model has to rule those out.
std::optional<Scope> scopeOfSiblings(llvm::Loop &First, llvm::Loop &Last,
                                     const Facts &Known);

} // namespace nestfold::extract

#endif
