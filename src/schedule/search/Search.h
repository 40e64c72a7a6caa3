#ifndef NESTFOLD_SCHEDULE_SEARCH_SEARCH_H
#define NESTFOLD_SCHEDULE_SEARCH_SEARCH_H

#include "schedule/cost/Estimate.h"
#include "schedule/steps/Plan.h"

namespace nestfold::schedule {

/// What one nest may use up, and what it may assume.
struct Limits {
  /// Take a legal rewrite even if it is not expected to gain.
  bool Force = false;
  /// The further work that the search may do, in `workOf`'s units.
  size_t Work = 0;
  /// The bytes of code for all its versions.
  double Code = 0;
  /// The most bytes of buffers that the stack, and that the pool, can hold.
  int64_t StackBytes = 0, PoolBytes = 0;
  /// Code must earn its size: this many bytes are worth twice the time.
  double BytesForTwice = 0;
  bool Threads = false;
};

/// The work spent on \p K so far. A unit is roughly a microsecond, and is
/// counted rather than timed, so that every run makes the same code.
size_t workOf(const Kernel &K, const Dependences &Order);

/// An input that versions are planned for.
struct Scenario {
  SizeSpace::Point Trips;
  Sizes In;
  /// The input whose buffers must fit: `In`, unless that is far too large.
  Sizes ForBuffers;
};

/// A plan, with what it comes to.
struct Candidate {
  Plan Steps;
  /// What was done, for the remark. Empty for the program's own nest.
  llvm::SmallVector<std::string, 0> Notes = {};
  std::shared_ptr<const Estimate> Cost = {};
  Polynomial BufferBytes = {};
  /// For each scenario.
  llvm::SmallVector<Estimate::Outcome, 0> Outcomes = {};
};

struct Findings {
  Candidate Original;
  /// The best legal plan for each scenario that has one.
  llvm::SmallVector<std::optional<Candidate>, 0> Best;
  /// What stopped the first plan that would have gained.
  std::optional<Refusal> Obstacle;
};

/// A beam search. In each round, every strategy is tried on the hottest loop
/// that a plan in the beam has not yet had tried. Only plans that are about to
/// enter the beam are proved legal. When the work runs out, the best plans that
/// have been proved stand.
Findings search(Candidate Original, const Machine &Target,
                llvm::ArrayRef<Scenario> Scenarios, const Limits &Allowed,
                llvm::raw_ostream *Dump = nullptr);

} // namespace nestfold::schedule

#endif
