#ifndef NESTFOLD_REROLL_MATCHER_H
#define NESTFOLD_REROLL_MATCHER_H

#include "reroll/Pattern.h"
#include "reroll/StandIn.h"

#include "llvm/ADT/SmallPtrSet.h"

namespace nestfold {

class Matcher;

/// What the matcher asks of the code that holds the copies. `BodyView` answers
/// for a loop's body or a block, and `WindowView` for a stretch of a function.
///
/// `Values` are one value from each copy.
class CodeView {
public:
  using Values = llvm::ArrayRef<llvm::Value *>;

  virtual ~CodeView() = default;

  /// Rises with the order of the code. It is 0 for a value from outside.
  virtual unsigned position(const llvm::Value &V) const = 0;
  /// Whether the new loop may use \p V as it is.
  virtual bool isShared(const llvm::Value &V) const = 0;
  /// If each of \p Each is left by the copy before, what the last copy leaves.
  virtual llvm::Value *carriedOn(Values Each) = 0;
  /// Fills in \p N if its values follow from the number of the copy.
  virtual bool matchIndices(PatternNode &N, Matcher &Match) = 0;
  /// Whether the like instructions of \p N run under like conditions, and may
  /// become an operation. For a branch, it also matches where that leads.
  virtual bool matchPlaces(PatternNode &N, Matcher &Match) = 0;
  /// The block that is to \p Copy what \p From is to \p Model.
  virtual llvm::BasicBlock *predecessorLike(llvm::PHINode &Model,
                                            llvm::BasicBlock &From,
                                            llvm::PHINode &Copy) const = 0;
  /// Whether the operand \p U may differ from copy to copy.
  virtual bool mayDiffer(const llvm::Use &U) const { return mayVary(U); }
  /// How much \p A and \p B look like \p X and \p Y in the next copy.
  virtual unsigned resemblance(llvm::Value *A, llvm::Value *B, llvm::Value *X,
                               llvm::Value *Y) const = 0;
};

/// Proves that values are copies of one computation, by following all their
/// operands side by side. The work is linear in the size of the copies.
class Matcher {
public:
  /// It gives up on a pattern of more than \p MaxNodes.
  Matcher(CodeView &Code, CopyShape Form, unsigned Copies,
          size_t MaxNodes = SIZE_MAX)
      : Code(Code), Found(Form, Copies), MaxNodes(MaxNodes) {}

  /// Asks that \p Values be copies of each other.
  const PatternNode &require(llvm::ArrayRef<llvm::Value *> Values);
  /// Adds a node that no other will be taken for.
  PatternNode &add(PatternNode N) {
    return Found.Nodes.emplace_back(std::move(N));
  }
  /// Checks what has been asked for so far.
  bool settle();

  Pattern &pattern() { return Found; }
  /// After a failure, the nodes before this one have matched.
  size_t settled() const { return Settled; }
  /// If an operation failed, in how many of the first copies it is the same.
  unsigned agreeing() const { return Agreeing; }

  Pattern take();

private:
  bool classify(PatternNode &N);
  bool matchOperation(PatternNode &N);
  bool matchOperand(PatternNode &N, llvm::Use &Model,
                    llvm::ArrayRef<bool> Swapped);
  bool matchProduct(PatternNode &N);
  llvm::SmallVector<bool> orient(const PatternNode &N) const;

  CodeView &Code;
  Pattern Found;
  size_t MaxNodes, Settled = 0;
  unsigned Agreeing = 0;
  llvm::DenseMap<llvm::ArrayRef<llvm::Value *>, PatternNode *> Nodes;
  /// The instructions that may stand in one node only.
  llvm::SmallPtrSet<const llvm::Value *, 16> Claimed;
};

/// How many of the first \p Values pass \p Test.
template <typename Predicate>
unsigned countLeading(llvm::ArrayRef<llvm::Value *> Values, Predicate Test) {
  return llvm::find_if_not(Values, Test) - Values.begin();
}

} // namespace nestfold

#endif
