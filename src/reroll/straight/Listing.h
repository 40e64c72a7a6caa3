#ifndef NESTFOLD_REROLL_STRAIGHT_LISTING_H
#define NESTFOLD_REROLL_STRAIGHT_LISTING_H

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/DenseMap.h"

#include <optional>
#include <vector>

namespace llvm {
class Function;
class Instruction;
class Value;
} // namespace llvm

namespace nestfold::straight {

/// Steps from `Begin` up to `End` whose kinds recur every `Period` steps.
struct Repeat {
  unsigned Begin, End, Period;
};

/// A function as one sequence of steps, in the order of its blocks.
///
/// An instruction that only adds a constant to an address or a subscript is an
/// offset, and not a step. LLVM shares offsets and omits those of zero, so they
/// would hide the repetition.
class Listing {
public:
  /// With \p AnyCallee, calls of different functions are of one kind.
  Listing(llvm::Function &F, bool AnyCallee);

  unsigned size() const { return Steps.size(); }
  llvm::Instruction &operator[](unsigned Position) const {
    return *All[Steps[Position]];
  }
  /// The steps in this range, and the offsets that follow each.
  llvm::ArrayRef<llvm::Instruction *> slice(unsigned Begin,
                                            unsigned End) const {
    return llvm::ArrayRef(All).slice(Steps[Begin], Steps[End] - Steps[Begin]);
  }
  /// The position of a step, or of the step before an offset.
  std::optional<unsigned> positionOf(const llvm::Value &V) const;
  bool isOffset(const llvm::Value &V) const;
  /// A hash of the kinds of the steps in this range.
  size_t kindsOf(unsigned Begin, unsigned End) const;

  /// All maximal repeats, by rising period. A step follows each.
  std::vector<Repeat> repeats() const;

  /// Call it before the instructions in this range are erased.
  void forget(unsigned Begin, unsigned End);

private:
  struct Place {
    unsigned Position;
    bool IsOffset;
  };
  std::vector<llvm::Instruction *> All;
  /// Indices into `All`.
  std::vector<unsigned> Steps;
  std::vector<size_t> Kinds;
  llvm::DenseMap<const llvm::Value *, Place> Places;
};

} // namespace nestfold::straight

#endif
