#ifndef NESTFOLD_SCHEDULE_PLANNING_H
#define NESTFOLD_SCHEDULE_PLANNING_H

#include "analysis/GuardPlan.h"
#include "schedule/extract/Extract.h"
#include "schedule/search/Versions.h"

#include "llvm/ADT/FoldingSet.h"

#include <map>

namespace nestfold::schedule {

/// The versions of one kernel, which serve every nest that is equal to it.
struct Schedule {
  std::unique_ptr<Kernel> Tree;
  std::unique_ptr<Dependences> Order;
  Result<llvm::SmallVector<Version, 0>> Versions;
  /// One for each version, once they have been emitted.
  llvm::SmallVector<llvm::Function *, 2> Functions = {};

  double codeBytes() const;
  /// The version for large inputs, which a remark describes.
  const Version &principal() const {
    return (*Versions)[Versions->front().IsTiny];
  }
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
  /// Each version, with its conditions, its steps and its tree.
  void print(llvm::raw_ostream &OS) const;
  /// For \p Arguments of the function, such as "4x16": the cycles of the
  /// original, the version that runs or else 0, and the cycles of each version.
  void printEstimates(llvm::raw_ostream &OS, const Machine &Target,
                      llvm::ArrayRef<std::string> Arguments) const;
};

/// Plans the nests of one function, within one budget of work.
class Planner {
public:
  /// Of one nest, and of a function beyond what its instructions each add.
  static constexpr size_t MaxWork = 560000, MaxFunctionWork = 600000,
                          WorkPerInstruction = 100;

  /// \p Dump, if given, gets each plan that is weighed.
  Planner(const Facts &Known, bool Force, unsigned GrowthInKilobytes,
          llvm::raw_ostream *Dump = nullptr);

  Result<NestPlan> plan(Scope Where);

  const Machine Target;
  /// The bytes of code that the function may gain.
  const double Growth;

private:
  Schedule &scheduleOf(extract::Extraction &Nest);

  const Facts &Known;
  bool Force;
  llvm::raw_ostream *Dump;
  size_t WorkLeft;
  std::map<llvm::FoldingSetNodeID, Schedule> Schedules;
};

} // namespace nestfold::schedule

#endif
