#include "reroll/Pattern.h"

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

} // namespace nestfold
