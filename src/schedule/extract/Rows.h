#ifndef NESTFOLD_SCHEDULE_EXTRACT_ROWS_H
#define NESTFOLD_SCHEDULE_EXTRACT_ROWS_H

#include "schedule/extract/Arrays.h"

namespace nestfold::extract {

/// Plans the checks that no written row of a table overlaps anything else, and
/// that no written array overlaps a row.
std::optional<Refusal> separateRows(Draft &M, const Accesses &Memory,
                                    const Control &Flow,
                                    const ArrayMap &Arrays);

/// Marks a function of our own, whose callers have made those checks.
inline constexpr llvm::StringLiteral DisjointRowsAttribute =
    "nestfold-disjoint-rows";

/// Whether a program would be undefined if \p Write changed what \p Field reads
/// and it went on to use that: it would read another type than it has stored,
/// or follow a pointer that it has made by floating-point arithmetic.
bool cannotRedirect(const Access &Write, const Access &Field,
                    llvm::AAResults &AA);

/// Addresses wrap, while the guard and the dependences compute in 64 bits.
void assumeInReach(const Draft &M, const Polynomial &Bytes, Assumptions &Into);

} // namespace nestfold::extract

#endif
