// What is known where data decides: which row a search has picked, and whether
// a loop ends early.

#include "analysis/Bounds.h"
#include "analysis/Lifter.h"

#include "llvm/Analysis/LoopInfo.h"
#include "llvm/IR/Dominators.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace llvm;

namespace nestfold {

Lifted Lifter::opaque(Instruction &I) {
  bool IsPointer = I.getType()->isPointerTy();
  return {Polynomial(Symbols.opaque(I, Known.LI.getLoopDepth(I.getParent()),
                                    rangeOfType(I.getType(), IsPointer))),
          !IsPointer, IsPointer};
}

/// Any exit that is tested in every iteration limits the counter.
Lifter::MaybeLifted Lifter::lastOfSeveralExits(const Loop &L, Block &Where) {
  SmallVector<BasicBlock *, 4> Exits;
  L.getExitingBlocks(Exits);
  Steps += Exits.size();
  if (Steps > Counters::MaxSteps || !L.isLoopSimplifyForm() ||
      !Open.insert(&L).second)
    return std::nullopt;
  // The others are more likely checks that pass.
  partition(Exits, [&](BasicBlock *Exiting) { return L.isLoopLatch(Exiting); });
  MaybeLifted Last;
  for (BasicBlock *Exiting : Exits)
    if (Result<Lifted> Count = countUntil(L, *Exiting); Count && !Last) {
      Last = *Count;
      Last->Value += -int64_t(Known.DT.properlyDominates(Exiting, &Where));
    }
  Open.erase(&L);
  return Last;
}

/// The operands of which \p V is one. There are none unless it only chooses.
static MutableArrayRef<Use> alternativesOf(Value &V) {
  if (auto *Phi = dyn_cast<PHINode>(&V))
    return {Phi->op_begin(), Phi->op_end()};
  if (auto *Select = dyn_cast<SelectInst>(&V))
    return {Select->op_begin() + 1, Select->op_end()};
  return {};
}

std::optional<Polynomial> Lifter::extremeOf(const Symbol &Picked, bool Highest,
                                            Assumptions &Into) {
  constexpr unsigned MaxChoices = 16, StepsPerQuestion = 100;
  if (IsBoundingOpaque || (Steps += StepsPerQuestion) > Counters::MaxSteps)
    return std::nullopt;
  SaveAndRestore Bounding(IsBoundingOpaque, true);
  SmallSetVector<Value *, MaxChoices> Choices;
  Choices.insert(Picked.V);
  Assumptions Needs;
  std::optional<Polynomial> Extreme;
  for (size_t Next = 0; Next < Choices.size(); ++Next) {
    if (Next == MaxChoices || alternativesOf(*Choices[Next]).empty())
      return std::nullopt;
    for (Use &Input : alternativesOf(*Choices[Next])) {
      // An undefined value may as well be any of the others.
      if (isa<UndefValue>(Input))
        continue;
      auto *Chooser = cast<Instruction>(Input.getUser());
      auto *Phi = dyn_cast<PHINode>(Chooser);
      Block &From = Phi ? *Phi->getIncomingBlock(Input) : *Chooser->getParent();
      MaybeLifted L = read(*Input, From, Reading::Signed);
      if (!L)
        return std::nullopt;
      Needs.add(L->Needs);
      if (const Symbol *S = L->Value.asSymbol(); S && S->isOpaque()) {
        Choices.insert(S->V);
        continue;
      }
      Bounds Range(Values, Here.placeOf(From));
      std::optional<Polynomial> End = Highest ? Range.highest(L->Value, Needs)
                                              : Range.lowest(L->Value, Needs);
      if (!End)
        return std::nullopt;
      Extreme = !Extreme  ? *End
                : Highest ? Symbols.max(*Extreme, *End)
                          : Symbols.min(*Extreme, *End);
    }
  }
  Into.add(Needs);
  return Extreme;
}

} // namespace nestfold
