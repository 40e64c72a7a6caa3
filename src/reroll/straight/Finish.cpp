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

/// Looks through what the back end may fold into a narrower or a wider load.
static LoadInst *loadBehind(Value *Arm) {
  constexpr unsigned MaxDepth = 8;
  for (unsigned Depth = 0; Depth < MaxDepth; ++Depth)
    if (auto *I = dyn_cast<Instruction>(Arm);
        isa_and_nonnull<CastInst, FreezeInst>(I) ||
        (isa_and_nonnull<BinaryOperator>(I) && isa<Constant>(I->getOperand(1))))
      Arm = I->getOperand(0);
  return dyn_cast<LoadInst>(Arm);
}

/// Whether the copies may have had the value in a register or as an immediate.
static bool readsStackOrTable(const LoadInst &Load) {
  const Value *Object = getUnderlyingObject(Load.getPointerOperand());
  const auto *Table = dyn_cast<GlobalVariable>(Object);
  return isa<AllocaInst>(Object) || (Table && Table->isConstant());
}

/// A back end may make a branch of a selection in a loop, or of one whose arm
/// is a load. It may also make one load of two, and select its address. It does
/// none of that to a volatile load and an unpredictable selection.
static bool keepConstantTime(SelectInst &Select, bool IsInLoop) {
  bool IsAtRisk = IsInLoop;
  for (Value *Arm : drop_begin(Select.operand_values()))
    if (LoadInst *Load = loadBehind(Arm); Load && readsStackOrTable(*Load)) {
      Load->setVolatile(true);
      IsAtRisk = true;
    }
  if (IsAtRisk)
    Select.setMetadata(LLVMContext::MD_unpredictable,
                       MDBuilder(Select.getContext()).createUnpredictable());
  return IsAtRisk;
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
