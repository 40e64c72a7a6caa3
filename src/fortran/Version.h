#ifndef NESTFOLD_FORTRAN_VERSION_H
#define NESTFOLD_FORTRAN_VERSION_H

#include "fortran/Statement.h"

#include "llvm/Transforms/Utils/ValueMapper.h"

namespace nestfold::fortran {

/// The instructions of one function that may still be duplicated.
class CloneBudget {
public:
  /// Takes those of \p Nest, if so many are left.
  std::optional<Refusal> spend(const CountedLoop &Nest);

private:
  unsigned Spent = 0;
};

/// Gives \p Loop a new block that alone enters it.
llvm::BasicBlock *addPreheader(const CountedLoop &Loop);

/// Runs a copy of \p Nest, which has no results, if \p TakesCopy holds. Returns
/// the branch that chooses.
llvm::Instruction &cloneNest(const CountedLoop &Nest, llvm::Value *TakesCopy,
                             llvm::ValueToValueMapTy &Copies);

} // namespace nestfold::fortran

#endif
