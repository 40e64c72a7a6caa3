#ifndef NESTFOLD_REROLL_DEALER_H
#define NESTFOLD_REROLL_DEALER_H

#include "reroll/Pattern.h"

namespace nestfold {

/// A guess at how the source laid out its copies.
enum class Layout { InSequence, ByAddress, Interleaved };

/// Deals statements or terms out to the copies. Every answer is a guess, which
/// the matcher checks.
class Dealer {
public:
  struct Hand {
    Lanes Values;
    bool Subtracted;
  };
  struct Deal {
    llvm::SmallVector<Hand, 0> Hands;
    llvm::SmallVector<Term, 0> LeftOver;
  };

  Dealer(const Body &Code, Indices &Index);

  Deal deal(llvm::ArrayRef<Term> Items, unsigned Copies, Layout How) const;
  /// How many there are of each sort.
  llvm::SmallVector<unsigned> census(llvm::ArrayRef<Term> Items) const;

  /// How much \p A and \p B look like \p X and \p Y in a neighbouring copy.
  unsigned resemblance(llvm::Value *A, llvm::Value *B, llvm::Value *X,
                       llvm::Value *Y) const;

private:
  /// The moving address that a value comes from, or that a store goes to.
  struct Anchor {
    unsigned Stream;
    int64_t Offset;
    auto operator<=>(const Anchor &) const = default;
  };
  using Sort = std::tuple<unsigned, const llvm::Type *, const llvm::Value *>;

  Sort sortOf(Term T) const;
  void dealByAddress(llvm::MutableArrayRef<Term> Items, unsigned Copies,
                     Deal &Into) const;
  unsigned similarity(llvm::Value *A, llvm::Value *B, unsigned Depth) const;

  const Body &Code;
  const Indices &Index;
  llvm::DenseMap<const llvm::Value *, Anchor> Anchors;
  /// For each stream, in bytes.
  llvm::SmallVector<int64_t> Steps;
};

} // namespace nestfold

#endif
