#include "reroll/straight/Draft.h"

#include "compat/IR.h"
#include "form/LoopMarks.h"

#include "llvm/IR/DebugInfo.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Module.h"
#include "llvm/Transforms/Utils/Cloning.h"

using namespace llvm;

namespace nestfold::straight {

/// Code in a section of its own often runs while the flash cannot be read. So
/// does what is inlined there.
static bool mayLieInSection(const Function &F) {
  constexpr size_t MaxCallers = 64;
  SmallSetVector<const Function *, 8> Homes;
  Homes.insert(&F);
  for (size_t Next = 0; Next < std::min(Homes.size(), MaxCallers); ++Next)
    for (const User *U : Homes[Next]->users())
      if (const auto *Call = dyn_cast<CallBase>(U); Call && !Call->isNoInline())
        Homes.insert(Call->getFunction());
  // clang puts static initialisers in .text.startup.
  return any_of(Homes, [&](const Function *Home) {
    return Home->hasSection() &&
           (Home == &F || Home->getSection() != ".text.startup");
  });
}

Draft::Draft(Function &Original, FunctionAnalysisManager &Analyses)
    : Original(Original), Analyses(Analyses),
      Body(Function::Create(
          Original.getFunctionType(), GlobalValue::ExternalLinkage,
          Original.getAddressSpace(), "nestfold.draft", Original.getParent())) {
  Body->copyAttributesFrom(&Original);
  markGenerated(*Body);
  if (mayLieInSection(Original))
    Body->addFnAttr("no-jump-tables", "true");
  // Debug locations keep the original's scopes, to which the blocks return.
  ValueToValueMapTy Copies;
  for (auto [Old, New] : zip(Original.args(), Body->args()))
    Copies[&Old] = &New;
  SmallVector<BasicBlock *> Blocks;
  for (const BasicBlock &Block : Original)
    Copies[&Block] = Blocks.emplace_back(cloneUnchanged(Block, Copies, *Body));
  remapInstructionsInBlocks(Blocks, Copies);
  DenseMap<DIAssignID *, DIAssignID *> Assignments;
  for (Instruction &I : instructions(Body))
    at::remapAssignID(Assignments, I);
}

void Draft::adopt() {
  for (BasicBlock &Block : Original)
    Block.dropAllReferences();
  Original.erase(Original.begin(), Original.end());
  Original.splice(Original.end(), Body);
  for (auto [Old, New] : zip(Body->args(), Original.args()))
    Old.replaceAllUsesWith(&New);
}

Draft::~Draft() {
  Analyses.clear(*Body, Body->getName());
  Body->eraseFromParent();
  // A later table may hold the addresses of earlier ones.
  for (GlobalVariable *Table : reverse(Rolled.Tables)) {
    Table->removeDeadConstantUsers();
    if (Table->use_empty())
      Table->eraseFromParent();
  }
}

} // namespace nestfold::straight
