#include "reroll/straight/Finish.h"

#include "compat/Containers.h"
#include "reroll/straight/Run.h"
#include "reroll/straight/WideShifts.h"

#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/MDBuilder.h"

using namespace llvm;

namespace nestfold::straight {

static LoadInst *loadBehind(Value *Arm) {
  while (isa<CastInst, FreezeInst>(Arm))
    Arm = cast<Instruction>(Arm)->getOperand(0);
  return dyn_cast<LoadInst>(Arm);
}

/// Without a loop that indexes it, the cell might have been a register.
static bool readsStack(const LoadInst *Load) {
  return Load &&
         isa<AllocaInst>(getUnderlyingObject(Load->getPointerOperand()));
}

/// The x86 back end makes a branch of a selection in a loop, or of one that
/// loads an arm. Every back end makes one load of two, and selects its address.
static bool keepConstantTime(SelectInst &Select, bool IsInLoop) {
  LoadInst *Arms[] = {loadBehind(Select.getTrueValue()),
                      loadBehind(Select.getFalseValue())};
  auto *OnStack = find_if(Arms, readsStack);
  bool HasStackArm = OnStack != std::end(Arms);
  if (!HasStackArm && !IsInLoop)
    return false;
  Select.setMetadata(LLVMContext::MD_unpredictable,
                     MDBuilder(Select.getContext()).createUnpredictable());
  if (HasStackArm && Arms[0] && Arms[1])
    (*OnStack)->setVolatile(true);
  return true;
}

bool finishRolledLoops(Function &F, const LoopInfo &Loops) {
  SmallSetVector<BasicBlock *, 8> Rolled;
  for (const Loop *L : Loops.getLoopsInPreorder())
    if (findOptionMDForLoop(L, RolledMark))
      insertAll(Rolled, L->blocks());
  if (Rolled.empty())
    return false;
  bool Changed = false;
  for (BasicBlock *Block : Rolled)
    Changed |= splitWideShifts(*Block);
  for (Instruction &I : instructions(F))
    if (auto *Select = dyn_cast<SelectInst>(&I))
      Changed |= keepConstantTime(*Select, Rolled.contains(I.getParent()));
  return Changed;
}

PreservedAnalyses FinishRolledPass::run(Function &F,
                                        FunctionAnalysisManager &Analyses) {
  if (!finishRolledLoops(F, Analyses.getResult<LoopAnalysis>(F)))
    return PreservedAnalyses::all();
  PreservedAnalyses Preserved;
  Preserved.preserveSet<CFGAnalyses>();
  return Preserved;
}

} // namespace nestfold::straight
