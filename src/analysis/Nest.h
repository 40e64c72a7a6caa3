#ifndef NESTFOLD_ANALYSIS_NEST_H
#define NESTFOLD_ANALYSIS_NEST_H

#include "analysis/Facts.h"

#include "llvm/ADT/SmallVector.h"

namespace llvm {
class Instruction;
class Loop;
} // namespace llvm

namespace nestfold {

/// The work that \p Outer does outside its subloops, in the order of its
/// blocks. The loops need no particular form.
///
///   for i < n:
///     row = a + i*m        counter arithmetic
///     if m > 0:            a guard
///       for j < m: s += row[j]
///     s = rotate(s)        work
///
/// Work is whatever has an effect, reads memory that may change, or computes
/// with or branches on anything but counters and invariants. Phis and casts
/// only pass a value on, and are not work.
llvm::SmallVector<llvm::Instruction *> workBetweenLoops(const llvm::Loop &Outer,
                                                        const Facts &Known);

/// Whether \p Outer holds just one loop, and does no work outside it.
bool nestsPerfectly(const llvm::Loop &Outer, const Facts &Known);

/// Whether \p L ends at its latch, unless a check fails that stops the program
/// or throws, as an assertion does.
bool endsAtLatchOrFails(const llvm::Loop &L);

/// What a branch on \p Condition may be taken to test. Where a frozen value is
/// poison it may go either way, as long as nothing else sees which.
llvm::Value &testBehind(llvm::Value &Condition);

} // namespace nestfold

#endif
