#ifndef NESTFOLD_CHECK_POISON_H
#define NESTFOLD_CHECK_POISON_H

#include "llvm/IR/IRBuilder.h"

namespace nestfold::check {

/// Where LLVM's rules leave room for doubt, the doubt must not become a
/// difference. So the original is held to the strictest reading, which only
/// discards inputs, and the new version to the most lenient.
enum class Reading { Strict, Lenient };

/// Emits the code that follows poison through a function. Beside each value it
/// computes a mask: an i64 with one bit for each lane or field that is poison.
class PoisonTracker {
public:
  PoisonTracker(llvm::IRBuilder<> &Builder, Reading Rules)
      : Builder(Builder), Rules(Rules) {}

  llvm::Value *maskOf(llvm::Value *V);
  void setMask(llvm::Value *V, llvm::Value *Mask) { Masks[V] = Mask; }

  /// Sets the mask of an instruction that computes from its operands alone.
  /// The builder must stand after it.
  void follow(llvm::Instruction &I);
  /// The lanes of a parameter, load or call that break what its attributes or
  /// metadata promise.
  llvm::Value *brokenPromises(llvm::Value &V);
  /// The lanes of a division that would be undefined behaviour.
  llvm::Value *badDivision(llvm::Instruction &Division);

  llvm::Value *either(llvm::Value *A, llvm::Value *B);
  /// The mask of the lanes in which an i1 or a vector of them is true.
  llvm::Value *where(llvm::Value *Condition);
  /// All lanes of a \p T if \p Mask has any.
  llvm::Value *spread(llvm::Value *Mask, llvm::Type *T);

private:
  llvm::Value *inherited(llvm::Instruction &I);
  llvm::Value *shuffled(llvm::ShuffleVectorInst &Shuffle);
  llvm::Value *created(llvm::Instruction &I);
  llvm::Value *overflow(llvm::Instruction &I);
  llvm::Value *lostBits(llvm::Instruction &I);
  llvm::Value *badConversion(llvm::Instruction &I);
  llvm::Value *badAddress(llvm::GetElementPtrInst &Address);
  llvm::Value *clean() { return Builder.getInt64(0); }

  llvm::IRBuilder<> &Builder;
  Reading Rules;
  llvm::DenseMap<llvm::Value *, llvm::Value *> Masks;
};

} // namespace nestfold::check

#endif
