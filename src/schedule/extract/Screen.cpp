#include "schedule/extract/Screen.h"

#include "analysis/Nest.h"
#include "compat/Containers.h"
#include "form/FormQueries.h"
#include "report/Describe.h"
#include "schedule/extract/Draft.h"
#include "schedule/extract/Errno.h"
#include "schedule/extract/Locals.h"
#include "schedule/ir/Operations.h"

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
          !isa<MemIntrinsic, LifetimeIntrinsic>(I) && !marksStack(I) &&
          !isHint(I) && !isComplexArithmetic(I) && !onlyErrorOf(I, Known) &&
          !onlyComputes(I) && likelyCallees(I).empty())
        return refuseEffect(I);
    }
  }
  return std::nullopt;
}

bool mayGainAlone(const Loop &L) {
  constexpr unsigned Much = 6;
  unsigned Arithmetic = 0, Stores = 0;
  bool Calls = false, Compares = false;
  for (const BasicBlock *Block : L.blocks())
    for (const Instruction &I : *Block) {
      // That is for nestfold-unswitch.
      if (isa<SwitchInst>(I))
        return false;
      const auto *Call = dyn_cast<CallBase>(&I);
      Intrinsic::ID Which = Call ? Call->getIntrinsicID() : 0;
      if (I.getOpcode() == Instruction::FDiv || Which == Intrinsic::sqrt)
        Arithmetic += Much;
      else if (I.getType()->isFloatingPointTy())
        Arithmetic += isa<BinaryOperator>(I) || Which == Intrinsic::fmuladd;
      Calls |=
          Call && !Call->getType()->isVoidTy() && !schedule::isLaneWise(Which);
      Compares |= (isa<CmpInst>(I) && &I != L.getLatchCmpInst()) ||
                  Which == Intrinsic::maxnum || Which == Intrinsic::minnum;
      Stores += isa<StoreInst>(I);
    }
  bool Carries = any_of(L.getHeader()->phis(), [](const PHINode &Phi) {
    const auto *Flags = dyn_cast<FPMathOperator>(Phi.getIncomingValue(0));
    const auto *Other = dyn_cast<FPMathOperator>(Phi.getIncomingValue(1));
    return Phi.getType()->isFloatingPointTy() && !(Flags && Flags->isFast()) &&
           !(Other && Other->isFast());
  });
  bool IsSearch =
      Compares && !Calls &&
      (Carries || (!Stores && range_size(L.getHeader()->phis()) > 2));
  return IsSearch || ((Calls || Carries) && Arithmetic >= Much) ||
         (Stores > 1 && Arithmetic && L.getNumBlocks() > 1);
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
        insertAll(Starts, Start->operand_values());
    }
  }
  return false;
}

} // namespace nestfold::extract
