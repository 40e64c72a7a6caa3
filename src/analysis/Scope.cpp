#include "analysis/Scope.h"

#include "compat/Containers.h"

#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/LoopIterator.h"

using namespace llvm;

namespace nestfold {

Scope::Scope(Loop &Nest, const LoopInfo &LI) : Before(Nest.getLoopPreheader()) {
  assert(Before && "a scope needs a place for its guard");
  LoopBlocksRPO Order(&Nest);
  Order.perform(&LI);
  insertAll(Blocks, Order);
}

Scope::Scope(BasicBlock &Before, ArrayRef<BasicBlock *> Blocks)
    : Before(&Before), Blocks(Blocks.begin(), Blocks.end()) {}

bool Scope::contains(const BasicBlock *Block) const {
  return Blocks.contains(const_cast<BasicBlock *>(Block));
}

bool Scope::contains(const Loop *L) const {
  return L && contains(L->getHeader());
}

bool Scope::defines(const Value *V) const {
  const auto *I = dyn_cast<Instruction>(V);
  return I && contains(I->getParent());
}

} // namespace nestfold
