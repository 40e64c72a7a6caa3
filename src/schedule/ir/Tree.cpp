#include "schedule/ir/Tree.h"

using namespace llvm;

namespace nestfold::schedule {

const For *For::onlyLoop() const {
  return Body.size() == 1 ? dyn_cast<For>(Body.front()) : nullptr;
}

SmallVector<const Expr *> Assign::expressions() const {
  SmallVector<const Expr *> Roots;
  for (const Store &S : Stores)
    Roots.append({S.Value, S.Mask});
  return postOrder(Roots);
}

} // namespace nestfold::schedule
