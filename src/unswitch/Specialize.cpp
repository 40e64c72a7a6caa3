#include "unswitch/Specialize.h"

#include "form/Trace.h"

#include "llvm/Analysis/LoopInfo.h"
#include "llvm/IR/IRBuilder.h"

using namespace llvm;

namespace nestfold {

Value *conditionOf(BasicBlock &Block) {
  Instruction *End = Block.getTerminator();
  return isa<SwitchInst, BranchInst>(End) && End->getNumSuccessors() > 1
             ? End->getOperand(0)
             : nullptr;
}

BasicBlock &successorFor(BasicBlock &Block, ConstantInt &Case) {
  if (auto *Switch = dyn_cast<SwitchInst>(Block.getTerminator()))
    return *Switch->findCaseValue(&Case)->getCaseSuccessor();
  return *Block.getTerminator()->getSuccessor(Case.isZero());
}

void assumeCase(Loop &L, Value &Chooser, ConstantInt &Case, Workspace &W) {
  traceRewrite(W, *L.getLoopPreheader(), "unswitch");
  W.Form.forget(L);
  auto Chooses = [&](BasicBlock *Block) {
    return conditionOf(*Block) == &Chooser &&
           !W.Known.LI.getLoopFor(Block)->isLoopExiting(Block);
  };
  for (const auto *Block = find_if(L.blocks(), Chooses); Block != L.block_end();
       Block = find_if(L.blocks(), Chooses))
    W.Form.foldBranch(*(*Block)->getTerminator(), successorFor(**Block, Case));
}

Loop &specialize(Loop &L, Value &Chooser, ConstantInt &Case, Workspace &W) {
  Loop &Others = W.Form.cloneAsFallback(L);
  IRBuilder<> B(L.getLoopPreheader()->getTerminator());
  B.SetCurrentDebugLocation(L.getStartLoc());
  // The loop may never come to its branch.
  W.Form.leaveUnless(*B.CreateICmpEQ(B.CreateFreeze(&Chooser), &Case), L,
                     Others, /*IsLikely=*/false);
  assumeCase(L, Chooser, Case, W);
  return Others;
}

} // namespace nestfold
