#ifndef NESTFOLD_REROLL_MATCHER_H
#define NESTFOLD_REROLL_MATCHER_H

#include "reroll/Dealer.h"

#include "llvm/ADT/SmallPtrSet.h"

namespace nestfold {

/// Proves that values are copies of one computation, by following all their
/// operands side by side. The work is linear in the size of the body.
class Matcher {
public:
  Matcher(const Body &Code, Indices &Index, const Dealer &Guess, Shape Form,
          unsigned Copies)
      : Code(Code), Index(Index), Guess(Guess), Found(Form, Copies) {}

  /// Asks that \p Values be copies of each other.
  const Node &require(llvm::ArrayRef<llvm::Value *> Values);
  /// Asks the same of each hand, and folds them into \p Rest.
  void requireTotal(Lanes Roots, Fold Rest, llvm::ArrayRef<Dealer::Hand> Hands);

  /// Checks what has been asked for so far.
  bool settle();
  bool carries(const llvm::PHINode &Phi) const {
    return Claimed.contains(&Phi);
  }

  /// Whether some index advances evenly over the copies.
  bool advances() const { return Advances; }
  /// Where `settle` failed.
  const llvm::Instruction *culprit() const { return Culprit; }

  Pattern take();

private:
  bool classify(Node &N);
  void blame(const Node &Failed);
  bool matchProgression(Node &N);
  bool matchCarriedOver(Node &N);
  bool matchCarriedWithin(Node &N);
  bool matchOperation(Node &N);
  bool matchProduct(Node &N);
  bool matchConditionals(const Node &N);
  bool matchEarlyExit(Node &N);
  bool areOneOperation(const Node &N) const;
  llvm::SmallVector<bool> orient(const Node &N) const;

  const Body &Code;
  Indices &Index;
  const Dealer &Guess;
  Pattern Found;
  size_t Settled = 0;
  llvm::DenseMap<llvm::ArrayRef<llvm::Value *>, const Node *> Nodes;
  /// Operations by their values in all copies but the last.
  llvm::DenseMap<llvm::ArrayRef<llvm::Value *>, const Node *> Leading;
  /// What may stand in one place only: effects, branches and carried phis.
  llvm::SmallPtrSet<const llvm::Value *, 16> Claimed;
  /// For a fork of the last copy, the branches of all copies.
  llvm::DenseMap<const llvm::BasicBlock *, Lanes> Branches;
  bool Advances = false;
  const llvm::Instruction *Culprit = nullptr;
};

} // namespace nestfold

#endif
