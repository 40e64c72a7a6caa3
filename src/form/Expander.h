#ifndef NESTFOLD_FORM_EXPANDER_H
#define NESTFOLD_FORM_EXPANDER_H

#include "analysis/Symbols.h"

#include "llvm/IR/IRBuilder.h"

namespace nestfold {

/// Turns polynomials into IR, at the builder's insertion point.
class Expander {
public:
  /// Parameters are frozen at the end of \p Before, once each.
  explicit Expander(llvm::BasicBlock &Before) : Before(&Before) {}

  /// Gives a counter, a variable or a loaded symbol its value: an integer of
  /// any width, or a pointer. The guard binds the reloads that it covers.
  void bind(const Symbol &S, llvm::Value &V) {
    Bound[&S] = &V;
    Recent.clear();
  }

  /// \p P modulo the size of the integer type \p Ty.
  llvm::Value *integer(llvm::IRBuilderBase &B, const Polynomial &P,
                       llvm::Type *Ty);
  /// \p Address must have a base.
  llvm::Value *pointer(llvm::IRBuilderBase &B, const Polynomial &Address);
  /// Whichever of the two \p Ty calls for.
  llvm::Value *value(llvm::IRBuilderBase &B, const Polynomial &P,
                     llvm::Type *Ty);
  /// \p P as an i64. Where that might wrap, the test for it joins \p Wrapped,
  /// which all calls in one block must share.
  llvm::Value *checked(llvm::IRBuilderBase &B, const Polynomial &P,
                       llvm::Value *&Wrapped);

private:
  llvm::Value *sum(llvm::IRBuilderBase &B, const Polynomial &P, llvm::Type *Ty,
                   llvm::Value **Wrapped);
  llvm::Value *symbol(llvm::IRBuilderBase &B, const Symbol &S, llvm::Type *Ty,
                      llvm::Value **Wrapped);
  llvm::Value *compound(llvm::IRBuilderBase &B, const Symbol &S,
                        llvm::Value **Wrapped);
  llvm::Value *leaf(llvm::IRBuilderBase &B, const Symbol &S);
  llvm::Value *reuse(llvm::IRBuilderBase &B, const Polynomial &P,
                     llvm::Type *Ty, bool Checked) const;

  llvm::BasicBlock *Before;
  llvm::DenseMap<const Symbol *, llvm::Value *> Bound;

  /// What has been computed at the end of one block since the last `bind`.
  struct Computed {
    Polynomial Value;
    llvm::WeakTrackingVH Result;
    bool Checked;
  };
  llvm::SmallVector<Computed, 0> Recent;
};

} // namespace nestfold

#endif
