#ifndef NESTFOLD_SCHEDULE_EMIT_ROWGUARD_H
#define NESTFOLD_SCHEDULE_EMIT_ROWGUARD_H

#include "form/Expander.h"
#include "schedule/emit/CodeBuilder.h"
#include "schedule/extract/Draft.h"

namespace nestfold::schedule {

using extract::RowRanges;

/// Whether no row of \p First overlaps one of \p Second. In one table, a row is
/// not compared with itself: the dependences speak for that.
llvm::Value *emitRowsAreDisjoint(CodeBuilder &B, Expander &Expand,
                                 const RowRanges &First,
                                 const RowRanges &Second);

/// Whether all pairs of `M.RowsAndFields` are apart. It reads no entry past the
/// first row that is not.
llvm::Value *emitRowsMissFields(CodeBuilder &B, Expander &Expand,
                                const extract::Draft &M);

} // namespace nestfold::schedule

#endif
