#ifndef NESTFOLD_FORM_GUARD_H
#define NESTFOLD_FORM_GUARD_H

#include "analysis/GuardPlan.h"
#include "form/Expander.h"
#include "form/GuardCounts.h"

namespace nestfold {

/// Emits \p Plan at the builder's insertion point. \p LeaveUnless gets the
/// outcome of each stage, and moves the builder to where it holds.
void emitGuard(
    const GuardPlan &Plan, Expander &Expand, llvm::IRBuilderBase &B,
    FormUpdater &Form, GuardCounts *Counts,
    llvm::function_ref<void(llvm::Value &Holds, bool OftenFails)> LeaveUnless);

/// Makes \p Nest run only where \p Plan passes, and a copy of it otherwise. If
/// nothing needs checking, there is no copy. Afterwards the assumptions hold in
/// the preheader of \p Nest, and the expander knows every reload that they
/// cover. The copy is marked as done for \p Pass, and given in \p Copy.
Expander guardNest(llvm::Loop &Nest, const GuardPlan &Plan, Workspace &W,
                   llvm::StringRef Pass, llvm::Loop **Copy = nullptr);

} // namespace nestfold

#endif
