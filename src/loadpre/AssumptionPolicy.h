#ifndef NESTFOLD_LOADPRE_ASSUMPTIONPOLICY_H
#define NESTFOLD_LOADPRE_ASSUMPTIONPOLICY_H

#include "analysis/Accesses.h"

namespace nestfold {

/// Decides what a plan may assume. Whatever it allows still goes
/// through `planGuard` with the rest, so a wrong guess loses only the plan.
class AssumptionPolicy {
public:
  enum Level {
    /// Everything, without looking: right for most loops, and quick.
    Anything,
    /// What a guard can check.
    Checkable,
    /// What needs no check.
    Provable,
  };

  /// Guards planned on trial, and assumptions asked for. Past either, nothing
  /// more is allowed.
  static constexpr size_t MaxTrials = 128;
  static constexpr size_t MaxAsked = 8192;

  AssumptionPolicy(const Accesses &Memory, Level Extent)
      : Memory(Memory), Extent(Extent) {}

  /// Adds \p Wanted to \p Into, if it is allowed.
  bool allow(const Assumptions &Wanted, Assumptions &Into);
  bool isExhausted() const { return Trials > MaxTrials || Asked > MaxAsked; }

private:
  const Accesses &Memory;
  Level Extent;
  size_t Trials = 0, Asked = 0;
};

} // namespace nestfold

#endif
