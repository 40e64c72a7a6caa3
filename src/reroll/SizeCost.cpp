#include "reroll/Cost.h"

#include "analysis/Accesses.h"

#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/ScalarEvolutionExpressions.h"
#include "llvm/Analysis/TargetTransformInfo.h"

using namespace llvm;

namespace nestfold {

/// A counter's step, its test and the branch.
static constexpr int LoopControl = 3;

/// Arithmetic on indices mostly vanishes into addresses, so it counts as free.
static int sizeOf(ArrayRef<Instruction *> Work, const Facts &Known) {
  int Size = 0;
  for (Instruction *I : SmallPtrSet<Instruction *, 32>(from_range, Work)) {
    InstructionCost Cost =
        Known.TTI.getInstructionCost(I, TargetTransformInfo::TCK_CodeSize);
    if (!isa<PHINode, GetElementPtrInst>(I) && Cost.isValid())
      Size += std::min<int>(Cost.getValue(), isa<CallBase>(I) ? 4 : 2);
  }
  return Size;
}

static int sizeOf(const SCEV *S) {
  int Size = 0;
  SCEVExprContains(S, [&](const SCEV *Part) {
    if (const auto *Quotient = dyn_cast<SCEVUDivExpr>(Part))
      Size += isPowerOf2_64(smallConstant(Quotient->getRHS()).value_or(0)) ? 1 : 3;
    else if (isa<SCEVMinMaxExpr>(Part))
      Size += 2;
    else if (isa<SCEVAddExpr, SCEVMulExpr>(Part))
      Size += int(Part->operands().size()) - 1;
    return false;
  });
  return Size;
}

/// One copy, and a step for each index that moves.
static int sizeOfCopy(const Pattern &Found, const Facts &Known) {
  int Size = 0;
  for (const Node *N : Found.Operations)
    Size += sizeOf(&N->model(), Known);
  for (const Node &Total : Found.ofKind(Node::Total))
    Size += int(Total.Operands.size());
  return Size;
}

int sizeSaved(const FlatPlan &Plan, const Facts &Known) {
  const Stretch &Run = Plan.Unrolled;
  if (!Run.Backedges)
    return sizeOf(Run.Work, Known) - sizeOfCopy(*Plan.Found, Known) -
           3 * LoopControl;
  int Setup = sizeOf(Run.count(Plan.CountType));
  for (PHINode &Phi : Run.Code->loop()->getExitBlock()->phis())
    Setup += 2 * Run.Index->isIndex(Phi.getIncomingValue(0));
  return sizeOf(Run.Work, Known) - sizeOfCopy(*Plan.Found, Known) - Setup + 2;
}

int sizeSaved(const MergePlan &Plan, const Facts &Known) {
  int Saved = sizeSaved(*Plan.Flat, Known);
  int Choices = 0;
  for (const Node &N : Plan.Flat->Found->ofKind(Node::Progression))
    Choices += !Plan.Starts.lookup(&N);
  for (const Stretch *Run : make_second_range(Plan.Where.Stretches))
    if (Run != &Plan.Flat->Unrolled)
      Saved += sizeOf(Run->Work, Known) + (Run->Code->loop() ? LoopControl : 0) -
               sizeOf(Run->count(Plan.CountType)) - 1 - 2 * Choices;
  return Saved;
}

int sizeSaved(const NestedPlan &Plan, const Facts &Known) {
  int Setup = 1 + LoopControl;
  for (const Node &N : Plan.Found->ofKind(Node::Progression))
    Setup += N.Step->isZero() ? 0 : 2;
  return sizeOf(Plan.Found->work(), Known) - sizeOfCopy(*Plan.Found, Known) -
         Setup;
}

} // namespace nestfold
