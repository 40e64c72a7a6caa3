#ifndef NESTFOLD_SCHEDULE_IR_SIMPLIFY_H
#define NESTFOLD_SCHEDULE_IR_SIMPLIFY_H

#include "schedule/ir/Kernel.h"

namespace nestfold::schedule {

/// Runs the same statements in the same order, with less control. Whatever
/// \p Known or the loops around decide is dropped: conditions, arms of minima,
/// and loops that never run. A condition that is a loop's whole body goes into
/// its bounds, or else outside it.
///
///   for j = 0 .. n: if i - j >= 0: S    =>    for j = 0 .. min(n, i): S
Block simplify(Kernel &K, BlockRef Nodes, const Constraints &Known);

/// \p P without the minima, maxima and choices that \p Known decides.
Polynomial simplify(SymbolTable &Symbols, const Polynomial &P,
                    const Constraints &Known);

/// Narrows \p Values of \p Variable to those for which `P >= 0`. Fails unless
/// \p P is linear in it, with a constant slope other than zero.
bool restrictRange(SymbolTable &Symbols, Range &Values, const Symbol &Variable,
                   const Polynomial &P);

} // namespace nestfold::schedule

#endif
