#ifndef NESTFOLD_FORTRAN_STATEMENTGUARD_H
#define NESTFOLD_FORTRAN_STATEMENTGUARD_H

#include "fortran/Section.h"
#include "fortran/Statement.h"

namespace nestfold::fortran {

/// Emits tests ahead of a statement. Both outcomes go on to the
/// statement, which tells them apart by phis.
class StatementGuard {
public:
  /// Requires the branches that the statement assumes.
  explicit StatementGuard(const Statement &S);

  /// Where all tests so far have held.
  llvm::IRBuilderBase &builder() { return B; }
  void require(llvm::Value *Condition);
  /// Says what stands for the temporary in the values that follow.
  void placeTemporaryAt(llvm::Value *Address);
  /// Computes an invariant value. Before it loads anything early, it requires
  /// that the loops around the load are not empty.
  llvm::Value *valueOf(llvm::Value &Invariant);
  /// What a certain load or store with an affine address touches, with an axis
  /// for each loop around it.
  Section sectionOf(llvm::Instruction &Access);

  /// Ends the tests, and returns whether they held.
  llvm::Value *finish();
  /// After `finish`, a value for each outcome.
  llvm::Value *choose(llvm::Value *IfHeld, llvm::Value *IfFailed);
  /// After `finish`, puts \p Otherwise in place of the `malloc` if the tests
  /// have held. Returns what the statement then uses.
  llvm::Value *allocateOnFailure(llvm::Value *Otherwise);

private:
  /// The value in the first iteration of every loop.
  llvm::Value *startOf(llvm::Value &Affine);
  /// What each iteration of \p L adds, in bytes for a pointer.
  llvm::Value *strideOf(llvm::Value &Affine, const llvm::Loop &L);

  const Statement &S;
  llvm::IRBuilder<> B;
  llvm::BasicBlock *Failed, *Joined;
  llvm::DenseMap<llvm::Value *, llvm::Value *> Starts;
  llvm::DenseMap<std::pair<llvm::Value *, const llvm::Loop *>, llvm::Value *>
      Strides;
};

/// Tells LLVM that from \p From on, no access of \p Some touches what one of
/// \p Others does. Those of \p Some lose their type tags, since they may have
/// come to touch another array.
void declareDisjoint(llvm::Instruction &From,
                     llvm::ArrayRef<llvm::Instruction *> Some,
                     llvm::ArrayRef<llvm::Instruction *> Others);

} // namespace nestfold::fortran

#endif
