#include "reroll/Matcher.h"

using namespace llvm;

namespace nestfold {

const PatternNode &Matcher::require(ArrayRef<Value *> Values) {
  if (PatternNode *Old = Nodes.lookup(Values)) {
    ++Old->Uses;
    return *Old;
  }
  PatternNode &New = add({.Values = Lanes(Values)});
  Nodes[New.Values] = &New;
  return New;
}

bool Matcher::settle() {
  for (; Settled < Found.Nodes.size(); ++Settled) {
    PatternNode &N = Found.Nodes[Settled];
    if (Settled >= MaxNodes || (N.Kind == PatternNode::Open && !classify(N)))
      return false;
  }
  return true;
}

bool Matcher::classify(PatternNode &N) {
  Value *First = N.Values.front();
  if (any_of(N.Values,
             [&](Value *V) { return V->getType() != First->getType(); }))
    return false;
  if (N.IsProduct)
    return matchProduct(N);
  if (all_equal(N.Values) && Code.isShared(*First)) {
    N.Kind = PatternNode::Shared;
    return true;
  }
  if (Value *Last = Code.carriedOn(N.Values)) {
    Lanes Source(drop_begin(N.Values));
    Source.push_back(Last);
    N.Kind = PatternNode::Carried;
    N.Operands = {&require(Source)};
    return true;
  }
  return Code.matchIndices(N, *this) || matchOperation(N);
}

/// Says for each copy whether its operands are swapped.
SmallVector<bool> Matcher::orient(const PatternNode &N) const {
  SmallVector<bool> Swapped(Found.Copies);
  for (unsigned Copy : reverse(seq(Found.Copies - 1))) {
    auto &I = cast<Instruction>(*N.Values[Copy]);
    OperandMatch Like =
        N.IsProduct ? OperandMatch{true, true} : matchOperands(N.model(), I);
    Swapped[Copy] = !Like.Straight;
    if (!Like.Straight || !Like.Swapped)
      continue;
    auto &Next = cast<Instruction>(*N.Values[Copy + 1]);
    Value *X = Next.getOperand(Swapped[Copy + 1]);
    Value *Y = Next.getOperand(!Swapped[Copy + 1]);
    Swapped[Copy] = Code.resemblance(I.getOperand(1), I.getOperand(0), X, Y) >
                    Code.resemblance(I.getOperand(0), I.getOperand(1), X, Y);
  }
  return Swapped;
}

bool Matcher::matchOperand(PatternNode &N, Use &Model, ArrayRef<bool> Swapped) {
  auto UseIn = [&](unsigned Copy) -> Use & {
    auto &I = cast<Instruction>(*N.Values[Copy]);
    return operandLike(Model, I, Swapped[Copy], [&](BasicBlock &From) {
      return Code.predecessorLike(cast<PHINode>(N.model()), From,
                                  cast<PHINode>(I));
    });
  };
  Lanes Inputs(map_range(seq(Found.Copies), UseIn));
  unsigned Equal =
      countLeading(Inputs, [&](Value *V) { return V == Inputs.front(); });
  if (Equal < Found.Copies &&
      !all_of(
          seq(Found.Copies),
          [&](unsigned Copy) { return Code.mayDiffer(UseIn(Copy)); })) {
    Agreeing = Equal;
    return false;
  }
  N.Operands.push_back(&require(Inputs));
  return true;
}

bool Matcher::matchOperation(PatternNode &N) {
  if (!all_of(N.Values, [&](Value *V) { return Code.position(*V); }))
    return false;
  auto IsLike = [](Value *Model) {
    return [Model](Value *V) {
      return bool(
          matchOperands(cast<Instruction>(*Model), cast<Instruction>(*V)));
    };
  };
  if (!all_of(N.Values, IsLike(N.Values.back()))) {
    Agreeing = countLeading(N.Values, IsLike(N.Values.front()));
    return false;
  }
  if (!Code.matchPlaces(N, *this))
    return false;
  for (Value *V : N.Values)
    if (mustRunOnce(cast<Instruction>(*V)) && !Claimed.insert(V).second)
      return false;

  SmallVector<bool> Swapped = orient(N);
  for (Use &Operand : N.model().operands()) {
    if (isa<BasicBlock>(Operand))
      N.Operands.push_back(nullptr);
    else if (!matchOperand(N, Operand, Swapped))
      return false;
  }
  N.Kind = PatternNode::Operation;
  Found.Operations.push_back(&N);
  return true;
}

bool Matcher::matchProduct(PatternNode &N) {
  if (!all_of(N.Values, [&](Value *V) { return Code.position(*V); }) ||
      !Code.matchPlaces(N, *this))
    return false;
  SmallVector<bool> Swapped = orient(N);
  for (bool Second : {false, true}) {
    Lanes Factors;
    for (auto [V, Swap] : zip(N.Values, Swapped))
      Factors.push_back(cast<Instruction>(V)->getOperand(Second != Swap));
    N.Operands.push_back(&require(Factors));
  }
  N.Kind = PatternNode::Operation;
  Found.Operations.push_back(&N);
  return true;
}

Pattern Matcher::take() {
  sort(Found.Operations, [&](const PatternNode *A, const PatternNode *B) {
    return Code.position(A->model()) < Code.position(B->model());
  });
  return std::move(Found);
}

} // namespace nestfold
