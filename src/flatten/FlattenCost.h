#ifndef NESTFOLD_FLATTEN_FLATTENCOST_H
#define NESTFOLD_FLATTEN_FLATTENCOST_H

#include "flatten/FlattenPlan.h"

namespace nestfold {

/// Why a legal plan would make the code slower, or larger for no gain.
std::optional<Refusal> whyNotWorthFlattening(const Band &Loops,
                                             const FlattenPlan &Plan,
                                             const GuardPlan &Guard,
                                             const Accesses &Memory);

} // namespace nestfold

#endif
