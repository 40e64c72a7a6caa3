#ifndef NESTFOLD_SCHEDULE_EXTRACT_INDICES_H
#define NESTFOLD_SCHEDULE_EXTRACT_INDICES_H

#include "schedule/extract/Arrays.h"

/// Reads whose subscripts come from tables, as in `a[up[r]][left[c]]`.
namespace nestfold::extract {

/// Whether the offset of \p A from its base has an entry of a table in it.
bool isIndexed(const Access &A);

/// Plans the check that \p Write misses \p Indexed, from the least and the
/// greatest entry of each table. Fails if that cannot be checked.
bool separateIndexed(Draft &M, const Accesses &Memory, const Control &Flow,
                     const Access &Write, const Access &Indexed);

/// Where a loop reads an array both at its counter and through a table, takes
/// the table to name neighbours: `left[c]` is `c - 1`, except near the ends.
void assumeNeighbours(Draft &M, const Accesses &Memory, const Control &Flow);

} // namespace nestfold::extract

#endif
