#ifndef NESTFOLD_CHECK_RUN_H
#define NESTFOLD_CHECK_RUN_H

#include "check/Program.h"

#include "llvm/ADT/BitVector.h"

/// Runs a program on an input: its memory, its stubs and its limits.
namespace nestfold::check {

class AliasAudit;

enum class Ending {
  Returned,
  /// In a call that does not return.
  Exited,
  Undefined,
  OutOfSteps,
  OutOfMemory,
  Unsupported,
  /// At the block to which it was steered.
  Arrived,
};

/// A call to a stub, a fence, or a volatile or atomic access.
struct Event {
  const Site *At;
  uint64_t Kind;
  llvm::SmallVector<uint64_t, 4> Operands;
  /// A hash of the memory that it can read.
  uint64_t View = 0;
};

/// A value of the input that a run used, and that the search may change.
struct Choice {
  Place Where;
  Origin From;
  const Demand *Wanted;
  uint64_t Bits;
};

/// A comparison that would have turned a steered run away.
struct Obstacle {
  const Condition *Test;
  /// What should have held.
  llvm::CmpInst::Predicate Wanted;
  int64_t Left, Right;
};

/// Forces each branch towards one block.
struct Course {
  unsigned Target;
  /// The blocks from which the target can be reached.
  llvm::BitVector Leads;
  /// The edges out of the loops on the way, which are cut short.
  llvm::DenseSet<std::pair<unsigned, unsigned>> Exits;
};

struct Run {
  Ending End = Ending::Returned;
  /// Where and why it ended, unless it returned.
  const Site *At = nullptr;
  llvm::StringRef Trouble;
  std::optional<uint64_t> Address;

  uint64_t Steps = 0;
  Memory Final;
  Object Result;
  std::vector<Event> Events;
  llvm::BitVector Visited;
  bool Rounded = false;
  /// A stub has changed memory, so values made up later are not the same as
  /// values that were there from the start.
  bool StubsWrote = false;

  std::vector<Choice> Choices;
  std::vector<Obstacle> Obstacles;

  bool isComplete() const {
    return End == Ending::Returned || End == Ending::Exited;
  }
};

struct RunOptions {
  uint64_t StepLimit;
  /// If set, unknown memory is made up as it is read, and added to this image.
  Memory *Discovered = nullptr;
  AliasAudit *Audit = nullptr;
  const Course *Steering = nullptr;
};

Run execute(Program &P, const Input &In, Memory Start, RunOptions Options);

} // namespace nestfold::check

#endif
