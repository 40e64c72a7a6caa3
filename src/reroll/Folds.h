#ifndef NESTFOLD_REROLL_FOLDS_H
#define NESTFOLD_REROLL_FOLDS_H

#include "analysis/Reduction.h"
#include "reroll/Indices.h"

#include "llvm/IR/IRBuilder.h"

namespace nestfold {

struct Term {
  llvm::Value *V;
  bool Subtracted = false;
  /// The term is not `V`, a multiply-add of the fold, but only its product.
  bool IsFused = false;
};

/// A tree of one operation whose terms may be taken in any order: a sum, a
/// product, a minimum and so on. Nothing sees its partial results.
struct Fold {
  /// The root comes first.
  llvm::SmallVector<llvm::Instruction *, 4> Operations;
  llvm::SmallVector<Term, 4> Terms;

  llvm::Instruction &root() const { return *Operations.front(); }
  llvm::Constant *identity() const;
  /// Emits one more operation, with only the flags that hold in any order.
  llvm::Value *combine(llvm::IRBuilderBase &B, llvm::Value *SoFar,
                       Term Next) const;
};

/// A fold that a loop carries from one iteration to the next.
struct Accumulator {
  llvm::PHINode *Phi;
  /// Without the phi among its terms.
  Fold Update;
};

/// Accumulators of which only the total is ever used. Most have one member.
/// Rerolled, the first takes every term and the others keep their initial
/// value.
struct AccumulatorSet {
  llvm::SmallVector<Accumulator, 1> Members;
  /// What passes the members' results on, up to where they are all combined.
  llvm::SmallVector<llvm::Instruction *, 0> FinalReduction = {};
};

/// Finds the folds of one body.
class Folds {
public:
  /// \p IgnoreRounding takes floating-point operations to be associative. It
  /// serves only to tell the user what reassociation would allow.
  Folds(const Body &Code, const Indices &Index, bool IgnoreRounding = false)
      : Code(Code), Index(Index), IgnoreRounding(IgnoreRounding) {}

  std::optional<Fold> foldAt(llvm::Value *Root) const;
  std::optional<Accumulator> accumulatorOf(llvm::PHINode &Phi) const;
  llvm::SmallVector<AccumulatorSet, 0>
  accumulatorSets(const llvm::DominatorTree &DT) const;

  /// Whether both are operations of one kind of fold.
  bool areAlike(const llvm::Value *A, const llvm::Value *B) const;
  /// Whether \p I is like \p Operation, and treats its two operands the same.
  bool combinesLike(const llvm::Instruction &I,
                    const llvm::Instruction &Operation) const;

private:
  /// Missing if the order of the terms matters.
  std::optional<llvm::RecurKind> kindOf(const llvm::Value *V) const;

  const Body &Code;
  const Indices &Index;
  bool IgnoreRounding;
};

bool isMultiplyAdd(const llvm::Value *V);

/// Drops the flags that relied on each member of \p Split keeping its share.
void dropFinalReductionFlags(const AccumulatorSet &Split,
                             llvm::ScalarEvolution &SE);

} // namespace nestfold

#endif
