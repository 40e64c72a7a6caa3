#include "schedule/extract/Siblings.h"

#include "compat/Containers.h"
#include "schedule/extract/Draft.h"

#include "llvm/ADT/PostOrderIterator.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/IR/Dominators.h"

using namespace llvm;

namespace nestfold::extract {

std::optional<Scope> scopeOfSiblings(Loop &First, Loop &Last,
                                     const Facts &Known) {
  BasicBlock &Before = *First.getLoopPreheader();
  if (!Known.DT.dominates(&Before, Last.getHeader()))
    return std::nullopt;
  auto Inside = setOf<SmallSetVector<BasicBlock *, 32>>(Last.blocks());
  size_t Size = 0;
  for (size_t Next = 0; Next < Inside.size(); ++Next) {
    BasicBlock *Block = Inside[Next];
    Size += Block->size();
    if (Size > Draft::MaxInstructions ||
        !Known.DT.isReachableFromEntry(Block) ||
        (First.getParentLoop() && !First.getParentLoop()->contains(Block)))
      return std::nullopt;
    for (BasicBlock *From : predecessors(Block))
      if (From != &Before)
        Inside.insert(From);
  }

  // The walk treats the blocks around as seen.
  SmallPtrSet<BasicBlock *, 32> Seen;
  for (BasicBlock *Block : Inside) {
    for (BasicBlock *To : successors(Block))
      if (!Inside.contains(To))
        Seen.insert(To);
    for (Instruction &I : *Block)
      for (User *U : I.users())
        if (BasicBlock *Where = cast<Instruction>(U)->getParent();
            !Inside.contains(Where) &&
            (Where != Last.getExitBlock() || !isa<PHINode>(U)))
          return std::nullopt;
  }
  // It can be walked only once, so not by to_vector, which counts first.
  SmallVector<BasicBlock *> Order;
  copy(post_order_ext(First.getHeader(), Seen), std::back_inserter(Order));
  std::reverse(Order.begin(), Order.end());
  return Scope(Before, Order);
}

} // namespace nestfold::extract
