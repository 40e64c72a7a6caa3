#include "fortran/Version.h"

using namespace llvm;

namespace nestfold::fortran {

std::optional<Refusal> CloneBudget::spend(const CountedLoop &Nest) {
  constexpr unsigned Limit = 1000;
  unsigned Total = Spent;
  for (const BasicBlock *Block : Nest.L->blocks())
    Total += Block->size();
  if (Total > Limit)
    return overBudget("the code that is duplicated", Limit);
  Spent = Total;
  return std::nullopt;
}

BasicBlock *addPreheader(const CountedLoop &Loop) {
  return SplitBlockPredecessors(
      Loop.L->getHeader(),
      Loop.Left->getIncomingBlock(Loop.startOf(*Loop.Left)), "");
}

Instruction &cloneNest(const CountedLoop &Nest, Value *TakesCopy,
                       ValueToValueMapTy &Copies) {
  BasicBlock *Header = Nest.L->getHeader(), *Before = addPreheader(Nest);
  SmallVector<BasicBlock *> Blocks;
  for (BasicBlock *Block : Nest.L->blocks()) {
    Blocks.push_back(CloneBasicBlock(Block, Copies, "", Header->getParent()));
    Copies[Block] = Blocks.back();
  }
  remapInstructionsInBlocks(Blocks, Copies);
  for (PHINode &Phi : Nest.Exit->phis())
    Phi.addIncoming(Phi.getIncomingValueForBlock(Header), Blocks.front());
  ReplaceInstWithInst(Before->getTerminator(),
                      BranchInst::Create(Blocks.front(), Header, TakesCopy));
  return *Before->getTerminator();
}

} // namespace nestfold::fortran
