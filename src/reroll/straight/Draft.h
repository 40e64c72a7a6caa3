#ifndef NESTFOLD_REROLL_STRAIGHT_DRAFT_H
#define NESTFOLD_REROLL_STRAIGHT_DRAFT_H

#include "reroll/straight/RunSearch.h"

#include "llvm/IR/PassManager.h"

namespace nestfold::straight {

/// A copy of a function in which runs are rolled. Unless it is adopted, it
/// leaves no trace, so a function that does not shrink compiles as before.
class Draft {
public:
  Draft(llvm::Function &Original, llvm::FunctionAnalysisManager &Analyses);
  Draft(const Draft &) = delete;
  Draft &operator=(const Draft &) = delete;
  ~Draft();

  llvm::Function &body() const { return *Body; }
  /// Puts the body in the place of the original's.
  void adopt();

  SearchResult Rolled;
  /// The bytes of the arrays that variables were gathered into.
  unsigned Gathered = 0;

private:
  llvm::Function &Original;
  llvm::FunctionAnalysisManager &Analyses;
  llvm::Function *Body;
};

} // namespace nestfold::straight

#endif
