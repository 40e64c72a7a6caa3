#ifndef NESTFOLD_ANALYSIS_REDUCTION_H
#define NESTFOLD_ANALYSIS_REDUCTION_H

#include "llvm/ADT/SetVector.h"
#include "llvm/Analysis/IVDescriptors.h"

#include <optional>

namespace nestfold {

/// A value that a loop folds its terms into with one operation, while nothing
/// in the loop sees a partial result.
///
///   for i: for j: if (a[i][j] > 0) s += a[i][j]
struct Reduction {
  /// In the header of the loop.
  llvm::PHINode *Phi;
  llvm::RecurKind Kind;
  /// The operations, and the phis and selects that pass partial results on, in
  /// the loop and in its subloops.
  llvm::SmallSetVector<llvm::Instruction *, 8> Chain;
  /// Whether the terms may be combined in any order, once the operations have
  /// lost the flags that can make poison.
  bool MayReorder;

  /// "add", "smax" and so on.
  llvm::StringRef operation() const;
};

/// How \p I folds a term into a partial result that is its operand \p Partial.
std::optional<llvm::RecurKind> foldKindOf(const llvm::Instruction &I,
                                          unsigned Partial);

/// \p Phi is in the header of \p L.
std::optional<Reduction> reductionOf(llvm::PHINode &Phi, const llvm::Loop &L);

} // namespace nestfold

#endif
