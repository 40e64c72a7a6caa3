#include "reroll/Remainder.h"

#include "compat/Containers.h"
#include "reroll/Order.h"
#include "reroll/StandIn.h"

#include "llvm/ADT/MapVector.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/ValueTracking.h"

using namespace llvm;

namespace nestfold {

/// Limits on the recursion, and on the search through commuted operands.
static constexpr unsigned MaxNodes = 1000;
static constexpr unsigned MaxStepsPerNode = 32;
static constexpr unsigned MaxRecomputedDepth = 6;

namespace {

/// Binds each node of a pattern to one value of a remainder.
class RemainderMatcher {
public:
  RemainderMatcher(const Pattern &Found, const Body &Unrolled, Remainder &Rest)
      : Found(Found), Unrolled(Unrolled), Rest(Rest), Code(Rest.Code),
        StepsLeft(MaxStepsPerNode * Found.Nodes.size()) {}

  bool bindEffects();
  bool bindState(const PatternNode &State);
  /// Fills in the segment. Fails if something was bound twice that may not be.
  bool finish();

private:
  bool bind(const PatternNode &N, Value *V);
  bool bindOrUndo(function_ref<bool()> Attempt);
  bool bindProgression(const PatternNode &N, Value *V);
  bool bindOperation(const PatternNode &N, Instruction &I);
  bool bindConditional(const PatternNode &N, Instruction &I);
  bool bindTotal(const PatternNode &N, Value *Root);
  bool isSameInvariant(Value *Model, Value *V, unsigned Depth);
  bool entersFromOutside(Value *V) const;

  const Pattern &Found;
  const Body &Unrolled;
  Remainder &Rest;
  const Body &Code;
  size_t StepsLeft;
  MapVector<const PatternNode *, Value *> Bound;
  DenseMap<const PatternNode *, Fold> Totals;
};

} // namespace

bool RemainderMatcher::bindOrUndo(function_ref<bool()> Attempt) {
  size_t Mark = Bound.size();
  if (Attempt())
    return true;
  while (Bound.size() > Mark)
    Bound.pop_back();
  return false;
}

bool RemainderMatcher::bind(const PatternNode &N, Value *V) {
  if (StepsLeft == 0 || V->getType() != N.Values.front()->getType())
    return false;
  --StepsLeft;
  if (N.Kind == PatternNode::Shared)
    return isSameInvariant(N.Values.front(), V, 0);
  if (Value *Old = Bound.lookup(&N))
    return Old == V ||
           (N.Kind == PatternNode::Progression && Rest.Index.isIndex(V) &&
            Rest.Index.read(*Old) == Rest.Index.read(*V));
  return bindOrUndo([&] {
    Bound[&N] = V;
    if (N.Kind == PatternNode::Progression)
      return bindProgression(N, V);
    if (N.Kind == PatternNode::Carried)
      return entersFromOutside(V);
    if (N.Kind == PatternNode::Total)
      return bindTotal(N, V);
    return Code.contains(V) && bindOperation(N, cast<Instruction>(*V));
  });
}

bool RemainderMatcher::isSameInvariant(Value *Model, Value *V, unsigned Depth) {
  if (Model == V)
    return true;
  auto *A = dyn_cast<Instruction>(Model), *B = dyn_cast<Instruction>(V);
  if (!A || !B || Depth == MaxRecomputedDepth || !A->isSameOperationAs(B) ||
      mustRunOnce(*A) || A->mayReadFromMemory() ||
      !isSafeToSpeculativelyExecute(A))
    return false;
  Rest.Recomputed.push_back(A);
  return std::ranges::equal(
      to_vector(A->operand_values()), to_vector(B->operand_values()),
      [&](Value *X, Value *Y) { return isSameInvariant(X, Y, Depth + 1); });
}

bool RemainderMatcher::entersFromOutside(Value *V) const {
  return Code.loop() ? Code.headerPhi(V) != nullptr
                     : !Code.contains(V) || isa<PHINode>(V);
}

bool RemainderMatcher::bindProgression(const PatternNode &N, Value *V) {
  if (!Rest.Index.isIndex(V) ||
      (Code.loop() && Rest.Index.stepOf(Rest.Index.read(*V)) != N.Step))
    return false;
  if (!V->getType()->isPointerTy())
    return true;
  // The underlying arrays tell the operands of `a[i] * b[i]` apart.
  const Value *Array = getUnderlyingObjectAggressive(V);
  const Value *Wanted = getUnderlyingObjectAggressive(N.Values.front());
  return Array == Wanted || isa<Instruction>(Array) || isa<Instruction>(Wanted);
}

bool RemainderMatcher::bindConditional(const PatternNode &N, Instruction &I) {
  const BasicBlock *Model = Unrolled.placeOf(N.model()).Fork;
  if (!Model)
    return true;
  const BasicBlock &Fork = *Code.placeOf(I).Fork;
  return haveSameEdges(Unrolled, *Model, Code, Fork) &&
         all_of(Found.Operations, [&](const PatternNode *Branch) {
           Body::Place Where = Unrolled.placeOf(Branch->model());
           return Where.Fork != Model || !Branch->model().isTerminator() ||
                  bind(*Branch,
                       Code.conditional(Fork)[Where.Offset]->getTerminator());
         });
}

bool RemainderMatcher::bindOperation(const PatternNode &N, Instruction &I) {
  Located Model{Unrolled, N.model()}, Copy{Code, I};
  OperandMatch Like =
      N.IsProduct ? OperandMatch{true, true} : matchOperands(Model, Copy);
  auto EdgeLike = [&](BasicBlock &From) {
    return predecessorLike(Model, From, Copy);
  };
  auto BindOperands = [&](bool Swapped) {
    return bindOrUndo([&] {
      return all_of(enumerate(N.Operands), [&](auto Operand) {
        return !Operand.value() ||
               bind(*Operand.value(),
                    operandLike(Model.I.getOperandUse(Operand.index()), I,
                                Swapped, EdgeLike));
      });
    });
  };
  return Like && bindConditional(N, I) &&
         ((Like.Straight && BindOperands(false)) ||
          (Like.Swapped && BindOperands(true)));
}

bool RemainderMatcher::bindTotal(const PatternNode &N, Value *Root) {
  Folds Finder(Code, Rest.Index);
  std::optional<Fold> Sum = Finder.foldAt(Root);
  if (!Sum || !Finder.areAlike(Root, &N.Rest.root()) ||
      Sum->Terms.size() != N.Operands.size() + 1)
    return false;
  for (auto [Operand, Subtracted] : zip(N.Operands, N.Subtracted)) {
    auto *Taken = find_if(Sum->Terms, [&](Term T) {
      bool Multiplies =
          T.IsFused ||
          (Operand->IsProduct && Operator::getOpcode(T.V) == Instruction::FMul);
      return T.Subtracted == Subtracted && Multiplies == Operand->IsProduct &&
             bind(*Operand, T.V);
    });
    if (Taken == Sum->Terms.end())
      return false;
    Sum->Terms.erase(Taken);
  }
  Totals[&N] = *Sum;
  return !Sum->Terms[0].Subtracted && !Sum->Terms[0].IsFused &&
         entersFromOutside(Sum->Terms[0].V);
}

bool RemainderMatcher::bindEffects() {
  auto Effects = make_filter_range(Found.Operations, [](const PatternNode *N) {
    return N->model().mayHaveSideEffects();
  });
  return range_size(Effects) == Code.effects().size() &&
         all_of(zip(Effects, Code.effects()), [&](auto Pair) {
           return bind(*std::get<0>(Pair), std::get<1>(Pair));
         });
}

bool RemainderMatcher::bindState(const PatternNode &State) {
  const PatternNode &Source =
      State.Kind == PatternNode::Total ? State : *State.Operands[0];
  if (Source.Kind != PatternNode::Total &&
      Source.Kind != PatternNode::Operation)
    return false;
  auto LeavesTheCopy = [&](User *U) {
    return !Code.contains(U) || Code.headerPhi(U);
  };
  return Bound.contains(&Source) ||
         any_of(Code.instructions(), [&](Instruction *I) {
           return any_of(I->users(), LeavesTheCopy) && bind(Source, I);
         });
}

bool RemainderMatcher::finish() {
  Segment &Run = Rest.Run;
  insertAll(Run.First, Bound);
  SmallPtrSet<Value *, 8> Claimed, Entering, Leaving;
  for (const PatternNode *N : Found.Operations) {
    auto *I = cast_or_null<Instruction>(Bound.lookup(N));
    if (!I || (mustRunOnce(*I) && !Claimed.insert(I).second))
      return false;
    Run.Work.push_back(I);
  }
  for (const PatternNode &Total : Found.ofKind(PatternNode::Total)) {
    append_range(Run.Work, Totals.at(&Total).Operations);
    Run.First[&Total] = Totals.at(&Total).Terms[0].V;
  }
  if (Code.loop() && !(Run.locateExit(Found) && Run.Backedges))
    return false;

  for (const PatternNode &State : Found.states()) {
    Value *In = Run.First.lookup(&State);
    Value *Out = Bound.lookup(
        State.Kind == PatternNode::Total ? &State : State.Operands[0]);
    PHINode *Phi = In ? Code.headerPhi(In) : nullptr;
    if (!In || !Entering.insert(In).second || !Leaving.insert(Out).second ||
        (Phi && Code.nextValue(*Phi) != Out))
      return false;
    Run.Leaving[&State] = Phi ? Run.leaving(*Phi) : Out;
  }
  return true;
}

std::unique_ptr<Remainder> matchRemainder(Body Candidate, const Pattern &Found,
                                          const Body &Unrolled,
                                          const Facts &Known) {
  if (Found.Nodes.size() > MaxNodes ||
      Candidate.instructions().size() > 4 * MaxNodes)
    return nullptr;
  auto Rest = std::make_unique<Remainder>(std::move(Candidate), Known.SE);
  RemainderMatcher Bind(Found, Unrolled, *Rest);
  if (!Bind.bindEffects() ||
      !all_of(
          Found.states(),
          [&](const PatternNode &State) { return Bind.bindState(State); }) ||
      !Bind.finish())
    return nullptr;

  auto Doubts = checkOrder(Rest->Run.Work, Rest->Code, Rest->Index, Known);
  return Doubts && Doubts->empty() ? std::move(Rest) : nullptr;
}

} // namespace nestfold
