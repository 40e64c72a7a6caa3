#include "schedule/codegen/Cleanup.h"

#include "analysis/Effects.h"

#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/Dominators.h"

using namespace llvm;

namespace nestfold {

static bool isArithmetic(const Instruction &I) {
  return !isa<PHINode, FreezeInst>(I) && !I.mayReadOrWriteMemory() &&
         isSafeToSpeculativelyExecute(&I);
}

void cleanUp(ArrayRef<BasicBlock *> Blocks, ArrayRef<Instruction *> RowLoads,
             Workspace &W) {
  const LoopInfo &LI = W.Known.LI;
  SmallPtrSet<const BasicBlock *, 32> IsNew(from_range, Blocks);
  SmallPtrSet<const Instruction *, 32> IsRow(from_range, RowLoads);
  DenseMap<unsigned, SmallVector<Instruction *, 1>> Computed;
  SmallVector<Value *> All;
  for (BasicBlock *Block : Blocks)
    for (Instruction &I : make_early_inc_range(*Block)) {
      bool Loads = IsRow.contains(&I);
      bool MustRun = Loads || mayRaiseFPException(I);
      if (!Loads && !isArithmetic(I)) {
        All.push_back(&I);
        continue;
      }
      for (const Loop *L = LI.getLoopFor(Block);
           L && IsNew.contains(L->getHeader()) &&
           L->hasLoopInvariantOperands(&I) &&
           (!MustRun || W.Known.DT.dominates(I.getParent(), L->getLoopLatch()));
           L = L->getParentLoop()) {
        I.moveBefore(L->getLoopPreheader()->getTerminator()->getIterator());
        I.dropUBImplyingAttrsAndMetadata();
      }
      // DenseMap reserves the two largest keys.
      auto &Alike = Computed[unsigned(hash_combine(
                                 I.getOpcode(),
                                 hash_combine_range(I.operand_values()))) >>
                             1];
      const auto *Same = find_if(Alike, [&](const Instruction *Other) {
        const Loop *Home = LI.getLoopFor(Other->getParent());
        return Other->isIdenticalTo(&I) && (!Home || Home->contains(&I)) &&
               W.Known.DT.dominates(Other, &I);
      });
      if (Same == Alike.end()) {
        Alike.push_back(&I);
        All.push_back(&I);
      } else {
        I.replaceAllUsesWith(*Same);
        I.eraseFromParent();
      }
    }
  W.Form.eraseDeadCode(All);
}

} // namespace nestfold
