#ifndef NESTFOLD_REROLL_REGION_H
#define NESTFOLD_REROLL_REGION_H

#include "reroll/Flat.h"
#include "reroll/Remainder.h"

#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/SetVector.h"

namespace nestfold {

/// An unrolled loop, its remainders, and the branches that choose among them.
/// Nothing else in it touches memory.
struct Region {
  /// Its end is the only way in. It is no part of the region.
  llvm::BasicBlock *Entry;
  /// All ways out lead here.
  llvm::BasicBlock *Join = nullptr;
  llvm::SmallSetVector<llvm::BasicBlock *, 16> Blocks = {};
  /// By their first block, in an order in which they can run.
  llvm::MapVector<const llvm::BasicBlock *, const Segment *> Segments = {};

  bool contains(const llvm::Value *V) const {
    const auto *I = llvm::dyn_cast<llvm::Instruction>(V);
    return I && Blocks.contains(const_cast<llvm::BasicBlock *>(I->getParent()));
  }
};

/// Looks for remainders around an unrolled loop.
class RegionFinder {
public:
  RegionFinder(const FlatPlan &Plan, const Facts &Known)
      : Plan(Plan), Known(Known) {}

  /// Those with a remainder; the ones with most come first.
  llvm::SmallVector<Region, 0> regions();
  /// Null for the unrolled loop.
  const Remainder *remainderAt(const llvm::BasicBlock *First) const;

private:
  void grow(Region Grown, llvm::SmallVector<Region, 0> &Into);
  bool admit(llvm::BasicBlock &Block, Region &Grown);
  const Segment *segmentAt(llvm::BasicBlock &First);

  const FlatPlan &Plan;
  const Facts &Known;
  llvm::DenseMap<const llvm::BasicBlock *, std::unique_ptr<Remainder>> Matched;
};

} // namespace nestfold

#endif
