#ifndef NESTFOLD_SCHEDULE_EXTRACT_ROWS_H
#define NESTFOLD_SCHEDULE_EXTRACT_ROWS_H

#include "schedule/extract/Arrays.h"

namespace nestfold::extract {

/// Plans the checks that no written row of a table overlaps anything else, and
/// that no written array overlaps a row.
std::optional<Refusal> separateRows(Draft &M, const Accesses &Memory,
                                    const Control &Flow,
                                    const ArrayMap &Arrays);

/// Addresses wrap, while the guard and the dependences compute in 64 bits.
void assumeInReach(const Draft &M, const Polynomial &Bytes, Assumptions &Into);

} // namespace nestfold::extract

#endif
