#ifndef NESTFOLD_ANALYSIS_VECTORIZER_H
#define NESTFOLD_ANALYSIS_VECTORIZER_H

#include "analysis/Facts.h"

namespace llvm {
class Instruction;
class Loop;
class PHINode;
} // namespace llvm

/// What LLVM's loop vectoriser will make of the parts of a loop. These are for
/// cost models only.
namespace nestfold {

enum class PhiKind {
  /// A counter, a reduction in any order, or a value delayed by one iteration.
  Vectorizable,
  /// A floating-point reduction whose terms must keep their order.
  Ordered,
  General,
};

/// \p Phi is in the header of \p L.
PhiKind classifyPhi(llvm::PHINode &Phi, llvm::Loop &L, const Facts &Known);

/// \p Effect is one of `Accesses::effects`.
bool hasNoVectorForm(const llvm::Instruction &Effect, const Facts &Known);

} // namespace nestfold

#endif
