#ifndef NESTFOLD_SCHEDULE_SCHEDULEPLAN_H
#define NESTFOLD_SCHEDULE_SCHEDULEPLAN_H

#include "analysis/GuardPlan.h"
#include "form/Workspace.h"
#include "schedule/Search.h"

namespace nestfold {

/// What is to run in the place of a nest.
struct SchedulePlan {
  std::unique_ptr<Model> Of;
  std::deque<Tile> Tiles = {};
  /// The first whose gains hold and whose buffers can be had is run. The guard
  /// has checked the gains of the last.
  llvm::SmallVector<Version, 0> Versions = {};
  GuardPlan Guard = {};
  /// Buffers that never take more than this are on the stack.
  int64_t StackBytes = 0;
};

Result<std::unique_ptr<SchedulePlan>> planSchedule(const Accesses &Memory,
                                                   bool Force);

/// Puts the guard and the versions before the nest, which stays as it is for
/// when none of them can run. \p Scratch is the function's, or null as yet.
void applySchedule(const SchedulePlan &Plan, Workspace &W,
                   llvm::AllocaInst *&Scratch);

} // namespace nestfold

#endif
