#include "reroll/Pattern.h"

#include "llvm/Analysis/ScalarEvolutionExpressions.h"

using namespace llvm;

namespace nestfold {

SmallVector<Instruction *, 0> Pattern::newOrder() const {
  SmallVector<Instruction *, 0> Order;
  for (unsigned Copy : seq(Copies))
    for (const PatternNode *N : Operations)
      Order.push_back(cast<Instruction>(N->Values[Copy]));
  return Order;
}

SmallVector<Instruction *, 0> Pattern::work() const {
  SmallVector<Instruction *, 0> All = newOrder();
  for (const PatternNode &Total : ofKind(PatternNode::Total))
    append_range(All, Total.Rest.Operations);
  return All;
}

SmallVector<Value *> Pattern::inputs() const {
  SmallVector<Value *> Inputs;
  auto AddUnknown = [&](const SCEV *Part) {
    if (const auto *Unknown = dyn_cast<SCEVUnknown>(Part))
      Inputs.push_back(Unknown->getValue());
    return false;
  };
  for (const PatternNode &N : Nodes) {
    if (N.Kind == PatternNode::Shared || N.Kind == PatternNode::Carried)
      Inputs.push_back(N.Values.front());
    if (N.Kind == PatternNode::Progression)
      SCEVExprContains(N.First, AddUnknown);
    for (Term T : N.Rest.Terms)
      Inputs.push_back(T.V);
  }
  return Inputs;
}

} // namespace nestfold
