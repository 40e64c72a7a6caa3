#ifndef NESTFOLD_REROLL_PATTERN_H
#define NESTFOLD_REROLL_PATTERN_H

#include "reroll/Folds.h"
#include "reroll/Series.h"

#include <deque>
#include <memory>

namespace nestfold {

/// One value from each copy, in the order in which the copies will run.
using Lanes = llvm::SmallVector<llvm::Value *, 4>;

/// A value of the rolled body, and the values that it stands for.
struct PatternNode {
  enum KindType {
    /// Not yet matched.
    Open,
    /// The same value in every copy, computed before them.
    Shared,
    /// `First`, `First + Step`, `First + 2 * Step` and so on.
    Progression,
    /// The constants of `Rule`.
    Varying,
    /// `Operands[0]` plus `Operands[1]`, in bytes if it is a pointer.
    Offset,
    /// One instruction, applied to `Operands`. Blocks are null there.
    Operation,
    /// What `Operands[0]` was in the copy before.
    Carried,
    /// Takes in its `Operands` in each copy, and is used only after the last.
    Total,
  };

  KindType Kind = Open;
  /// For a total, the roots of its folds instead. An offset may have none.
  Lanes Values = {};
  llvm::SmallVector<const PatternNode *, 2> Operands = {};
  unsigned Uses = 1;

  std::unique_ptr<Series> Rule = nullptr;
  const llvm::SCEV *First = nullptr;
  const llvm::SCEV *Step = nullptr;
  /// Only a run-time check can tell that the next iteration follows on.
  bool Presumed = false;

  /// An operation that only multiplies the first two operands of its values.
  /// Some of those are multiply-adds of a total.
  bool IsProduct = false;

  /// For an early exit from a loop's body, where it leads.
  llvm::BasicBlock *Destination = nullptr;
  /// For a branch out of the copies, the input of each phi where it leads.
  llvm::SmallVector<const PatternNode *, 0> ExitValues = {};

  /// All the operations of a total, and those terms that no copy computes.
  Fold Rest = {};
  llvm::SmallVector<bool, 2> Subtracted = {};

  /// The instruction that the rolled body is modelled on.
  llvm::Instruction &model() const {
    return *llvm::cast<llvm::Instruction>(Values.back());
  }
  /// Whether it has a value from one iteration to the next.
  bool isState() const { return Kind == Carried || Kind == Total; }
  /// The value of a state before the first copy. In a flat pattern it is a phi.
  llvm::Value *entering() const {
    return Kind == Total ? Rest.Terms.front().V : Values.front();
  }
};

enum class CopyShape {
  /// The copies run on from one iteration into the next: one loop does it all.
  Flat,
  /// The copies become a loop of their own, where they stand.
  Nested,
};

/// One computation, of which some code holds several copies.
struct Pattern {
  /// In a loop's body.
  static constexpr unsigned MaxCopies = 64;

  Pattern(CopyShape Form, unsigned Copies) : Form(Form), Copies(Copies) {}
  Pattern(Pattern &&) = default;
  Pattern &operator=(Pattern &&) = default;

  CopyShape Form;
  unsigned Copies;
  std::deque<PatternNode> Nodes;
  /// The nodes of that kind, in the order of the last copy.
  llvm::SmallVector<const PatternNode *, 0> Operations;
  /// The totals that have several accumulators.
  llvm::SmallVector<const AccumulatorSet *, 1> Split;

  /// The instructions of all copies, without their indices.
  llvm::SmallVector<llvm::Instruction *, 0> work() const;
  /// What the rolled loop runs, in its order, as instructions of the copies.
  llvm::SmallVector<llvm::Instruction *, 0> newOrder() const;
  /// The values that the rolled loop takes from the code around it.
  llvm::SmallVector<llvm::Value *> inputs() const;

  auto states() const {
    return llvm::make_filter_range(
        Nodes, [](const PatternNode &N) { return N.isState(); });
  }
  auto ofKind(PatternNode::KindType Kind) const {
    return llvm::make_filter_range(
        Nodes, [Kind](const PatternNode &N) { return N.Kind == Kind; });
  }
};

} // namespace nestfold

#endif
