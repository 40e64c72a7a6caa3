#ifndef NESTFOLD_REROLL_COPYPARTITIONER_H
#define NESTFOLD_REROLL_COPYPARTITIONER_H

#include "reroll/Pattern.h"

namespace nestfold {

/// A guess at how the source laid out its copies.
enum class Layout { InSequence, ByAddress, Interleaved };

/// Partitions statements or terms among the copies. Every answer is a guess,
/// which the matcher checks.
class CopyPartitioner {
public:
  /// One value from each copy.
  struct Group {
    Lanes Values;
    bool Subtracted;
  };
  struct Partition {
    llvm::SmallVector<Group, 0> Groups;
    llvm::SmallVector<Term, 0> LeftOver;
  };

  CopyPartitioner(const Body &Code, Indices &Index);

  Partition partition(llvm::ArrayRef<Term> Items, unsigned Copies,
                      Layout How) const;
  /// How many there are of each kind.
  llvm::SmallVector<unsigned> countByKind(llvm::ArrayRef<Term> Items) const;

  /// How much \p A and \p B look like \p X and \p Y in a neighbouring copy.
  unsigned resemblance(llvm::Value *A, llvm::Value *B, llvm::Value *X,
                       llvm::Value *Y) const;

private:
  /// The moving address that a value comes from, or that a store goes to. In a
  /// block, any address will do.
  struct Anchor {
    unsigned Stream;
    int64_t Offset;
    auto operator<=>(const Anchor &) const = default;
  };
  using TermKind =
      std::tuple<unsigned, const llvm::Type *, const llvm::Value *>;

  TermKind kindOf(Term T) const;
  void partitionByAddress(llvm::MutableArrayRef<Term> Items, unsigned Copies,
                          Partition &Into) const;
  unsigned similarity(llvm::Value *A, llvm::Value *B, unsigned Depth) const;

  const Body &Code;
  const Indices &Index;
  llvm::DenseMap<const llvm::Value *, Anchor> Anchors;
  /// For each stream, in bytes.
  llvm::SmallVector<int64_t> Steps;
};

} // namespace nestfold

#endif
