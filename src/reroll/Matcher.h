#ifndef NESTFOLD_REROLL_MATCHER_H
#define NESTFOLD_REROLL_MATCHER_H

#include "reroll/CopyPartitioner.h"

#include "llvm/ADT/SmallPtrSet.h"

namespace nestfold {

/// Proves that values are copies of one computation, by following all their
/// operands side by side. The work is linear in the size of the body.
class Matcher {
public:
  Matcher(const Body &Code, Indices &Index, const CopyPartitioner &Partitioner,
          CopyShape Form, unsigned Copies)
      : Code(Code), Index(Index), Partitioner(Partitioner),
        Found(Form, Copies) {}

  /// Asks that \p Values be copies of each other.
  const PatternNode &require(llvm::ArrayRef<llvm::Value *> Values);
  /// Asks the same of each group, and folds them into \p Rest.
  void requireTotal(Lanes Roots, Fold Rest,
                    llvm::ArrayRef<CopyPartitioner::Group> Groups);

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
  bool classify(PatternNode &N);
  void blame(const PatternNode &Failed);
  bool matchProgression(PatternNode &N);
  bool matchCarriedOver(PatternNode &N);
  bool matchCarriedWithin(PatternNode &N);
  bool matchOperation(PatternNode &N);
  bool matchProduct(PatternNode &N);
  bool matchConditionals(const PatternNode &N);
  bool matchEarlyExit(PatternNode &N);
  bool areOneOperation(const PatternNode &N) const;
  llvm::SmallVector<bool> orient(const PatternNode &N) const;

  const Body &Code;
  Indices &Index;
  const CopyPartitioner &Partitioner;
  Pattern Found;
  size_t Settled = 0;
  llvm::DenseMap<llvm::ArrayRef<llvm::Value *>, const PatternNode *> Nodes;
  /// Operations by their values in all copies but the last.
  llvm::DenseMap<llvm::ArrayRef<llvm::Value *>, const PatternNode *> Leading;
  /// What may stand in one place only: effects, branches and carried phis.
  llvm::SmallPtrSet<const llvm::Value *, 16> Claimed;
  /// For a fork of the last copy, the branches of all copies.
  llvm::DenseMap<const llvm::BasicBlock *, Lanes> Branches;
  bool Advances = false;
  const llvm::Instruction *Culprit = nullptr;
};

} // namespace nestfold

#endif
