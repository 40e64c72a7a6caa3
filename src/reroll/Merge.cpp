// The rewrite that replaces a region's segments with one loop at its end.

#include "reroll/Merge.h"

#include "compat/Containers.h"
#include "compat/IR.h"
#include "reroll/RolledLoop.h"

#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Transforms/Utils/SSAUpdater.h"
#include "llvm/Transforms/Utils/ScalarEvolutionExpander.h"

using namespace llvm;

namespace nestfold {

/// Puts a block of our own on all edges that leave \p Where.
static BasicBlock &closeRegion(const Region &Where, FormUpdater &Form) {
  SmallSetVector<BasicBlock *, 8> Sources;
  for (BasicBlock *From : predecessors(Where.Join))
    if (From == Where.Entry || Where.Blocks.contains(From))
      Sources.insert(From);
  return Form.splitPredecessors(*Where.Join, Sources.getArrayRef(), "counted");
}

/// Where the code after the region takes \p Outcome.
static SmallVector<Use *> usesOf(Instruction &Outcome, const Region &Where,
                                 BasicBlock &End) {
  if (Outcome.getParent() == Where.Join) {
    auto &Phi = cast<PHINode>(Outcome);
    return {&Phi.getOperandUse(Phi.getBasicBlockIndex(&End))};
  }
  SmallVector<Use *> Uses;
  for (Use &U : Outcome.uses())
    if (!Where.contains(U.getUser()))
      Uses.push_back(&U);
  return Uses;
}

namespace {

/// Makes the region's branches count copies, and find the first that runs.
class CopyCounter {
public:
  CopyCounter(const MergePlan &Plan, SCEVExpander &Expand, BasicBlock &End)
      : Plan(Plan), Expand(Expand), End(End) {}

  Value *emitCount();
  Value *emitStart(const PatternNode &N);

private:
  Value *compute(const SCEV *S, const Segment &Run) {
    return Expand.expandCodeFor(S, S->getType(), Run.entry().getTerminator());
  }
  /// The value at the end of a variable that each segment updates.
  Value *carry(Value *Initial, StringRef Name,
               function_ref<Value *(const Segment &, Value *)> Update);

  const MergePlan &Plan;
  SCEVExpander &Expand;
  BasicBlock &End;
  DenseMap<const Segment *, Value *> CountsBefore;
};

} // namespace

Value *
CopyCounter::carry(Value *Initial, StringRef Name,
                   function_ref<Value *(const Segment &, Value *)> Update) {
  SSAUpdater Variable;
  Variable.Initialize(Initial->getType(), Name);
  Variable.AddAvailableValue(Plan.Where.Entry, Initial);
  for (const Segment *Run : make_second_range(Plan.Where.Segments)) {
    Value *Old = Variable.GetValueAtEndOfBlock(&Run->entry());
    Variable.AddAvailableValue(&Run->entry(), Update(*Run, Old));
  }
  return Variable.GetValueAtEndOfBlock(&End);
}

static bool isZero(const Value *Count) {
  return isa<Constant>(Count) && cast<Constant>(Count)->isNullValue();
}

Value *CopyCounter::emitCount() {
  if (Plan.Count)
    return Expand.expandCodeFor(Plan.Count, nullptr,
                                Plan.Where.Entry->getTerminator());
  return carry(ConstantInt::get(Plan.CountType, 0), "copies",
               [&](const Segment &Run, Value *Before) {
                 CountsBefore[&Run] = Before;
                 Value *Own = compute(Run.count(Plan.CountType), Run);
                 IRBuilder<> B(Run.entry().getTerminator());
                 return isZero(Before) ? Own
                                       : B.CreateAdd(Before, Own, "copies");
               });
}

Value *CopyCounter::emitStart(const PatternNode &N) {
  if (const SCEV *Start = Plan.Starts.lookup(&N))
    return Expand.expandCodeFor(Start, Start->getType(),
                                Plan.Where.Entry->getTerminator());
  return carry(PoisonValue::get(N.Values.front()->getType()), "start",
               [&](const Segment &Run, Value *Earlier) {
                 Value *Own = Run.First.at(&N);
                 if (N.Kind == PatternNode::Progression)
                   Own = compute(Run.firstValue(*Own), Run);
                 else if (PHINode *Phi = Run.Code->headerPhi(Own))
                   Own = Run.Code->initialValue(*Phi);
                 Value *Before = CountsBefore.at(&Run);
                 IRBuilder<> B(Run.entry().getTerminator());
                 return isZero(Before) ? Own
                                       : B.CreateSelect(B.CreateIsNull(Before),
                                                        Own, Earlier, "start");
               });
}

static void eraseBlockCopy(const Segment &Run, Workspace &W) {
  auto Work = setOf<SmallPtrSet<Instruction *, 16>>(Run.Work);
  for (Instruction *I : reverse(Run.Code->instructions()))
    if (Work.contains(I) && (I->use_empty() || I->mayHaveSideEffects())) {
      if (!I->use_empty())
        W.Form.replaceUses(*I, *PoisonValue::get(I->getType()));
      W.Form.erase(*I);
    }
}

/// Removes the flags, and moves the values, that the old order justified.
static void loosen(const MergePlan &Plan, ScalarEvolution &SE) {
  for (const AccumulatorSet *Split : Plan.Flat->Found->Split)
    dropFinalReductionFlags(*Split, SE);
  for (Instruction *I : Plan.Loosened) {
    SE.forgetValue(I);
    I->dropPoisonGeneratingAnnotations();
  }
  for (Instruction *I : Plan.Hoisted) {
    SE.forgetValue(I);
    I->dropPoisonGeneratingAnnotations();
    I->dropUBImplyingAttrsAndMetadata();
    moveBefore(*I, Plan.Where.Entry->getTerminator()->getIterator());
    I->updateLocationAfterHoist();
  }
}

void applyMerge(const MergePlan &Plan, Workspace &W) {
  const Pattern &Found = *Plan.Flat->Found;
  auto Runs = make_second_range(Plan.Where.Segments);
  W.Form.abandonMemorySSA();
  BasicBlock &End = closeRegion(Plan.Where, W.Form);
  DenseMap<const PatternNode *, SmallVector<Use *>> Later;
  for (auto [State, Outcome] : Plan.Outcomes)
    Later[State] = usesOf(*Outcome, Plan.Where, End);

  SCEVExpander Expand = expanderFor(W.Known.SE, "reroll");
  CopyCounter Counter(Plan, Expand, End);
  LoopInputs Inputs{
      .Count = Counter.emitCount(), .MayBeEmpty = true, .Origins = Plan.Starts};
  // Until the copies are bypassed, a state's start is its end.
  DenseMap<const PatternNode *, TrackingVH<Value>> Starts;
  for (const PatternNode &N : Found.Nodes) {
    if (N.Kind == PatternNode::Progression)
      Inputs.Steps[&N] = Expand.expandCodeFor(
          N.Step, nullptr, Plan.Where.Entry->getTerminator());
    if (Later.contains(&N))
      Starts[&N] = Later[&N].front()->get();
    else if (N.Kind == PatternNode::Progression || N.isState())
      Starts[&N] = Counter.emitStart(N);
  }
  for (const Segment *Run : Runs)
    if (Run->Code->loop())
      bypassLoop(*Run, Expand);
  Expand.clear();
  // Backwards, so that no value is looked at once it has been replaced.
  for (const Segment *Run : reverse(Runs))
    for (const PatternNode &State : Found.states())
      if (!Run->Code->loop())
        W.Form.replaceUses(cast<Instruction>(*Run->Leaving.at(&State)),
                           *Run->First.at(&State));
  loosen(Plan, W.Known.SE);

  for (auto &[N, Start] : Starts)
    Inputs.Starts[N] = Start;
  copy_if(Runs, std::back_inserter(Inputs.Remainders),
          [&](const Segment *Run) { return Run != &Plan.Flat->Unrolled; });
  RolledLoop Rolled(Found, *Plan.Flat->Unrolled.Code, Inputs,
                    *End.getTerminator(), W);
  for (const PatternNode &State : Found.states())
    for (Use *U : Later.lookup(&State)) {
      W.Known.SE.forgetValue(U->getUser());
      U->set(&Rolled.result(State));
    }
  for (const Segment *Run : reverse(Runs)) {
    if (Run->Code->loop())
      W.Form.eraseLoop(*Run->Code->loop());
    else
      eraseBlockCopy(*Run, W);
  }
}

} // namespace nestfold
