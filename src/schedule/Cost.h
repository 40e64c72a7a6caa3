#ifndef NESTFOLD_SCHEDULE_COST_H
#define NESTFOLD_SCHEDULE_COST_H

#include "schedule/model/Model.h"

namespace nestfold {

/// About how many cycles \p Body takes in one iteration of the \p Depth loops
/// around it, on a core that issues a few operations a cycle and data that is
/// not in its first-level cache. Only ratios of it mean anything.
double costOf(const Model &M, Code Body, unsigned Depth);

/// How often \p S runs in one iteration of the \p Depth outermost loops.
double weightOf(const Statement &S, unsigned Depth);

/// How many of the widest values of \p Body a vector register holds.
unsigned lanesFor(const Model &M, Code Body);

/// Whether LLVM's vectoriser is likely to take an innermost loop as it stands.
bool isVectorizable(const Model &M, Code Loop, unsigned Depth);

/// Whether LLVM's vectoriser must be kept from \p Loop. It would compute what
/// is conditional there in all lanes, which it would not have done to the
/// original.
bool wouldRaiseInVectors(const Model &M, Code Loop, unsigned Depth);

/// The cycles for which each iteration of an innermost loop waits for those
/// before it.
double latencyOf(const Model &M, Code Loop, unsigned Depth);

} // namespace nestfold

#endif
