#include "schedule/PlaceGuards.h"

#include "schedule/SplitEntry.h"
#include "schedule/emit/Fusion.h"
#include "schedule/emit/IdleLanes.h"

#include "llvm/ADT/MapVector.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/Module.h"
#include "llvm/Transforms/Scalar/ADCE.h"
#include "llvm/Transforms/Scalar/InstSimplifyPass.h"
#include "llvm/Transforms/Scalar/SimplifyCFG.h"
#include "llvm/Transforms/Utils/Cloning.h"

using namespace llvm;

namespace nestfold {

/// Gives \p Field of a gate's result a phi of its own, so that a check that
/// fails can lead straight to the original nest.
static void threadField(ExtractValueInst &Field) {
  auto *Result = dyn_cast<PHINode>(Field.getAggregateOperand());
  if (!Result)
    return;
  PHINode *Own =
      PHINode::Create(Field.getType(), Result->getNumIncomingValues(), "",
                      Result->getIterator());
  for (auto [From, Value] : zip(Result->blocks(), Result->incoming_values())) {
    int Earlier = Own->getBasicBlockIndex(From);
    Own->addIncoming(Earlier >= 0
                         ? Own->getIncomingValue(Earlier)
                         : IRBuilder<>(From->getTerminator())
                               .CreateExtractValue(Value, Field.getIndices()),
                     From);
  }
  Field.replaceAllUsesWith(Own);
  Field.eraseFromParent();
  if (Result->use_empty())
    Result->eraseFromParent();
}

static void inlineGate(CallInst &Call) {
  SmallVector<WeakVH> Users(Call.users());
  InlineFunctionInfo Info;
  if (InlineFunction(Call, Info).isSuccess())
    for (Value *Each : Users)
      if (auto *Field = dyn_cast_or_null<ExtractValueInst>(Each))
        threadField(*Field);
}

PreservedAnalyses PlaceGuardsPass::run(Module &M,
                                       ModuleAnalysisManager &Analyses) {
  MapVector<Function *, SmallVector<CallInst *>> Calls;
  SmallVector<Function *> Gates;
  bool IsFenced = false;
  for (Function &F : M) {
    IsFenced |= schedule::fenceProducts(F);
    IsFenced |= schedule::fillPairedDivisions(F);
  }
  for (Function &F : M)
    if (F.hasFnAttribute(GateAttribute)) {
      Gates.push_back(&F);
      for (User *Each : F.users())
        if (auto *Call = dyn_cast<CallInst>(Each);
            Call && Call->getCalledOperand() == &F)
          Calls[Call->getFunction()].push_back(Call);
    }
  if (Gates.empty() && !IsFenced)
    return PreservedAnalyses::all();

  auto &ByFunction =
      Analyses.getResult<FunctionAnalysisManagerModuleProxy>(M).getManager();
  FunctionPassManager Cleanup;
  Cleanup.addPass(InstSimplifyPass());
  Cleanup.addPass(SimplifyCFGPass());
  Cleanup.addPass(ADCEPass());
  for (auto &[F, Own] : Calls) {
    if (Function *Original = schedule::splitEntry(*F, Own))
      Cleanup.run(*Original, ByFunction);
    for (CallInst *Call : Own)
      inlineGate(*Call);
    ByFunction.invalidate(*F, PreservedAnalyses::none());
    Cleanup.run(*F, ByFunction);
  }
  for (Function *Gate : Gates)
    if (Gate->hasLocalLinkage() && Gate->use_empty()) {
      ByFunction.clear(*Gate, Gate->getName());
      Gate->eraseFromParent();
    }
  return PreservedAnalyses::none();
}

} // namespace nestfold
