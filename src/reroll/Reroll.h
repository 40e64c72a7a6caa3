#ifndef NESTFOLD_REROLL_REROLL_H
#define NESTFOLD_REROLL_REROLL_H

#include "form/Workspace.h"

namespace nestfold {

/// Turns each loop whose body is N copies of one computation into a loop of one
/// copy.
///
///   for (i = 0; i + 1 < n; i += 2) { a[i] = b[i] * k; a[i+1] = k * b[i+1]; }
///   for (; i < n; i++) a[i] = b[i] * k;
///       =>   for (i = 0; i < n; i++) a[i] = b[i] * k;
///
/// `Search` guesses which statements are copies of each other, and `Matcher`
/// proves it and gives a `Pattern`. Flat.h, Merge.h and Nested.h are the three
/// ways to put a pattern's loop in the place of the old code.
///
/// For size, it first compiles the function both ways, and changes nothing if
/// that would grow.
void rerollLoops(Workspace &W);
/// The same without that measurement.
void rerollByEstimate(Workspace &W);

bool hasRerolledLoop(const llvm::LoopInfo &LI);

} // namespace nestfold

#endif
