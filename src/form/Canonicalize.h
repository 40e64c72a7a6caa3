#ifndef NESTFOLD_FORM_CANONICALIZE_H
#define NESTFOLD_FORM_CANONICALIZE_H

#include "form/Workspace.h"

#include "llvm/Support/Error.h"

namespace nestfold {

/// Gives every loop a preheader, one backedge, dedicated exits and LCSSA form,
/// where such a form exists. With \p KeepBackedges, no backedge is split or
/// merged with another. It adds only empty blocks and phis, and emits no
/// remark.
void canonicalizeLoops(Workspace &W, bool KeepBackedges);

/// Emits a remark for each loop that cannot have the form.
void reportLoopsWithoutForm(Workspace &W);

/// Names the first loop that could have the form and lacks it.
llvm::Error verifyForm(const Facts &Known);

} // namespace nestfold

#endif
