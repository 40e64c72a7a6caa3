#ifndef NESTFOLD_FORM_ENCLOSURE_H
#define NESTFOLD_FORM_ENCLOSURE_H

#include "llvm/ADT/SmallVector.h"
#include "llvm/ADT/StringRef.h"

namespace llvm {
class Function;
} // namespace llvm

/// Front ends make functions out of code that was written inside another
/// function. These queries find the way back.
namespace nestfold {

/// If \p F is an OpenMP region or a block, returns the functions that start it.
/// That is the function in which it was written, until that one is inlined.
llvm::SmallVector<const llvm::Function *, 2>
parentsOfRegion(const llvm::Function &F);

/// Whether \p Symbol names a lambda's body or a member of a local class.
bool isLocalEntity(llvm::StringRef Symbol);

/// Whether the local entity \p Inner was written, at any depth, inside the
/// function \p Outer. Both are symbols of the Itanium ABI, or \p Outer is C's.
bool isLocalTo(llvm::StringRef Inner, llvm::StringRef Outer);

} // namespace nestfold

#endif
