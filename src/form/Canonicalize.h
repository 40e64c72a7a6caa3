#ifndef NESTFOLD_FORM_CANONICALIZE_H
#define NESTFOLD_FORM_CANONICALIZE_H

#include "form/Workspace.h"

#include "llvm/Support/Error.h"

namespace nestfold {

/// Gives every loop a preheader, one backedge, dedicated exits and LCSSA form,
/// where such a form exists. \p KeepBackedges leaves several backedges apart.
void canonicalizeLoops(Workspace &W, bool KeepBackedges);

/// Names the first loop that could have the form and lacks it.
llvm::Error verifyForm(const Facts &Known);

} // namespace nestfold

#endif
