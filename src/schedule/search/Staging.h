#ifndef NESTFOLD_SCHEDULE_SEARCH_STAGING_H
#define NESTFOLD_SCHEDULE_SEARCH_STAGING_H

#include "schedule/steps/Plan.h"

/// For a tile, at the loop `Lanes`, that goes down its columns again and again.
namespace nestfold::schedule {

/// Stages the last table that the tile updates more than once, and the columns
/// of tables that all tiles of \p Tiles read.
void stageColumns(Plan &P, Variable Tiles, Variable Lanes);

/// Gives each round of the tile its own scalars, which `overlapRounds` needs.
/// The lanes must not have their kind yet.
void expandRounds(Plan &P, Variable Lanes);

/// Where each round of the tile has two passes, runs the second together with
/// the first of the next round.
///
///   for k: for i: t += f(A[i], k)     =>    for k: for i: A[i] -= g(t[k])
///          for i: A[i] -= g(t)                            t[k + 1] += f(A[i])
void overlapRounds(Plan &P, Variable Lanes);

} // namespace nestfold::schedule

#endif
