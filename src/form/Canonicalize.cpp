#include "form/Canonicalize.h"

namespace nestfold {

void canonicalizeLoops(Workspace &, bool) {}
llvm::Error verifyForm(const Facts &) { return llvm::Error::success(); }

} // namespace nestfold
