#ifndef NESTFOLD_TEST_UNIT_UPDATEDFUNCTION_H
#define NESTFOLD_TEST_UNIT_UPDATEDFUNCTION_H

#include "ParsedFunction.h"
#include "form/FormUpdater.h"
#include "form/Verification.h"

#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/ScalarEvolution.h"
#include "llvm/IR/Dominators.h"

namespace nestfold {

/// A parsed function with a `FormUpdater` that keeps its MemorySSA.
struct UpdatedFunction : ParsedFunction {
  explicit UpdatedFunction(llvm::StringRef IR) : ParsedFunction(IR) {
    fillCaches();
  }

  /// Only what ScalarEvolution has been asked can go stale.
  void fillCaches() const {
    const Facts &Known = facts();
    for (llvm::BasicBlock &Block : Known.F)
      for (llvm::Instruction &I : Block)
        if (Known.SE.isSCEVable(I.getType()) &&
            Known.DT.isReachableFromEntry(&Block))
          Known.SE.getSCEV(&I);
    for (const llvm::Loop *L : Known.LI.getLoopsInPreorder())
      Known.SE.getBackedgeTakenCount(L);
  }

  /// What -nestfold-verify would say; empty if all is well.
  std::string complaint(bool KeepsBackedges = false) const {
    return toString(
        verifyEverything(facts(), Form.memorySSA(), KeepsBackedges));
  }

  FormUpdater Form{facts(), &memorySSA(), /*VerifyEach=*/true};
};

} // namespace nestfold

#endif
