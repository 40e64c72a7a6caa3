#ifndef NESTFOLD_SCHEDULE_SEARCH_ISOLATE_H
#define NESTFOLD_SCHEDULE_SEARCH_ISOLATE_H

#include "schedule/search/Strategy.h"

#include "llvm/ADT/BitVector.h"

namespace nestfold::schedule {

/// Statements that a strategy takes out of a loop, by their numbers in it.
using Group = llvm::BitVector;

/// The groups around the hot loop that are worth taking out of \p Outer. All
/// their statements are inside \p Inner.
llvm::SmallVector<Group> groupsOf(const Site &At, const For &Outer,
                                  const For &Inner);

/// The statements of \p Outer that are inside \p Inner.
Group allInside(const Plan &P, Variable Outer, Variable Inner);

/// Leaves only \p Taken in the loops from \p Outer down to \p Inner, so that
/// they can be permuted. What those statements need runs before them, and the
/// rest after. Scalars that are in the way are expanded. Returns what the
/// remark should say first.
std::string isolate(Plan &P, Variable Outer, Variable Inner,
                    const Group &Taken);

/// Where the strips of \p Loop should start: at its first iteration, if that is
/// the same throughout \p Outer.
Polynomial originOf(const Plan &P, Variable Loop, Variable Outer);

} // namespace nestfold::schedule

#endif
