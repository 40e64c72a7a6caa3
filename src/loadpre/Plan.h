#ifndef NESTFOLD_LOADPRE_PLAN_H
#define NESTFOLD_LOADPRE_PLAN_H

#include "analysis/GuardPlan.h"
#include "form/Workspace.h"
#include "loadpre/Placement.h"

#include "llvm/ADT/MapVector.h"

namespace nestfold {

/// All that is to be done to one loop.
struct LoadPrePlan {
  llvm::SmallVector<WindowPlan, 0> Windows;
  GuardPlan Guard;
};

/// Bytes at a fixed place that a store is compared with.
struct WatchedRange {
  Polynomial Begin;
  int64_t Size;
};

/// For each tested store, ranges that cover the cells that it might hit.
/// Neighbouring fields share one.
llvm::MapVector<llvm::StoreInst *, llvm::SmallVector<WatchedRange, 2>>
watchedRanges(llvm::ArrayRef<WindowPlan> Windows);

Result<LoadPrePlan> planLoadPre(llvm::ArrayRef<Window> Windows,
                                const BodyGraph &Graph, const Accesses &Memory,
                                bool Force, bool MaySplitBackedge);

void applyLoadPre(const LoadPrePlan &Plan, llvm::Loop &L, Counters &Values,
                  Workspace &W);

/// The name under which the pass marks and traces loops.
inline constexpr llvm::StringLiteral LoadPreMark = "load-pre";

} // namespace nestfold

#endif
