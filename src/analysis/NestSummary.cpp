#include "analysis/NestSummary.h"

#include "llvm/Analysis/LoopInfo.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/Instructions.h"

using namespace llvm;

namespace nestfold {

static SmallVector<BranchInst *, 1> guardsOf(const Loop &L,
                                             const Facts &Known) {
  SmallVector<BranchInst *, 1> Guards;
  const Loop *Parent = L.getParentLoop();
  for (DomTreeNode *Node = Known.DT.getNode(L.getHeader())->getIDom(); Node;
       Node = Node->getIDom()) {
    BasicBlock *Block = Node->getBlock();
    if (Known.LI.getLoopFor(Block) != Parent)
      break;
    auto *Branch = dyn_cast<BranchInst>(Block->getTerminator());
    if (!Branch || Branch->isUnconditional())
      continue;
    bool Decides = any_of(successors(Block), [&](BasicBlock *Next) {
      return Known.DT.dominates(BasicBlockEdge(Block, Next), L.getHeader());
    });
    if (Decides && !(Parent && Parent->isLoopExiting(Block)))
      Guards.push_back(Branch);
    if (!Parent)
      break;
  }
  return Guards;
}

static std::optional<Polynomial::Line>
counterOf(PHINode &Phi, const Loop &L, Counters &Values, Assumptions &Into) {
  if (!Phi.getType()->isIntOrPtrTy())
    return std::nullopt;
  Assumptions Needs;
  auto Value = Values.valueOf(Phi, *L.getHeader(), Reading::Bits, Needs);
  auto Line = Value ? Value->along(Values.counter(L)) : std::nullopt;
  if (Line)
    Into.add(Needs);
  return Line;
}

LoopSummary summarizeLoop(const Loop &L, Counters &Values) {
  Assumptions Needs;
  LoopSummary Summary{Values.backedgeCount(L, Needs)};
  if (Summary.TripCount)
    *Summary.TripCount += 1;
  Summary.Guards = guardsOf(L, Values.facts());

  for (PHINode &Phi : L.getHeader()->phis()) {
    if (auto Line = counterOf(Phi, L, Values, Needs))
      Summary.Counters.push_back({&Phi, std::move(*Line)});
    else if (auto Folded = reductionOf(Phi, L))
      Summary.Reductions.push_back(std::move(*Folded));
    else
      Summary.Recurrences.push_back(&Phi);
  }

  for (BasicBlock *Block : L.blocks())
    for (Instruction &I : *Block)
      if (any_of(I.users(),
                 [&](User *U) { return !L.contains(cast<Instruction>(U)); }))
        Summary.Leaving.push_back(&I);
  Summary.Needs = std::move(Needs);
  return Summary;
}

} // namespace nestfold
