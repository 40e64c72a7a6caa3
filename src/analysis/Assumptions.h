#ifndef NESTFOLD_ANALYSIS_ASSUMPTIONS_H
#define NESTFOLD_ANALYSIS_ASSUMPTIONS_H

#include "analysis/Polynomial.h"

#include "llvm/ADT/SetVector.h"

#include <memory>

namespace llvm {
class BasicBlock;
class Instruction;
class LoadInst;
} // namespace llvm

namespace nestfold {

struct Access;

/// Why an inequality is needed, for remarks.
enum class Purpose {
  NoWrap,
  TripCount,
  Stride,
  NoGaps,
  InsideRow,
  Distance,
  Gain,
  ChecksPass,
  Executes,
  RowLengths,
  Callee
};

/// `Value >= 0` whenever `Where` runs; on entry to the scope if that is null.
struct Inequality {
  Polynomial Value;
  const llvm::BasicBlock *Where;
  Purpose Why;
  bool operator==(const Inequality &) const = default;
};

/// What a proof took for granted. `planGuard` proves each or checks it.
class Assumptions {
public:
  using AccessPair = std::pair<const Access *, const Access *>;
  struct OnMemory {
    llvm::SetVector<llvm::LoadInst *> Unchanged, ReadFirst;
    llvm::SetVector<AccessPair> Disjoint;
    llvm::DenseSet<AccessPair> Delegated;
    llvm::SmallVector<Polynomial, 0> DelegatedValues;
  };

  void nonNegative(Polynomial Value, Purpose Why,
                   const llvm::BasicBlock *Where = nullptr);
  void equal(const Polynomial &A, const Polynomial &B, Purpose Why,
             const llvm::BasicBlock *Where = nullptr);
  /// \p Value fits a signed 64-bit word.
  void fitsWord(const Polynomial &Value, const llvm::BasicBlock *Where);
  /// The operands of the minima and quotients in \p Value fit such a word, so
  /// that wrapping arithmetic gives its low bits.
  void computable(const Polynomial &Value, const llvm::BasicBlock *Where);
  /// Nothing in the scope writes what \p Load reads.
  void unchanged(llvm::LoadInst &Load) { own().Unchanged.insert(&Load); }
  /// The guard reads what \p Load, whose address moves, reads first.
  void readsFirst(llvm::LoadInst &Load) { own().ReadFirst.insert(&Load); }
  /// The two touch no common byte, in whichever iterations they run.
  void disjoint(const Access &A, const Access &B) {
    own().Disjoint.insert({&A, &B});
  }
  /// The caller checks this pair itself, after the guard, and before anything
  /// that rests on it but the guard's own arithmetic.
  void checkedByCaller(const Access &A, const Access &B) {
    own().Delegated.insert({&A, &B});
  }
  /// The same for \p NonNegative, however often it comes to be assumed.
  void checkedByCaller(Polynomial NonNegative) {
    own().DelegatedValues.push_back(std::move(NonNegative));
  }
  void add(const Assumptions &Other);

  bool empty() const {
    return Inequalities.empty() && onMemory().Unchanged.empty() &&
           onMemory().Disjoint.empty();
  }
  const OnMemory &onMemory() const;

  llvm::SmallVector<Inequality, 0> Inequalities;

private:
  OnMemory &own();

  /// Every value that is lifted has a copy of its operands' assumptions, and
  /// few add to this part. So copies share it until one does.
  std::shared_ptr<OnMemory> Shared;
};

} // namespace nestfold

#endif
