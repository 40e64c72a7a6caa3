#ifndef NESTFOLD_FORM_CLOSEDSSA_H
#define NESTFOLD_FORM_CLOSEDSSA_H

#include "form/FormUpdater.h"

#include "llvm/ADT/DenseMap.h"

namespace nestfold {

/// Whether \p U reads a value of \p L after the loop, other than by a phi in an
/// exit block. Tokens and unreachable code are exempt.
bool escapesLoop(const llvm::Use &U, const llvm::Loop &L,
                 const llvm::DominatorTree &DT);
/// Whether any use of \p I does.
bool escapesLoop(const llvm::Instruction &I, const llvm::Loop &L,
                 const llvm::DominatorTree &DT);

/// Puts single values into LCSSA form.
///
///   loop:  %x = ...            loop:  %x = ...
///   exit:  use %x        =>    exit:  %x.lcssa = phi [%x, %loop]
///                                     use %x.lcssa
///
/// It remembers the exits of loops, so it must not outlive a change of the CFG.
class LoopCloser {
public:
  LoopCloser(const Facts &Known, FormUpdater &Form)
      : Known(Known), Form(Form) {}

  /// Returns whether the IR changed.
  bool closeUses(llvm::Instruction &I);

  /// Closes what \p Block reads, after it has dropped out of a loop.
  void closeOperandsIn(llvm::BasicBlock &Block);

private:
  using ExitList = llvm::SmallVector<llvm::BasicBlock *, 2>;
  using Worklist = llvm::SmallVectorImpl<llvm::Instruction *>;

  const ExitList &exitsOf(const llvm::Loop &L);
  bool closeOneLevel(llvm::Instruction &I, Worklist &NewPhis);
  void routeThroughExits(llvm::Instruction &I, const llvm::Loop &L,
                         llvm::SmallVectorImpl<llvm::Use *> &Escaping,
                         Worklist &NewPhis);

  const Facts &Known;
  FormUpdater &Form;
  llvm::DenseMap<const llvm::Loop *, ExitList> Exits;
};

} // namespace nestfold

#endif
