#ifndef NESTFOLD_SCHEDULE_SEARCH_VERSIONS_H
#define NESTFOLD_SCHEDULE_SEARCH_VERSIONS_H

#include "schedule/search/Search.h"

namespace nestfold::schedule {

/// A fast version of a kernel, and the inputs for which it is meant.
struct Version {
  Candidate Chosen;
  /// The conditions of profit. Its code is simplified for them.
  Constraints Profitable;
  /// How many times as fast as the original it is expected to be.
  double Gain;
  /// The cycles of its guard and of calling it.
  Polynomial Overhead;
  const Machine *Target;
  /// Whether it is for the sizes that fit in one tile.
  bool IsTiny = false;
  bool IsOnThreads = false;
  /// Whether it is the one for large sizes on its machine.
  bool IsForLarge = false;
  /// Whether it owes all its gain to wider vectors or to threads.
  bool IsAsWritten = false;
  /// For one on threads: about how long it would take on one.
  Polynomial Cycles = {};

  bool hasTile() const;
  /// The value of its `HostAttribute`.
  std::string host() const;
  /// Whether it needs neither a wider processor nor more threads.
  bool runsAnywhere() const { return !Target->DispatchLevel && !IsOnThreads; }
};

/// What is known about a kernel's inputs and its guard.
struct Circumstances {
  /// The cycles that the guard takes.
  Polynomial GuardCycles;
  /// The trips that a profile has counted, by the name of a loop.
  llvm::StringMap<double> Trips;
  /// The processor that the original is compiled for.
  const Machine &Stock;
  /// The versions for the processors with narrower vectors.
  llvm::ArrayRef<Version> Narrower = {};
  /// Whether the kernel is a nest that has been flattened.
  bool IsFlat = false;
};

/// The versions to emit, of which the first whose conditions hold is run.
Result<llvm::SmallVector<Version, 0>>
planVersions(Kernel &K, Dependences &Order, const Machine &Target,
             const Circumstances &Given, const Limits &Allowed,
             llvm::raw_ostream *Dump = nullptr);

} // namespace nestfold::schedule

#endif
