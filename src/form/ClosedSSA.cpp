#include "form/ClosedSSA.h"

#include "compat/IR.h"

#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/ScalarEvolution.h"
#include "llvm/IR/DebugInfo.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/Transforms/Utils/SSAUpdater.h"

using namespace llvm;

namespace nestfold {

/// A phi reads its operand at the end of the incoming block.
static BasicBlock *blockOf(const Use &U) {
  if (const auto *Phi = dyn_cast<PHINode>(U.getUser()))
    return Phi->getIncomingBlock(U);
  return cast<Instruction>(U.getUser())->getParent();
}

bool escapesLoop(const Use &U, const Loop &L, const DominatorTree &DT) {
  const BasicBlock *Block = blockOf(U);
  return Block != cast<Instruction>(U.get())->getParent() &&
         !L.contains(Block) && DT.isReachableFromEntry(Block) &&
         !isTokenLike(*U->getType());
}

bool escapesLoop(const Instruction &I, const Loop &L, const DominatorTree &DT) {
  return any_of(I.uses(), [&](const Use &U) { return escapesLoop(U, L, DT); });
}

/// Empty for a loop that has no canonical form, and so is left alone.
const LoopCloser::ExitList &LoopCloser::exitsOf(const Loop &L) {
  auto [Entry, IsNew] = Exits.try_emplace(&L);
  if (IsNew && canHaveCanonicalForm(L))
    L.getUniqueExitBlocks(Entry->second);
  return Entry->second;
}

bool LoopCloser::closeUses(Instruction &I) {
  SmallVector<Instruction *> NewPhis;
  bool Changed = closeOneLevel(I, NewPhis);
  // An exit block may itself lie in a loop that the value leaves.
  while (!NewPhis.empty())
    closeOneLevel(*NewPhis.pop_back_val(), NewPhis);
  return Changed;
}

void LoopCloser::closeOperandsIn(BasicBlock &Block) {
  SmallSetVector<Instruction *, 8> Open;
  auto Consider = [&](Value *V) {
    if (auto *Def = dyn_cast<Instruction>(V))
      if (const Loop *Home = Known.LI.getLoopFor(Def->getParent()))
        if (!Home->contains(&Block))
          Open.insert(Def);
  };
  for (Instruction &I : make_range(Block.getFirstNonPHIIt(), Block.end()))
    for_each(I.operand_values(), Consider);
  for (BasicBlock *Next : successors(&Block))
    for (PHINode &Phi : Next->phis())
      Consider(Phi.getIncomingValueForBlock(&Block));
  for (Instruction *Def : Open)
    closeUses(*Def);
}

static SmallVector<Use *> escapingUses(Instruction &I, const Loop &L,
                                       const DominatorTree &DT) {
  SmallVector<Use *> Escaping;
  for (Use &U : I.uses())
    if (escapesLoop(U, L, DT))
      Escaping.push_back(&U);
  return Escaping;
}

bool LoopCloser::closeOneLevel(Instruction &I, Worklist &NewPhis) {
  for (const Loop *L = Known.LI.getLoopFor(I.getParent()); L;
       L = L->getParentLoop()) {
    SmallVector<Use *> Escaping = escapingUses(I, *L, Known.DT);
    if (Escaping.empty())
      return false;
    if (exitsOf(*L).empty())
      continue;
    // A lifetime marker must name its alloca directly. Without any markers the
    // object simply lives longer.
    if (any_of(Escaping,
               [](Use *U) { return isa<LifetimeIntrinsic>(U->getUser()); })) {
      for (User *U : make_early_inc_range(I.users()))
        if (auto *Marker = dyn_cast<LifetimeIntrinsic>(U))
          Form.erase(*Marker);
      Escaping = escapingUses(I, *L, Known.DT);
    }
    routeThroughExits(I, *L, Escaping, NewPhis);
    return true;
  }
  return false;
}

using PhiByBlock = SmallDenseMap<const BasicBlock *, PHINode *, 4>;

/// The phis that already do nothing but pass \p I on.
static PhiByBlock copiesOf(Instruction &I) {
  PhiByBlock Copies;
  for (Use &U : I.uses())
    if (auto *Phi = dyn_cast<PHINode>(U.getUser()))
      if (U.getOperandNo() == 0 && all_equal(Phi->operand_values()))
        Copies.try_emplace(Phi->getParent(), Phi);
  return Copies;
}

static void redirectDebugUses(Instruction &I, const Loop &L,
                              function_ref<Value *(BasicBlock *)> ValueIn) {
  SmallVector<DbgVariableRecord *> Records;
  findDbgValues(&I, Records);
  for (DbgVariableRecord *Record : Records)
    if (!L.contains(Record->getParent()))
      if (Value *Closed = ValueIn(Record->getParent()))
        Record->replaceVariableLocationOp(&I, Closed);
}

void LoopCloser::routeThroughExits(Instruction &I, const Loop &L,
                                   SmallVectorImpl<Use *> &Escaping,
                                   Worklist &NewPhis) {
  SmallVector<PHINode *> Inserted, ExitPhis;
  SSAUpdater Updater(&Inserted);
  Updater.Initialize(I.getType(), I.getName());
  PhiByBlock Copies = copiesOf(I);
  for (BasicBlock *Exit : exitsOf(L)) {
    if (!Known.DT.dominates(&I, Exit))
      continue;
    PHINode *Phi = Copies.lookup(Exit);
    if (!Phi) {
      Phi = PHINode::Create(I.getType(), pred_size(Exit),
                            I.getName() + ".lcssa", Exit->begin());
      Phi->setDebugLoc(I.getDebugLoc());
      for (BasicBlock *From : predecessors(Exit))
        Phi->addIncoming(&I, From);
      // Only an exit that is not dedicated yet has other predecessors.
      for (Use &Input : Phi->incoming_values())
        if (escapesLoop(Input, L, Known.DT))
          Escaping.push_back(&Input);
      Inserted.push_back(Phi);
    }
    ExitPhis.push_back(Phi);
    Updater.AddAvailableValue(Exit, Phi);
  }

  // Where only one exit has the value, that exit dominates every use.
  for (Use *U : Escaping)
    U->set(ExitPhis.size() == 1 ? ExitPhis.front()
                                : Updater.GetValueAtEndOfBlock(blockOf(*U)));

  SmallPtrSet<Value *, 4> Unused;
  for (PHINode *Phi : Inserted)
    if (Phi->use_empty())
      Unused.insert(Phi);
  redirectDebugUses(I, L, [&](BasicBlock *Block) -> Value * {
    Value *Closed = ExitPhis.size() == 1 ? ExitPhis.front()
                                         : Updater.FindValueForBlock(Block);
    return Unused.contains(Closed) ? nullptr : Closed;
  });
  for (PHINode *Phi : Inserted) {
    if (Unused.contains(Phi)) {
      Phi->eraseFromParent();
      continue;
    }
    NewPhis.push_back(Phi);
    // Forgetting the phi must reach what was derived from the value before.
    if (Known.SE.isSCEVable(I.getType()) && Known.SE.getExistingSCEV(&I))
      Known.SE.getSCEV(Phi);
  }
  for (PHINode *Phi : ExitPhis)
    if (!Unused.contains(Phi) && Copies.contains(Phi->getParent()))
      NewPhis.push_back(Phi);
}

} // namespace nestfold
