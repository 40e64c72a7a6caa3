#ifndef NESTFOLD_REROLL_BODYVIEW_H
#define NESTFOLD_REROLL_BODYVIEW_H

#include "reroll/CopyPartitioner.h"
#include "reroll/Matcher.h"

namespace nestfold {

/// Shows the matcher the copies in a body, which may be in any order. Their
/// indices are read through ScalarEvolution.
class BodyView : public CodeView {
public:
  BodyView(const Body &Code, Indices &Index, const CopyPartitioner &Partitioner,
           CopyShape Form)
      : Code(Code), Index(Index), Partitioner(Partitioner), Form(Form) {}

  /// A matcher for so many copies, with a budget that suits the body.
  Matcher matcher(unsigned Copies);

  bool carries(const llvm::PHINode &Phi) const {
    return Carried.contains(&Phi);
  }
  /// Whether some index advances evenly over the copies.
  bool advances() const { return Advances; }
  /// After \p Match has failed, the instruction at which copies differ. Null if
  /// nothing suggests that they were meant to be copies.
  const llvm::Instruction *blame(Matcher &Match);

  unsigned position(const llvm::Value &V) const override {
    return Code.position(&V);
  }
  bool isShared(const llvm::Value &V) const override {
    return Form != CopyShape::Flat || !Code.contains(&V);
  }
  llvm::Value *carriedOn(Values Each) override;
  bool matchIndices(PatternNode &N, Matcher &Match) override;
  bool matchPlaces(PatternNode &N, Matcher &Match) override;
  llvm::BasicBlock *predecessorLike(llvm::PHINode &Model,
                                    llvm::BasicBlock &From,
                                    llvm::PHINode &Copy) const override {
    return nestfold::predecessorLike({Code, Model}, From, {Code, Copy});
  }
  unsigned resemblance(llvm::Value *A, llvm::Value *B, llvm::Value *X,
                       llvm::Value *Y) const override {
    return Partitioner.resemblance(A, B, X, Y);
  }

private:
  bool areIndices(Values Each) const;
  bool areOneOperation(const PatternNode &N) const;
  bool matchProgression(PatternNode &N);
  bool matchConditionals(const PatternNode &N, Matcher &Match);
  bool matchEarlyExit(PatternNode &N, Matcher &Match);

  const Body &Code;
  Indices &Index;
  const CopyPartitioner &Partitioner;
  CopyShape Form;
  llvm::SmallPtrSet<const llvm::PHINode *, 4> Carried;
  /// The last copy of each operation, by its other copies.
  llvm::DenseMap<Values, llvm::Instruction *> LastCopies;
  /// For a fork of the last copy, the branches of all copies.
  llvm::DenseMap<const llvm::BasicBlock *, Lanes> Branches;
  bool Advances = false;
};

} // namespace nestfold

#endif
