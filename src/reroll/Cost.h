#ifndef NESTFOLD_REROLL_COST_H
#define NESTFOLD_REROLL_COST_H

#include "reroll/Merge.h"
#include "reroll/Nested.h"

namespace nestfold {

/// A rolled loop is faster only if the vectoriser takes it, so this predicts
/// whether it will. \p Found is flat.
std::optional<Refusal> whyNotFaster(const Pattern &Found, const Body &Code,
                                    Indices &Index, const Facts &Known);

/// Into how many vector copies the SLP vectoriser will pack the copies if they
/// stay as they are. Missing if it cannot.
std::optional<unsigned> packedCopies(const Pattern &Found, const Body &Code,
                                     Indices &Index, const Facts &Known);

/// About how many instructions fewer the function will have.
int sizeSaved(const FlatPlan &Plan, const Facts &Known);
int sizeSaved(const MergePlan &Plan, const Facts &Known);
int sizeSaved(const NestedPlan &Plan, Indices &Index, const Facts &Known);

} // namespace nestfold

#endif
