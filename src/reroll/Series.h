#ifndef NESTFOLD_REROLL_SERIES_H
#define NESTFOLD_REROLL_SERIES_H

#include "llvm/ADT/APInt.h"
#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/SmallVector.h"

namespace llvm {
class Constant;
class DataLayout;
class Type;
class Value;
} // namespace llvm

namespace nestfold {

/// The cheapest rule that gives one constant for each copy `i`.
struct Series {
  enum Rule {
    Linear,     ///< Start + i * Step
    ShiftLeft,  ///< Start << i * Step
    ShiftRight, ///< Start >> i * Step
    Masked,     ///< (Start + i * Step & Mask) + Bias
    Table,      ///< extend(Entries[i % Entries.size()]) << Scale
  };

  /// \p Values are constants of one scalar type, and not all the same.
  static Series fit(llvm::ArrayRef<llvm::Value *> Values);

  /// An estimate of the code and data that compute it.
  int bytes(const llvm::DataLayout &DL) const;

  Rule Kind = Table;
  llvm::Type *Ty = nullptr;
  llvm::APInt Start = llvm::APInt(), Step = llvm::APInt();
  llvm::APInt Mask = llvm::APInt(), Bias = llvm::APInt();
  /// One for each copy, or a period that is a power of two.
  llvm::SmallVector<llvm::Constant *, 0> Entries = {};
  bool IsSigned = false;
  unsigned Scale = 0;
  /// How many of a table's first values are linear.
  unsigned LinearPrefix = 0;
};

} // namespace nestfold

#endif
