#ifndef NESTFOLD_REROLL_STRAIGHT_WINDOWVIEW_H
#define NESTFOLD_REROLL_STRAIGHT_WINDOWVIEW_H

#include "reroll/Matcher.h"
#include "reroll/straight/Run.h"

namespace nestfold::straight {

/// Shows the matcher the copies in a window, which run one after another. Their
/// indices are constants and offsets, so it needs no analysis of the function.
class WindowView : public CodeView {
public:
  WindowView(const Listing &Code, Window Where, const Facts &Known)
      : Code(Code), Where(Where), Known(Known) {}

  llvm::Instruction &step(unsigned Copy, unsigned Slot) const {
    return Code[Where.position(Copy, Slot)];
  }
  bool isInside(const llvm::Value &V) const { return position(V); }
  /// How many of the first copies have the same blocks and edges. The matcher
  /// may start only if all have.
  unsigned countAlikeInFlow() const;
  /// After a failure, how many of the first values a rule may give.
  unsigned usable() const { return Usable; }

  unsigned position(const llvm::Value &V) const override;
  bool isShared(const llvm::Value &V) const override { return !isInside(V); }
  llvm::Value *carriedOn(Values Each) override;
  bool matchIndices(PatternNode &N, Matcher &Match) override;
  bool matchPlaces(PatternNode &N, Matcher &Match) override;
  llvm::BasicBlock *predecessorLike(llvm::PHINode &Model,
                                    llvm::BasicBlock &From,
                                    llvm::PHINode &Copy) const override;
  bool mayDiffer(const llvm::Use &U) const override;
  unsigned resemblance(llvm::Value *A, llvm::Value *B, llvm::Value *X,
                       llvm::Value *Y) const override;

private:
  std::optional<unsigned> slotOf(const llvm::Value &V, unsigned Copy) const;
  std::optional<unsigned> slotBefore(llvm::BasicBlock &Block,
                                     unsigned Copy) const;
  bool branchesAlike(unsigned Copy, unsigned Slot) const;
  bool isOwnOffset(const llvm::Value &V) const {
    return isInside(V) && Code.isOffset(V);
  }
  bool areOneSlot(Values Each);
  bool matchOffsets(PatternNode &N, Matcher &Match);
  bool matchConstants(PatternNode &N);
  llvm::Value *strip(llvm::Value *V, llvm::APInt &Sum, bool OnlyInside) const;
  bool fail(unsigned Leading) {
    Usable = Leading;
    return false;
  }

  const Listing &Code;
  Window Where;
  const Facts &Known;
  /// Offsets by their two operands.
  llvm::DenseMap<std::pair<const PatternNode *, const PatternNode *>,
                 PatternNode *>
      Sums;
  unsigned Usable = 0;
};

} // namespace nestfold::straight

#endif
