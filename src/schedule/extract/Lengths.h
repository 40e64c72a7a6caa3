#ifndef NESTFOLD_SCHEDULE_EXTRACT_LENGTHS_H
#define NESTFOLD_SCHEDULE_EXTRACT_LENGTHS_H

#include "schedule/extract/Draft.h"

namespace nestfold::extract {

/// If the nest knows the length of the vector or slice that \p Block reads at
/// \p Address, has the guard check that it lies inside. The guard may then read
/// there whether or not the nest gets so far.
bool assumeInsideVector(Draft &M, const Polynomial &Address,
                        const llvm::BasicBlock &Block);

} // namespace nestfold::extract

#endif
