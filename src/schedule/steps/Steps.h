#ifndef NESTFOLD_SCHEDULE_STEPS_STEPS_H
#define NESTFOLD_SCHEDULE_STEPS_STEPS_H

#include "schedule/steps/Plan.h"

/// The steps from which every plan is made. Each has a file of its name.
namespace nestfold::schedule {

/// \name Steps that keep the order
/// @{

/// Counts \p Loop from \p Offset further on: a shift, or a skew if that
/// mentions the loops around it.
///
///   for j = 0 .. n: A[j]    =>    for j = i .. n + i: A[j - i]
void reindex(Plan &P, Variable Loop, const Polynomial &Offset);

/// Cuts \p Loop at every \p Size values from \p Origin. Returns the new loop,
/// which goes over the strips.
///
///   for j = 0 .. n    =>    for s = 0 .. floor(n, 4):
///                             for j = 4*s .. min(4*s + 3, n)
Variable stripMine(Plan &P, Variable Loop, int64_t Size,
                   const Polynomial &Origin);

/// The loops that `splitRange` leaves. Those that would never run are null.
struct Pieces {
  Variable Before = nullptr, Middle = nullptr, After = nullptr;
};

/// Runs the iterations of \p Loop before \p Middle, within it and after it in
/// loops of their own, and simplifies each. The middle keeps its variables.
Pieces splitRange(Plan &P, Variable Loop, const Range &Middle);

/// Puts node number \p Child of \p Parent, or of the root if that is null, in a
/// loop that runs once, at \p Index. It can then be fused with its neighbours.
Variable embed(Plan &P, Variable Parent, unsigned Child,
               const Polynomial &Index, const Symbol &Like);

/// @}
/// \name Steps that change the order
/// @{

/// Puts loops that hold nothing but each other in the order \p Order.
/// Conditions between them go into their bounds, or inside them.
void permute(Plan &P, llvm::ArrayRef<Variable> Order);

/// Gives each group of the statements in \p Loop a copy of it. \p Groups
/// numbers them in the order of the text, and the groups run from the lowest.
/// The group \p Named keeps its variables. No scalar of the loop's own may be
/// shared. Returns the copy of each group, or null where there is none.
llvm::SmallVector<Variable> distribute(Plan &P, Variable Loop,
                                       llvm::ArrayRef<unsigned> Groups,
                                       unsigned Named);

/// Makes one loop, with the first's variable, of \p Loops, which stand in a
/// row.
void fuse(Plan &P, llvm::ArrayRef<Variable> Loops);

/// Says how the iterations of \p Loop run. A loop that runs in step must never
/// take more than \p Width trips.
void setKind(Plan &P, Variable Loop, LoopKind Kind, unsigned Width = 1,
             unsigned Lanes = 1);

/// Shares the iterations of \p Loop among threads, where `Surplus >= 0`. Each
/// takes \p Runs runs of them, from both ends by turns. Each has its own copy
/// of the buffers that the loop declares.
void parallelize(Plan &P, Variable Loop, unsigned Runs,
                 const Polynomial &Surplus);

/// @}
/// \name Steps that change what is computed where
/// @{

/// Computes part of a statement of \p Loop just before it, into a scalar. \p
/// Part is the number of the statement, and that of one of its `expressions`.
///
///   s = s + x/y    =>    alloc t; t = x/y; s = s + t
void bind(Plan &P, Variable Loop, unsigned Statement, unsigned Part);

/// Exchanges node number \p Child of \p Loop and the next, which are the two
/// arms of one condition on data.
void swapArms(Plan &P, Variable Loop, unsigned Child);

/// Runs \p Loop, which only selects new values for scalars, just if one of its
/// iterations would change them as they stand at its start. That test has no
/// recurrence, and so runs in vectors.
///
///   for j: m = x[j] > m ? x[j] : m    =>    for j: f |= x[j] > m
///                                           if f: for j: m = ...
void skipIdle(Plan &P, Variable Loop);

/// @}
/// \name Steps that change where values are kept
/// @{

/// Moves the declaration of \p Local out of \p Loop, as a buffer with a cell
/// for each iteration that had its own.
///
///   for j: alloc t; t = ...    =>    alloc t[n]; for j: t[j] = ...
void expand(Plan &P, Variable Loop, const Array &Local);

/// An access within a loop: the number of its statement there, and its own
/// number in `Statement::accesses`.
struct AccessNumber {
  unsigned Statement;
  unsigned Access;
};

/// Copies what \p Read reads in \p Loop to a buffer, before the loop. The
/// buffer is laid out by the loops \p Layout, of which the last is contiguous.
/// Returns the loops of the copy, in that order.
///
///   for i: for j: for k: B[k][j]    =>    for k: for j: b[k][j] = B[k][j]
///                                         for i: for j: for k: b[k][j]
llvm::SmallVector<Variable> pack(Plan &P, Variable Loop, AccessNumber Read,
                                 llvm::ArrayRef<Variable> Layout);

/// Keeps the cells that \p Cell visits in \p Loop in a buffer while that runs,
/// row by row, and copies them back if it writes. Every access that may meet
/// those cells must stay within them.
void stage(Plan &P, Variable Loop, AccessNumber Cell);

/// Keeps \p Cell, which does not move in \p Loop, in a scalar while that runs.
///
///   for k: C[i] += ...    =>    t = C[i]; for k: t += ...; C[i] = t
void hold(Plan &P, Variable Loop, AccessNumber Cell);

/// Serves \p Read from a transposed copy of its array, which is filled before
/// \p Loop, and which each store to the array updates too.
void mirror(Plan &P, Variable Loop, AccessNumber Read);

/// Gives each iteration of the only loop in \p Strips a copy of \p Work, side
/// by side in a buffer. No iteration may read what another wrote there, and all
/// must touch the same cells. The array ends as the last one left it.
void privatize(Plan &P, Variable Strips, const Array &Work);

/// @}

} // namespace nestfold::schedule

#endif
