#ifndef NESTFOLD_SCHEDULE_PLACEGUARDS_H
#define NESTFOLD_SCHEDULE_PLACEGUARDS_H

#include "llvm/IR/PassManager.h"

namespace nestfold {

/// The attribute of a gate, the function that a nest's caller calls. The first
/// field of its result says whether a version ran. If none did, the call has
/// had no effect.
constexpr llvm::StringLiteral GateAttribute = "nestfold-gate";

/// Inlines the gates, after all other passes. Until then each is one call with
/// one way on to the original nest. ScalarEvolution looks back for conditions
/// only as far as paths meet, and would otherwise lose the bounds of its loops.
struct PlaceGuardsPass : llvm::PassInfoMixin<PlaceGuardsPass> {
  static constexpr llvm::StringLiteral Name = "nestfold-place-guards";
  static llvm::StringRef name() { return Name; }

  static llvm::PreservedAnalyses run(llvm::Module &M,
                                     llvm::ModuleAnalysisManager &Analyses);
};

} // namespace nestfold

#endif
