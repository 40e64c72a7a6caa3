#ifndef NESTFOLD_REROLL_STRAIGHT_ROWS_H
#define NESTFOLD_REROLL_STRAIGHT_ROWS_H

#include "reroll/straight/RunSize.h"

namespace nestfold::straight {

/// Finds runs that differ only in length and have like code between them, as
/// the columns of a multi-word product do. Once each is a loop, those loops are
/// the copies of another run. So each is credited with what that run saves,
/// although a short one saves nothing alone.
void creditRows(llvm::MutableArrayRef<Candidate> Candidates,
                const Listing &Code);

} // namespace nestfold::straight

#endif
