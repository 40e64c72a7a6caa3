#ifndef NESTFOLD_SCHEDULE_EMIT_VALUES_H
#define NESTFOLD_SCHEDULE_EMIT_VALUES_H

#include "form/Expander.h"
#include "schedule/emit/CodeBuilder.h"
#include "schedule/ir/Kernel.h"

namespace nestfold::schedule {

/// Writes the expressions and the stores of a version.
class ValueEmitter {
public:
  /// An array, or one of its levels.
  using Region = std::pair<const Array *, int64_t>;

  /// Takes the kernel's signature from the arguments of the builder's function.
  ValueEmitter(const Kernel &K, BlockRef Root, CodeBuilder &B);
  /// Continues \p Outer in another function, which is to run \p Nodes and to
  /// capture the values that it uses.
  ValueEmitter(ValueEmitter &Outer, BlockRef Nodes, CodeBuilder &B);

  void bind(const Symbol &Variable, llvm::Value &Index) {
    Expand.bind(Variable, Index);
    Bindings[&Variable] = &Index;
  }
  llvm::Value *index(const Polynomial &P) {
    return Expand.integer(B, P, B.getInt64Ty());
  }
  /// See `Expander::checked`.
  llvm::Value *checked(const Polynomial &P, llvm::Value *&Wrapped) {
    return Expand.checked(B, P, Wrapped);
  }
  /// Where a buffer starts.
  void place(const Array &Buffer, llvm::Value &Start) {
    Bases[&Buffer] = &Start;
  }
  llvm::AllocaInst *scalar(const Array &Of);

  /// Computes all of \p Roots, and returns them. A null one stays null.
  llvm::SmallVector<llvm::Value *> compute(llvm::ArrayRef<const Expr *> Roots);
  void store(const Access &To, llvm::Value *V, llvm::Value *Mask);

  /// The accesses of the parallel loop being written, or null.
  llvm::MDNode *AccessGroup = nullptr;

private:
  void declareAliasScopes(BlockRef Root);
  llvm::Instruction *annotate(llvm::Instruction *I, Region Of,
                              const llvm::Instruction *Origin);
  llvm::Value *addressOf(const Access &A);
  llvm::Value *load(const Expr &E, llvm::ArrayRef<llvm::Value *> Operands);
  llvm::Value *apply(const Expr &E, llvm::ArrayRef<llvm::Value *> Operands);
  llvm::Value *fillIdle(llvm::Value *V, llvm::Value *Mask);
  llvm::Value *computeOne(const Expr &E,
                          llvm::ArrayRef<llvm::Value *> Operands);

  const Kernel &K;
  CodeBuilder &B;
  Expander Expand;
  llvm::Argument *FirstInput;
  llvm::DenseMap<const Symbol *, llvm::Value *> Bindings;
  llvm::DenseMap<const Array *, llvm::Value *> Bases;
  llvm::DenseMap<const Array *, llvm::AllocaInst *> Scalars;
  /// Null stands for any array that is only read.
  llvm::DenseMap<Region, llvm::AAMDNodes> AliasScopes;
};

} // namespace nestfold::schedule

#endif
