#ifndef NESTFOLD_SCHEDULE_EMIT_ROWGUARD_H
#define NESTFOLD_SCHEDULE_EMIT_ROWGUARD_H

#include "form/Expander.h"
#include "schedule/emit/CodeBuilder.h"
#include "schedule/emit/Outliner.h"
#include "schedule/extract/Draft.h"

namespace nestfold::schedule {

/// Writes the checks of \p M on tables of rows, which go to \p Away if they
/// fail.
///
/// Rows in no order are hashed in the pool, or else compared in pairs, as long
/// as that is little beside the \p Volume of the nest's own iterations.
void emitRowGuard(CodeBuilder &B, Expander &Expand, const Outliner &Out,
                  const extract::Draft &M, const Polynomial &Volume,
                  llvm::BasicBlock &Away);
/// The same for some pairs alone.
void emitRowGuard(
    CodeBuilder &B, Expander &Expand, const Outliner &Out,
    llvm::ArrayRef<std::pair<extract::RowRanges, extract::RowRanges>> Disjoint,
    const Polynomial &Volume, llvm::BasicBlock &Away);

} // namespace nestfold::schedule

#endif
