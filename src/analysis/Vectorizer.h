#ifndef NESTFOLD_ANALYSIS_VECTORIZER_H
#define NESTFOLD_ANALYSIS_VECTORIZER_H

#include "analysis/Facts.h"
#include "target/Machine.h"

#include "llvm/ADT/STLFunctionalExtras.h"
#include "llvm/ADT/SmallPtrSet.h"

namespace llvm {
class Instruction;
class Loop;
class PHINode;
class Value;
} // namespace llvm

/// What LLVM's loop vectoriser will make of the parts of a loop.
namespace nestfold {

class Accesses;
class Polynomial;

enum class PhiKind {
  /// A counter, a reduction in any order, or a value delayed by one iteration.
  Vectorizable,
  /// A floating-point reduction whose terms must keep their order.
  Ordered,
  General,
};

/// \p Phi is in the header of \p L.
PhiKind classifyPhi(llvm::PHINode &Phi, llvm::Loop &L, const Facts &Known);

enum class VectorForm {
  /// The instruction keeps its whole loop scalar.
  None,
  /// The vectoriser may scalarise the instruction, or give up.
  Uncertain,
  /// The instruction has a vector form. An access also needs a unit stride.
  Native,
};

VectorForm vectorFormOf(const llvm::Instruction &I, const Machine &Target,
                        const Facts &Known);

/// Whether an effect in \p Memory, or a phi of \p L for which \p IsSerial
/// holds, is certain to stop the vectoriser.
bool staysScalar(llvm::Loop &L, const Accesses &Memory,
                 llvm::function_ref<bool(llvm::PHINode &)> IsSerial);

/// Whether the vectoriser would also load the cells between those of \p Size
/// bytes that lie \p Stride bytes apart.
bool leavesGaps(const Polynomial &Stride, int64_t Size);
/// The loads of \p L for which it would.
llvm::SmallPtrSet<const llvm::Value *, 8> loadsWithGaps(const llvm::Loop &L,
                                                        const Accesses &Memory);

/// The cost of \p I on \p Lanes elements at once, as LLVM's vectorisers count
/// it. A simple instruction costs one.
double vectorCostOf(const llvm::Instruction &I, unsigned Lanes,
                    const Facts &Known);

} // namespace nestfold

#endif
