#include "schedule/extract/Screen.h"

#include "analysis/Nest.h"
#include "form/FormQueries.h"
#include "report/Describe.h"
#include "schedule/extract/Draft.h"
#include "schedule/extract/Errno.h"
#include "schedule/extract/Locals.h"

#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/ScalarEvolutionExpressions.h"
#include "llvm/IR/IntrinsicInst.h"

using namespace llvm;

namespace nestfold::extract {

std::optional<Refusal> screen(ArrayRef<BasicBlock *> Blocks,
                              const Facts &Known) {
  unsigned Size = 0;
  for (const BasicBlock *Block : Blocks) {
    if (Known.LI.isLoopHeader(Block)) {
      const Loop &L = *Known.LI.getLoopFor(Block);
      if (!hasCanonicalForm(L))
        return refuse(Reason::NoCanonicalForm);
      if (!(L.getExitingBlock() && L.getExitBlock()) && !endsAtLatchOrFails(L))
        return refuse(Reason::EarlyExit, placeOf(L));
    }
    for (const Instruction &I : *Block) {
      if (++Size > Draft::MaxInstructions)
        return overBudget("the size of the nest", Draft::MaxInstructions);
      if (isa<CallBase>(I) && I.mayHaveSideEffects() &&
          !isa<MemIntrinsic, LifetimeIntrinsic>(I) && !marksStack(I) && !isHint(I) &&
          !isComplexArithmetic(I) && !onlyErrorOf(I, Known))
        return refuseEffect(I);
    }
  }
  return std::nullopt;
}

bool isRemainder(const Loop &Nest, const Facts &Known) {
  constexpr size_t MaxValues = 16;
  auto StepOf = [&](Value *V) -> int64_t {
    auto *Counter = V->getType()->isIntegerTy()
                        ? dyn_cast<SCEVAddRecExpr>(Known.SE.getSCEV(V))
                        : nullptr;
    auto *Step =
        Counter ? dyn_cast<SCEVConstant>(Counter->getStepRecurrence(Known.SE))
                : nullptr;
    return Step ? Step->getAPInt().trySExtValue().value_or(0) : 0;
  };
  for (PHINode &Counter : Nest.getHeader()->phis()) {
    int64_t Step = StepOf(&Counter);
    SmallSetVector<Value *, MaxValues> Starts;
    Starts.insert(Counter.getIncomingValueForBlock(Nest.getLoopPreheader()));
    for (size_t Next = 0; Step > 0 && Next < std::min(Starts.size(), MaxValues);
         ++Next) {
      auto *Start = dyn_cast<Instruction>(Starts[Next]);
      const Loop *Home =
          Start ? Known.LI.getLoopFor(Start->getParent()) : nullptr;
      if (Home && !Home->contains(&Nest) && StepOf(Start) > Step)
        return true;
      if (isa_and_nonnull<PHINode, CastInst>(Start) &&
          !Known.LI.isLoopHeader(Start->getParent()))
        Starts.insert_range(Start->operand_values());
    }
  }
  return false;
}

} // namespace nestfold::extract
