#include "reroll/Matcher.h"

#include "compat/Containers.h"
#include "reroll/ExitTarget.h"

#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/ScalarEvolutionExpressions.h"
#include "llvm/Transforms/Utils/Local.h"

using namespace llvm;

namespace nestfold {

/// A value that neighbouring copies share stands in several nodes, but a match
/// that needs this many for each instruction has lost its way.
static constexpr unsigned MaxLanesPerInstruction = 8;

const PatternNode &Matcher::require(ArrayRef<Value *> Values) {
  if (const PatternNode *Old = Nodes.lookup(Values))
    return *Old;
  PatternNode &New =
      Found.Nodes.emplace_back(PatternNode{.Values = Lanes(Values)});
  Nodes[New.Values] = &New;
  return New;
}

void Matcher::requireTotal(Lanes Roots, Fold Rest,
                           ArrayRef<CopyPartitioner::Group> Groups) {
  PatternNode &Total =
      Found.Nodes.emplace_back(PatternNode{.Kind = PatternNode::Total,
                                           .Values = std::move(Roots),
                                           .Rest = std::move(Rest)});
  auto Fused = setOf<SmallPtrSet<const Value *, 16>>(Total.Rest.Operations);
  for (const CopyPartitioner::Group &Terms : Groups) {
    if (any_of(Terms.Values, [&](Value *V) { return Fused.contains(V); }))
      Total.Operands.push_back(&Found.Nodes.emplace_back(
          PatternNode{.Values = Terms.Values, .IsProduct = true}));
    else
      Total.Operands.push_back(&require(Terms.Values));
    Total.Subtracted.push_back(Terms.Subtracted);
  }
}

bool Matcher::settle() {
  size_t Budget =
      MaxLanesPerInstruction * (Code.instructions().size() / Found.Copies + 4);
  for (; Settled < Found.Nodes.size(); ++Settled) {
    PatternNode &N = Found.Nodes[Settled];
    if (Settled >= Budget || !(N.Kind == PatternNode::Total || classify(N))) {
      blame(N);
      return false;
    }
  }
  return true;
}

/// Finds out, for the remark, where and whether these were meant to be copies.
void Matcher::blame(const PatternNode &Failed) {
  for (PatternNode &Open : drop_begin(Found.Nodes, Settled + 1))
    if (!Advances &&
        all_of(Open.Values, [&](Value *V) { return Index.isIndex(V); }))
      classify(Open);

  // The odd one out is the first that is unlike its successors.
  const auto *Odd = find_if(Failed.Values, [&](Value *V) {
    auto SameOpcode = [&](Value *W) {
      return V->getValueID() == W->getValueID();
    };
    return Code.contains(V) && count_if(Failed.Values, SameOpcode) == 1;
  });
  if (Odd != Failed.Values.end() && !Index.isIndex(*Odd)) {
    Culprit = cast<Instruction>(*Odd);
    return;
  }
  for (const PatternNode &User : Found.Nodes)
    if (is_contained(User.Operands, &Failed) &&
        Code.contains(User.Values.back()))
      Culprit = &User.model();
}

bool Matcher::classify(PatternNode &N) {
  Value *First = N.Values.front();
  bool Flat = Found.Form == CopyShape::Flat;
  if (any_of(N.Values,
             [&](Value *V) { return V->getType() != First->getType(); }))
    return false;
  if (N.IsProduct)
    return matchProduct(N);
  if (all_equal(N.Values) && !(Flat && Code.contains(First))) {
    N.Kind = PatternNode::Shared;
    return true;
  }
  if (all_of(N.Values, [&](Value *V) { return Index.isIndex(V); }))
    return matchProgression(N);
  if (Flat && Code.headerPhi(First))
    return matchCarriedOver(N);
  if (Flat)
    return areOneOperation(N) ? matchOperation(N) : matchProgression(N);
  return matchCarriedWithin(N) || matchProgression(N) || matchOperation(N);
}

bool Matcher::matchProgression(PatternNode &N) {
  ScalarEvolution &SE = Index.evolution();
  if (!SE.isSCEVable(N.Values.front()->getType()))
    return false;
  const SCEV *First = Index.read(*N.Values[0]);
  const SCEV *Step = SE.getMinusSCEV(Index.read(*N.Values[1]), First);
  if (isa<SCEVCouldNotCompute>(Step) || !SE.isLoopInvariant(Step, Code.loop()))
    return false;
  const SCEV *Expected = First;
  for (Value *V : N.Values) {
    if (Index.read(*V) != Expected)
      return false;
    Expected = SE.getAddExpr(Expected, Step);
  }
  // The first copy of the next iteration must follow on.
  if (Found.Form == CopyShape::Flat) {
    const SCEV *Stride = Index.isAffine(First) ? Index.stepOf(First) : nullptr;
    N.Presumed = !Stride || Expected != SE.getAddExpr(First, Stride);
    if (N.Presumed &&
        (isa_and_present<SCEVConstant>(Stride) || Step->isZero() ||
         !smallConstant(Step) || !First->getType()->isPointerTy()))
      return false;
  }
  N.Kind = PatternNode::Progression;
  N.First = First;
  N.Step = Step;
  Advances |= !Step->isZero();
  return true;
}

/// The first copy gets through a phi what the others get from the copy before.
bool Matcher::matchCarriedOver(PatternNode &N) {
  PHINode &Phi = *Code.headerPhi(N.Values.front());
  if (N.Values[1] == &Phi || !Claimed.insert(&Phi).second)
    return false;
  Lanes Source(drop_begin(N.Values));
  Source.push_back(Code.nextValue(Phi));
  N.Kind = PatternNode::Carried;
  N.Operands = {&require(Source)};
  return true;
}

bool Matcher::matchCarriedWithin(PatternNode &N) {
  const PatternNode *Source = Leading.lookup(ArrayRef(N.Values).drop_front());
  if (!Source || isa<LoadInst>(Source->model()) ||
      !Code.alwaysRuns(Source->model()))
    return false;
  N.Kind = PatternNode::Carried;
  N.Operands = {Source};
  return true;
}

/// Says for each copy whether its operands are swapped.
SmallVector<bool> Matcher::orient(const PatternNode &N) const {
  SmallVector<bool> Swapped(Found.Copies);
  for (unsigned Copy : reverse(seq(Found.Copies))) {
    auto &I = cast<Instruction>(*N.Values[Copy]);
    OperandMatch Like = N.IsProduct
                            ? OperandMatch{true, true}
                            : matchOperands({Code, N.model()}, {Code, I});
    Swapped[Copy] = !Like.Straight;
    if (!Like.Straight || !Like.Swapped || Copy + 1 == Found.Copies)
      continue;
    auto &Next = cast<Instruction>(*N.Values[Copy + 1]);
    Value *X = Next.getOperand(Swapped[Copy + 1]);
    Value *Y = Next.getOperand(!Swapped[Copy + 1]);
    Swapped[Copy] =
        Partitioner.resemblance(I.getOperand(1), I.getOperand(0), X, Y) >
        Partitioner.resemblance(I.getOperand(0), I.getOperand(1), X, Y);
  }
  return Swapped;
}

/// The conditionals that hold the values of \p N must be copies too.
bool Matcher::matchConditionals(const PatternNode &N) {
  const BasicBlock *Model = Code.placeOf(N.model()).Fork;
  if (!Model)
    return true;
  SmallVector<ArrayRef<BasicBlock *>> Blocks;
  for (Value *V : N.Values)
    Blocks.push_back(
        Code.conditional(*Code.placeOf(cast<Instruction>(*V)).Fork));
  auto BranchesAt = [&](unsigned Offset) {
    return Lanes(map_range(Blocks, [&](ArrayRef<BasicBlock *> OfCopy) {
      return OfCopy[Offset]->getTerminator();
    }));
  };
  auto [Known, IsNew] = Branches.try_emplace(Model, BranchesAt(0));
  if (!IsNew)
    return Known->second == BranchesAt(0);
  for (ArrayRef<BasicBlock *> OfCopy : Blocks)
    if (!haveSameEdges(Code, *Model, Code, *OfCopy.front()))
      return false;
  for (unsigned Offset : seq(Blocks.front().size() - 1))
    require(BranchesAt(Offset));
  return true;
}

bool Matcher::matchEarlyExit(PatternNode &N) {
  if (!all_of(N.Values, [&](Value *V) {
        auto &Exit = cast<Instruction>(*V);
        return Code.isEarlyExit(Exit) &&
               Code.exitSide(Exit) == Code.exitSide(N.model());
      }))
    return false;
  std::optional<ExitTarget> Leaves = exitTargetOf(N.Values, Code);
  if (!Leaves)
    return false;
  N.Destination = Leaves->Join;
  for (const Lanes &Inputs : Leaves->Values)
    N.ExitValues.push_back(&require(Inputs));
  return true;
}

bool Matcher::areOneOperation(const PatternNode &N) const {
  return all_of(N.Values, [&](Value *V) { return Code.contains(V); }) &&
         all_of(N.Values, [&](Value *V) {
           return bool(
               matchOperands({Code, N.model()}, {Code, cast<Instruction>(*V)}));
         });
}

bool Matcher::matchOperation(PatternNode &N) {
  if (!areOneOperation(N) || !matchConditionals(N) ||
      (Code.isEarlyExit(N.model()) && !matchEarlyExit(N)))
    return false;
  for (Value *V : N.Values)
    if (mustRunOnce(cast<Instruction>(*V)) && !Claimed.insert(V).second)
      return false;
  SmallVector<bool> Swapped = orient(N);

  Instruction &Model = N.model();
  for (Use &Operand : Model.operands()) {
    if (isa<BasicBlock>(Operand)) {
      N.Operands.push_back(nullptr);
      continue;
    }
    Lanes Inputs;
    for (auto [V, Swap] : zip(N.Values, Swapped))
      Inputs.push_back(operandLike({Code, Model}, Operand.getOperandNo(),
                                   {Code, cast<Instruction>(*V)}, Swap));
    if (!all_equal(Inputs) &&
        !canReplaceOperandWithVariable(&Model, Operand.getOperandNo()))
      return false;
    N.Operands.push_back(&require(Inputs));
  }
  Leading.try_emplace(ArrayRef(N.Values).drop_back(), &N);
  Found.Operations.push_back(&N);
  return true;
}

bool Matcher::matchProduct(PatternNode &N) {
  if (!all_of(N.Values, [&](Value *V) {
        return Code.contains(V) && Code.alwaysRuns(cast<Instruction>(*V));
      }))
    return false;
  SmallVector<bool> Swapped = orient(N);
  for (bool Second : {false, true}) {
    Lanes Factors;
    for (auto [V, Swap] : zip(N.Values, Swapped))
      Factors.push_back(cast<Instruction>(V)->getOperand(Second != Swap));
    N.Operands.push_back(&require(Factors));
  }
  Found.Operations.push_back(&N);
  return true;
}

Pattern Matcher::take() {
  sort(Found.Operations, [&](const PatternNode *A, const PatternNode *B) {
    return Code.position(&A->model()) < Code.position(&B->model());
  });
  return std::move(Found);
}

} // namespace nestfold
