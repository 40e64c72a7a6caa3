#ifndef NESTFOLD_FLATTEN_FLATTEN_H
#define NESTFOLD_FLATTEN_FLATTEN_H

#include "form/Workspace.h"

namespace nestfold {

/// Turns each nest that walks memory without gaps into one loop.
///
///   for i < n:                       if s == m:
///     for j < m:               =>      for t < n*m: a[t] += k
///       a[i*s + j] += k              else: the nest as it was
///
/// The body runs in the same order as before, so it may hold anything. The
/// conditions:
///  - every loop has one exit, and runs equally often each time;
///  - between the loops there are only counters, guards and reloads of fields
///    that do not change;
///  - whatever the body takes from the counters moves in even steps through
///    the whole nest, and other values are carried through it unchanged.
///
/// Two things do change their order: sums of row sums that may be regrouped,
/// and rows that are calls to memset or memcpy, which become one call.
void flattenNests(Workspace &W);

} // namespace nestfold

#endif
