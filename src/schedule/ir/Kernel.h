#ifndef NESTFOLD_SCHEDULE_IR_KERNEL_H
#define NESTFOLD_SCHEDULE_IR_KERNEL_H

#include "schedule/ir/Tree.h"

#include "llvm/ADT/StringMap.h"

#include <deque>

namespace nestfold::schedule {

/// A nest as a function that stands alone: its signature, the tree that the
/// program wrote, and the memory of every tree that is derived from it.
class Kernel {
public:
  Kernel(llvm::LLVMContext &Context, const llvm::DataLayout &Layout)
      : Context(Context), Layout(Layout) {}
  Kernel(const Kernel &) = delete;
  Kernel &operator=(const Kernel &) = delete;

  llvm::LLVMContext &Context;
  const llvm::DataLayout &Layout;
  SymbolTable Symbols;

  /// \name The signature
  /// @{
  /// The integers that bounds and subscripts mention.
  llvm::SmallVector<const Symbol *> Parameters;
  llvm::SmallVector<const Array *> Arguments;
  /// The types of the other values that it is given.
  llvm::SmallVector<llvm::Type *> Inputs;
  /// The scalars that it returns. No `Alloc` declares them.
  llvm::SmallVector<const Array *> Results;
  /// @}

  Block Original;

  const Symbol &addParameter(const llvm::Twine &Name, Interval Range = {});
  /// The loop variable of that name. A name such as "j.2" is for a loop that
  /// was made from the loop "j".
  const Symbol &variable(const llvm::Twine &Name, unsigned Depth = 1);
  /// Null if there is no such variable or parameter.
  const Symbol *findSymbol(llvm::StringRef Name) const {
    return Names.lookup(Name);
  }

  const Array &add(Array New) { return Arrays.emplace_back(std::move(New)); }
  const For *add(For New) { return &Loops.emplace_back(std::move(New)); }
  const If *add(If New) { return &Branches.emplace_back(std::move(New)); }
  const Assign *add(Assign New) {
    return &Assignments.emplace_back(std::move(New));
  }
  const Alloc *add(Alloc New) { return &Allocs.emplace_back(std::move(New)); }
  /// A copy of the `For` or `If` \p Like, with another body.
  const Node *withBody(const Node &Like, BlockRef Body);

  /// \name Expressions
  /// @{
  const Expr &intern(Expr Wanted);
  const Expr &constant(llvm::Constant &Literal);
  const Expr &index(const Polynomial &Value, llvm::Type *Ty);
  const Expr &load(const Access &From);
  const Expr &apply(const Operation &Op, llvm::Type *Ty,
                    llvm::ArrayRef<const Expr *> Operands);
  /// An operation that the program did not have, and that has no flags.
  const Expr &apply(unsigned Opcode, llvm::Type *Ty,
                    llvm::ArrayRef<const Expr *> Operands) {
    return apply({.Opcode = Opcode}, Ty, Operands);
  }
  /// @}

  int64_t sizeOf(llvm::Type *Ty) const;
  /// How many nodes and expressions have been asked for: a measure of work.
  size_t size() const {
    return Loops.size() + Branches.size() + Assignments.size() + Lookups;
  }

private:
  llvm::StringMap<const Symbol *> Names;
  std::deque<Array> Arrays;
  std::deque<For> Loops;
  std::deque<If> Branches;
  std::deque<Assign> Assignments;
  std::deque<Alloc> Allocs;
  std::deque<Expr> Expressions;
  llvm::DenseMap<unsigned, llvm::SmallVector<const Expr *, 1>> ByHash;
  size_t Lookups = 0;
};

/// The only access to \p Scalar.
inline Access accessTo(const Array &Scalar) {
  return {&Scalar, Scalar.Element};
}

/// "j" for the variables "j" and "j.2".
inline llvm::StringRef stemOf(const Symbol &Variable) {
  return Variable.Name.split('.').first;
}

/// Trees do not hold the user's names, so a remark is written with "{j}" for a
/// loop or "{A}" for an array, and the names are filled in last.
inline std::string labelOf(const Symbol &Variable) {
  return '{' + stemOf(Variable).str() + '}';
}
inline std::string labelOf(const Array &Of) { return '{' + Of.Name + '}'; }

} // namespace nestfold::schedule

#endif
