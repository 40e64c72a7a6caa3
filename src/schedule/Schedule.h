#ifndef NESTFOLD_SCHEDULE_SCHEDULE_H
#define NESTFOLD_SCHEDULE_SCHEDULE_H

#include "form/Workspace.h"

namespace nestfold {

struct ScheduleOptions {
  /// The kilobytes of code that a function may gain, beyond its own size.
  std::optional<unsigned> Growth = {};
  /// Add versions for wider vectors than a portable build may assume.
  bool Dispatch = true;
  /// Add versions that run on the threads of the OpenMP runtime.
  bool Threads = false;
  /// Take only the loops that flattening has made, and only for dispatch.
  bool OnlyFlatLoops = false;
  /// Let versions take buffers from the pool, which may have no slot free.
  bool UsesPool = true;
  /// Print the tree of each version after each of its steps.
  bool PrintSteps = false;
  /// Print the estimates of every plan that is weighed, and the versions.
  bool PrintSearch = false;
  /// Print the estimates for these values of a function's first arguments.
  std::vector<std::string> PrintEstimates = {};
  /// Check each tree, and the flow of values through each version.
  bool Verify = false;
};

/// Runs the iterations of each nest in the order that suits the machine.
///
///   for i: for j:                       for i by 6: for j by 16:
///     s = 0                               s[6][16] = 0
///     for k: s += a[i][k] * b[k][j]  =>   for k: s += a[i..][k] * b[k][j..]
///     c[i][j] = s                         c[i..][j..] = s
///
/// Bounds, conditions and the addresses that are written must be linear in the
/// counters. Any two accesses to one place keep their order, and so do the
/// operations on each result.
///
/// The result remembers the functions that it has made, and so merges equal
/// ones.
std::function<void(Workspace &)> makeScheduler(ScheduleOptions Options);

/// For each nest, its tree or the reason why it has none.
void printModels(const Facts &Known, llvm::raw_ostream &OS);
/// For each nest alone, the versions that would take its place.
void printPlans(const Facts &Known, llvm::raw_ostream &OS);

} // namespace nestfold

#endif
