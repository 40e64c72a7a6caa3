#ifndef NESTFOLD_SCHEDULE_STEPS_PLAN_H
#define NESTFOLD_SCHEDULE_STEPS_PLAN_H

#include "schedule/deps/Dependences.h"
#include "schedule/ir/Rewrite.h"

namespace nestfold::schedule {

/// Names a loop. It is null after a step that was refused.
using Variable = const Symbol *;

/// A tree, and the steps that led to it from the kernel's original.
///
/// A step checks its own preconditions at once. Whether the order that it makes
/// is legal is left for `prove`, since most plans are dropped for their cost.
/// Once a step has been refused, those after it do nothing.
class Plan {
public:
  /// \p Dump, if given, gets the tree after each step.
  Plan(Kernel &K, Dependences &Order, llvm::raw_ostream *Dump = nullptr);

  Kernel &kernel() const { return *K; }
  Dependences &dependences() const { return *Order; }
  BlockRef root() const { return Root; }
  Path pathTo(Variable Loop) const { return schedule::pathTo(Root, *Loop); }
  /// Null if there is none, as after a step has found that it never runs.
  const For *loop(Variable Loop) const;

  /// Whether no step was refused.
  explicit operator bool() const { return Refused.empty(); }
  /// The precondition that failed.
  llvm::StringRef refusal() const { return Refused; }

  /// One line for each, which `replay` takes.
  llvm::ArrayRef<std::string> steps() const { return Steps; }

  /// Whether its statements are still the program's own, and copies.
  bool keepsStatements() const { return KeepsStatements; }

  /// Tests the legality of all steps since the last call.
  std::optional<Refusal> prove();

  /// \name For steps
  /// @{

  /// The path to \p Loop. Empty if the plan is refused, or has no such loop.
  Path begin(Variable Loop);
  /// Returns null, for a step to return.
  std::nullptr_t refuse(llvm::StringRef Precondition);
  Variable fresh(const Symbol &Like);
  std::string fresh(llvm::StringRef Stem);
  /// A copy of \p Nodes whose loops have fresh variables.
  Block renamed(BlockRef Nodes);

  enum class Change {
    /// Every instance keeps its place in time.
    Shape,
    Order,
    /// There are new statements, or accesses that go elsewhere.
    Storage,
    /// Statements are cut up or added, and compute more than copies.
    Computation,
  };
  /// Ends the step \p Text, which puts \p With in the place of the last of \p
  /// To.
  void commit(const llvm::Twine &Text, Change What, PathRef To, BlockRef With);
  void commit(const llvm::Twine &Text, Change What, BlockRef NewRoot);
  /// The plan is legal only if no two iterations of \p Loop, as it stands,
  /// conflict.
  void requireParallel(Variable Loop) { Parallel.push_back(pathTo(Loop)); }
  /// @}

private:
  Kernel *K;
  Dependences *Order;
  llvm::raw_ostream *Dump;
  Block Root;
  llvm::SmallVector<std::string, 0> Steps;
  llvm::StringRef Refused;
  unsigned Names = 0;

  /// Whether `Root` runs its statements at other than their original times.
  bool Reordered = false;
  bool KeepsStatements = true;
  /// Earlier trees that did.
  llvm::SmallVector<Block, 0> Unproved;
  llvm::SmallVector<Path, 0> Parallel;
};

} // namespace nestfold::schedule

#endif
