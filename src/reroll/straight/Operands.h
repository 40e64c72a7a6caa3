#ifndef NESTFOLD_REROLL_STRAIGHT_OPERANDS_H
#define NESTFOLD_REROLL_STRAIGHT_OPERANDS_H

#include "reroll/straight/Run.h"

#include "llvm/Support/Allocator.h"

namespace nestfold::straight {

/// The most copies through which a value is carried.
constexpr unsigned OldestValue = 16;

/// Explains lists of values, one from each copy, as operands of a run.
class OperandFinder {
public:
  using Values = llvm::ArrayRef<llvm::Value *>;

  OperandFinder(Run &R, const Listing &Code, const Facts &Known)
      : R(R), Code(Code), Known(Known) {}

  /// Null if no rule gives \p Each.
  const Operand *explain(Values Each);
  /// The result of \p Slot, \p Age copies before this one.
  const Operand *earlier(unsigned Slot, unsigned Age);
  /// After a failure, how many of the first values a rule may give.
  unsigned usable() const { return Usable; }

  bool isInside(const llvm::Value &V) const;

private:
  Operand *classify(Values Each);
  Operand *explainResults(Values Each);
  Operand *explainOffsets(Values Each);
  Operand *explainConstants(Values Each);
  Operand *offset(const Operand &Base, Values Amounts);
  llvm::Value *strip(llvm::Value *V, llvm::APInt &Sum, bool OnlyInside) const;
  Operand *add(Operand New) { return &R.Operands.emplace_back(std::move(New)); }
  Operand *fail(unsigned Leading);

  Run &R;
  const Listing &Code;
  const Facts &Known;
  llvm::BumpPtrAllocator Keys;
  llvm::DenseMap<Values, Operand *> Explained;
  llvm::DenseMap<std::pair<const Operand *, const Operand *>, Operand *> Sums;
  /// By slot and age.
  llvm::DenseMap<std::pair<unsigned, unsigned>, const Operand *> History;
  unsigned Usable = 0;
};

} // namespace nestfold::straight

#endif
