#ifndef NESTFOLD_SCHEDULE_PLANNING_H
#define NESTFOLD_SCHEDULE_PLANNING_H

#include "analysis/GuardPlan.h"
#include "schedule/Schedule.h"
#include "schedule/extract/Extract.h"
#include "schedule/search/Versions.h"

#include "llvm/ADT/FoldingSet.h"

#include <map>

namespace nestfold::schedule {

/// The versions of one kernel, which serve every nest that is equal to it.
struct Schedule {
  std::unique_ptr<Kernel> Tree;
  /// One for each machine.
  std::deque<Dependences> Orders;
  Result<llvm::SmallVector<Version, 0>> Versions;
  /// One for each version, once they have been emitted.
  llvm::SmallVector<llvm::Function *, 2> Functions = {};

  double codeBytes() const;
  /// The version for large inputs on the narrowest vectors, and on threads if
  /// it can be. A remark describes it.
  const Version &principal() const;
  /// Whether some version does more than use wider vectors or threads.
  bool reorders() const;
};

/// A nest that is to be replaced. It is stale once the function changes.
struct NestPlan {
  std::unique_ptr<Counters> Values;
  std::unique_ptr<Accesses> Memory;
  extract::Extraction Nest;
  Schedule *Shared;
  /// The conditions of safety, and those of profit that all versions share.
  GuardPlan Guard;
  /// For each version, the conditions of profit that the guard leaves to it.
  llvm::SmallVector<Constraints, 2> Profitable;
  /// About how many iterations it runs.
  Polynomial Volume = {};

  /// What was done to make \p Made, in the user's names.
  std::string describe(const Version &Made) const;
  /// The same for all versions together.
  std::string describe() const;
  /// Each version, with its conditions, its steps and its tree.
  void print(llvm::raw_ostream &OS) const;
  /// For \p Arguments of the function, such as "4x16": the cycles of the
  /// original, the version that runs or else 0, and the cycles of each version.
  void printEstimates(llvm::raw_ostream &OS, const Machine &Target,
                      llvm::ArrayRef<std::string> Arguments) const;
};

/// Plans the nests of one function, within one budget of work.
class Planner {
  /// The deep nests that are still to be planned, which share the work left.
  llvm::SmallVector<const llvm::Loop *> Unplanned;

public:
  /// The least share of a nest, and the greatest.
  static constexpr size_t LeastWork = 150000, MaxWork = 560000;
  /// Of a function, and what each instruction and further deep nest adds.
  static constexpr size_t MaxFunctionWork = 600000, WorkPerInstruction = 100,
                          WorkPerNest = 50000;

  /// The kilobytes of growth unless the user sets them: so many, and so many
  /// more for each wider machine and each further deep nest.
  static constexpr unsigned UsualGrowth = 16, GrowthPerMachine = 8,
                            GrowthPerNest = 2;

  /// \p Dump, if given, gets each plan that is weighed.
  Planner(const Facts &Known, bool Force, const ScheduleOptions &Options,
          llvm::raw_ostream *Dump = nullptr);

  Result<NestPlan> plan(Scope Where);

  /// The function's own, and then those that it may dispatch to.
  const llvm::SmallVector<Machine, 3> Machines;
  /// The bytes of code that the function may gain.
  const double Growth;

private:
  Schedule &scheduleOf(extract::Extraction &Nest);
  void planMachines(Schedule &Into, Circumstances Given, double Share);

  const Facts &Known;
  bool Force;
  const ScheduleOptions &Options;
  llvm::raw_ostream *Dump;
  /// The wider machines share a budget of their own.
  size_t WorkLeft, WiderWorkLeft;
  std::map<llvm::FoldingSetNodeID, Schedule> Schedules;
};

} // namespace nestfold::schedule

#endif
