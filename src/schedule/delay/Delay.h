#ifndef NESTFOLD_SCHEDULE_DELAY_DELAY_H
#define NESTFOLD_SCHEDULE_DELAY_DELAY_H

#include "schedule/Schedule.h"

namespace nestfold {

/// Puts off most of each step of an elimination, and applies many at once.
///
///   for k:                           for k:
///     pick a row p, or leave           pick a row p, or leave
///     exchange rows k and p     =>     exchange rows k and p, and their logs
///     for r > k: for c > k:            update only the next few columns,
///       a[r][c] -= m[r] * a[k][c]        and log each m[r]
///                                      every 32 steps, and on leaving:
///                                        apply the log to the other columns
///
/// No dependence allows this. It holds because a row that is exchanged takes
/// its pending updates with it. Each cell gets the same operations in the same
/// order. The rest of the loop may do anything, as long as it keeps to the
/// columns up to k.
std::function<void(Workspace &)> makeDelayer(ScheduleOptions Options);

} // namespace nestfold

#endif
