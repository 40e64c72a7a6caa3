#ifndef NESTFOLD_SCHEDULE_CODEGEN_ROWGUARD_H
#define NESTFOLD_SCHEDULE_CODEGEN_ROWGUARD_H

#include "form/Expander.h"
#include "schedule/codegen/CodeBuilder.h"
#include "schedule/model/Model.h"

namespace nestfold {

/// Whether no row of \p First overlaps one of \p Second. In one table, a row is
/// not compared with itself: the dependences speak for that.
llvm::Value *emitRowsAreDisjoint(CodeBuilder &B, Expander &Expand,
                                 const RowRanges &First,
                                 const RowRanges &Second);

/// Whether all pairs of `M.RowsAndFields` are apart. It reads no entry past the
/// first row that is not.
llvm::Value *emitRowsMissFields(CodeBuilder &B, Expander &Expand,
                                const Model &M);

/// How many rows \p Rows has, at most.
Polynomial countOf(Model &M, const RowRanges &Rows);

} // namespace nestfold

#endif
