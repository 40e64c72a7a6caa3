#ifndef NESTFOLD_SCHEDULE_EXTRACT_STATEMENTS_H
#define NESTFOLD_SCHEDULE_EXTRACT_STATEMENTS_H

#include "schedule/extract/Arrays.h"

namespace nestfold::extract {

/// Fills `M.Statements` and `M.Results`, in terms of the loops' counters.
///
/// Each store becomes a statement with all the computation that feeds it, so
/// that what was hoisted sinks back in. A value gets a scalar of its own only
/// if it must: a phi, a value that several statements share, or a load whose
/// memory changes before it is used.
std::optional<Refusal> findStatements(Draft &M, const Accesses &Memory,
                                      const Control &Flow,
                                      const ArrayMap &Arrays);

} // namespace nestfold::extract

#endif
