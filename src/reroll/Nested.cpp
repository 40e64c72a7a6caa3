#include "reroll/Nested.h"

#include "analysis/Accesses.h"
#include "analysis/Target.h"
#include "compat/Containers.h"
#include "compat/IR.h"
#include "report/Describe.h"
#include "reroll/Order.h"

#include "llvm/Analysis/LoopInfo.h"
#include "llvm/IR/Dominators.h"
#include "llvm/Transforms/Utils/ScalarEvolutionExpander.h"

using namespace llvm;

namespace nestfold {

using InstructionSet = SmallPtrSet<const Instruction *, 32>;

/// The first place on the spine after \p Last.
static Instruction &placeAfter(Instruction &Last, const Body &Code) {
  if (const BasicBlock *Fork = Code.placeOf(Last).Fork)
    return *Code.conditional(*Fork).back()->getFirstInsertionPt();
  return *Last.getNextNode();
}

static bool comesAfterLoop(const User &U, const NestedPlan &Plan) {
  const Body &Code = *Plan.Code;
  const auto *Phi = dyn_cast<PHINode>(&U);
  if (Phi && Phi->getParent() == Code.loop()->getHeader())
    return true;
  return Code.position(Code.contains(&U) ? &U : &Code.exitTest()) >=
         Code.position(Plan.Before);
}

/// The old instructions that are still needed beside the new loop.
static InstructionSet survivorsOf(const NestedPlan &Plan,
                                  const InstructionSet &Work) {
  const Body &Code = *Plan.Code;
  InstructionSet Live;
  SmallVector<Instruction *> Open;
  auto Keep = [&](Value *V) {
    if (Code.contains(V) && Live.insert(cast<Instruction>(V)).second)
      Open.push_back(cast<Instruction>(V));
  };
  auto KeepOperands = [&](Instruction &I) {
    for (Value *V : I.operand_values())
      if (!Plan.Results.contains(V) || !comesAfterLoop(I, Plan))
        Keep(V);
  };
  for_each(Plan.Found->inputs(), Keep);
  for (Instruction *I : Code.instructions())
    if (Code.headerPhi(I) || (I->isTerminator() && !Code.placeOf(*I).Fork))
      Keep(I);
  for (Instruction *I : Code.effects())
    if (!Work.contains(I))
      Keep(I);
  for (PHINode &Phi : Code.loop()->getExitBlock()->phis())
    KeepOperands(Phi);

  while (!Open.empty()) {
    Instruction &I = *Open.pop_back_val();
    KeepOperands(I);
    const BasicBlock *Fork = Code.placeOf(I).Fork;
    if (Fork && !Live.contains(Fork->getTerminator()))
      for (BasicBlock *Arm : Code.conditional(*Fork).drop_back())
        Keep(Arm->getTerminator());
  }
  return Live;
}

/// Checks that the copies may run together, after the survivors before them.
static std::optional<Refusal> whyNotAfterSurvivors(const NestedPlan &Plan,
                                                   const InstructionSet &Live,
                                                   Indices &Index,
                                                   const Facts &Known) {
  const Body &Code = *Plan.Code;
  SmallVector<Instruction *, 0> Order;
  copy_if(Code.instructions().take_front(Code.position(Plan.Before) - 1),
          std::back_inserter(Order),
          [&](Instruction *I) { return Live.contains(I); });
  append_range(Order, Plan.Found->newOrder());
  return whyNotInOrder(Order, Code, Index, Known);
}

bool inputsAreReady(const Pattern &Found, const Body &Code, Instruction &Before,
                    const Facts &Known) {
  SCEVExpander Expand = expanderFor(Known.SE, "");
  return all_of(Found.inputs(),
                [&](Value *V) {
                  return !Code.contains(V) || Known.DT.dominates(V, &Before);
                }) &&
         all_of(Found.ofKind(PatternNode::Progression),
                [&](const PatternNode &N) {
                  return expandsInline(Known.F, *N.First) &&
                         expandsInline(Known.F, *N.Step) &&
                         Expand.isSafeToExpand(N.First) &&
                         Expand.isSafeToExpandAt(N.Step, &Before);
                });
}

Result<NestedPlan> planNested(const Pattern &Found, const Body &Code,
                              Indices &Index, const Facts &Known) {
  SmallVector<Instruction *, 0> Copies = Found.work();
  NestedPlan Plan{&Found, &Code};
  Plan.Before =
      &placeAfter(**max_element(Copies,
                                [&](Instruction *A, Instruction *B) {
                                  return Code.position(A) < Code.position(B);
                                }),
                  Code);
  if (!comesAfterLoop(Code.exitTest(), Plan) &&
      any_of(Copies, [&](Instruction *I) {
        return I->mayHaveSideEffects() &&
               Code.position(I) < Code.position(&Code.exitTest());
      }))
    return refuse(Reason::ExitAmidCopies);
  if (!inputsAreReady(Found, Code, *Plan.Before, Known))
    return refuse(Reason::NotUnrolled);

  for (const PatternNode *N : Found.Operations)
    if (Code.alwaysRuns(N->model()))
      Plan.Results[&N->model()] = N;
  for (const PatternNode &Total : Found.ofKind(PatternNode::Total))
    for (Value *Root : Total.Values)
      Plan.Results[Root] = &Total;

  InstructionSet Live = survivorsOf(Plan, setOf<InstructionSet>(Copies));
  for (Instruction *I : Copies)
    if (Live.contains(I))
      return refuse(Reason::PartialResult, describe(*I));
  if (std::optional<Refusal> Why =
          whyNotAfterSurvivors(Plan, Live, Index, Known))
    return *Why;
  copy_if(Code.instructions(), std::back_inserter(Plan.Dead),
          [&](Instruction *I) {
            return !Live.contains(I) && !isa<NoAliasScopeDeclInst>(I);
          });
  return Plan;
}

LoopInputs emitInputs(const Pattern &Found, Instruction &Before,
                      const Facts &Known) {
  IRBuilder<> B(&Before);
  SCEVExpander Expand = expanderFor(Known.SE, "reroll");
  LoopInputs Inputs;
  Inputs.Count = ConstantInt::get(B.getIndexTy(Known.DL, 0), Found.Copies);
  for (const PatternNode &N : Found.ofKind(PatternNode::Progression)) {
    // The expander reuses only values that ScalarEvolution has seen.
    Known.SE.getSCEV(N.Values.front());
    Inputs.Origins[&N] = N.First;
    Inputs.Starts[&N] = Expand.expandCodeFor(N.First, nullptr, &Before);
    Inputs.Steps[&N] = Expand.expandCodeFor(N.Step, nullptr, &Before);
  }
  for (const PatternNode &N : Found.ofKind(PatternNode::Carried))
    Inputs.Starts[&N] = N.entering();
  for (const PatternNode &N : Found.ofKind(PatternNode::Total)) {
    Value *Start = N.Rest.identity();
    for (Term T : N.Rest.Terms)
      Start = N.Rest.combine(B, Start, T);
    Inputs.Starts[&N] = Start;
  }
  return Inputs;
}

/// Expansion may have found a new use for an index in \p Dead. That one stays.
static void eraseCopies(ArrayRef<Instruction *> Dead, Workspace &W) {
  SmallVector<Instruction *> Branches;
  for (Instruction *I : reverse(Dead)) {
    if (!I->isTerminator()) {
      if (I->use_empty())
        W.Form.erase(*I);
    } else if (!isa<BasicBlock>(I->getOperand(0))) {
      I->setOperand(0, Constant::getNullValue(I->getOperand(0)->getType()));
      Branches.push_back(I);
    }
  }
  if (!Branches.empty())
    W.Form.inBatch([&] {
      for (Instruction *Branch : Branches)
        W.Form.foldBranch(*Branch, *Branch->getSuccessor(0));
    });
}

Loop &applyNested(const NestedPlan &Plan, Workspace &W) {
  const Body &Code = *Plan.Code;
  W.Form.forget(*Code.loop());
  for (const AccumulatorSet *Split : Plan.Found->Split) {
    dropFinalReductionFlags(*Split, W.Known.SE);
    for (const Accumulator &A : drop_begin(Split->Members))
      W.Form.replaceUses(A.Update.root(), *A.Phi);
  }
  SmallVector<std::pair<Use *, const PatternNode *>> Later;
  for (Instruction *I : Code.instructions())
    if (const PatternNode *Source = Plan.Results.lookup(I))
      for (Use &U : I->uses())
        if (comesAfterLoop(*U.getUser(), Plan))
          Later.push_back({&U, Source});

  LoopInputs Inputs = emitInputs(*Plan.Found, *Plan.Before, W.Known);
  RolledLoop Rolled(*Plan.Found, Code, Inputs, *Plan.Before, W);
  for (auto [U, Source] : Later)
    U->set(&Rolled.result(*Source));
  W.Form.forget(*Code.loop());
  Loop &Inner = Rolled.loop();
  eraseCopies(Plan.Dead, W);
  return Inner;
}

} // namespace nestfold
