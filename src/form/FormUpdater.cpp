#include "form/FormUpdater.h"

#include "form/ClosedSSA.h"
#include "form/Verification.h"

#include "llvm/Analysis/MemorySSAUpdater.h"
#include "llvm/Analysis/ScalarEvolution.h"
#include "llvm/Transforms/Utils/Local.h"

using namespace llvm;

namespace nestfold {

void FormUpdater::finishRewrite(StringRef Name) {
  assert(!Batching && "the analyses are not up to date inside a batch");
  Changed = true;
  if (!VerifyEach)
    return;
  if (Error Broken = verifyEverything(Known, Memory, KeepsBackedges))
    reportFatalInternalError("nestfold: after " + Name + " in " +
                             Known.F.getName() + ": " +
                             toString(std::move(Broken)));
}

void FormUpdater::inBatch(function_ref<void()> Edits) {
  assert(!Batching && "batches do not nest");
  surveyEdges();
  Known.SE.forgetAllLoops();
  Batching = true;
  Edits();
  settle();
  // Copies of a subloop share the exits that leave the loop around them.
  simplifyEveryLoop();
  refreshDominators();
  Batching = false;
}

bool FormUpdater::updatesDominators() {
  Changed = true;
  StaleDominators |= Batching;
  return !Batching;
}

void FormUpdater::refreshDominators() {
  if (std::exchange(StaleDominators, false))
    Known.DT.recalculate(Known.F);
}

// A batch starts with ScalarEvolution empty, so it has nothing to forget.

void FormUpdater::forget(Loop &L) {
  if (!Batching)
    Known.SE.forgetLoop(&L);
}

void FormUpdater::forgetValue(Value &V) {
  if (!Batching)
    Known.SE.forgetValue(&V);
}

void FormUpdater::forgetDispositions() {
  if (!Batching)
    Known.SE.forgetBlockAndLoopDispositions();
}

void FormUpdater::closeUses(Instruction &I) {
  assert(!Batching && "placing phis needs dominators");
  Changed |= LoopCloser(Known, *this).closeUses(I);
}

void FormUpdater::replaceUses(Instruction &Old, Value &New) {
  Changed = true;
  bool StaysClosed = Known.LI.replacementPreservesLCSSAForm(&Old, &New);
  forgetValue(Old);
  Old.replaceAllUsesWith(&New);
  if (!StaysClosed)
    closeUses(cast<Instruction>(New));
}

void FormUpdater::erase(Instruction &I) {
  assert(I.use_empty() && "replace the uses first");
  Changed = true;
  salvageDebugInfo(I);
  if (Memory)
    MemorySSAUpdater(Memory).removeMemoryAccess(&I);
  I.eraseFromParent();
}

/// \p Root and all that it feeds, if none of them has an effect; else nothing.
static SmallVector<Instruction *> deadGroupOf(Instruction &Root,
                                              const TargetLibraryInfo &TLI) {
  // A dead cycle is a counter or a sum. Live code must not cost a long search.
  constexpr size_t MaxGroup = 160;
  if (!Root.use_empty() && !isa<PHINode>(Root))
    return {};
  SmallSetVector<Instruction *, 8> Group;
  Group.insert(&Root);
  for (size_t Next = 0; Next != Group.size(); ++Next) {
    if (!wouldInstructionBeTriviallyDead(Group[Next], &TLI))
      return {};
    for (User *U : Group[Next]->users())
      if (Group.insert(cast<Instruction>(U)) && Group.size() > MaxGroup)
        return {};
  }
  return to_vector(Group);
}

void FormUpdater::eraseDeadCode(ArrayRef<Value *> Roots) {
  SmallVector<WeakVH> Work(Roots.begin(), Roots.end());
  while (!Work.empty()) {
    auto *Root = dyn_cast_or_null<Instruction>(Work.pop_back_val());
    if (!Root)
      continue;
    SmallVector<Instruction *> Group = deadGroupOf(*Root, Known.TLI);
    for (Instruction *Dead : reverse(Group)) {
      for (Value *Operand : Dead->operands()) {
        // The increment of a counter is kept alive by the counter's phi.
        if (isa<Instruction>(Operand) && Operand->hasNUses(2))
          for (User *U : Operand->users())
            if (isa<PHINode>(U))
              Work.emplace_back(U);
        Work.emplace_back(Operand);
      }
      if (!Dead->use_empty())
        Dead->replaceAllUsesWith(PoisonValue::get(Dead->getType()));
      erase(*Dead);
    }
  }
}

void FormUpdater::noteAccess(Instruction &I) {
  if (!Memory || !I.mayReadOrWriteMemory() || Memory->getMemoryAccess(&I))
    return;
  MemorySSAUpdater Updater(Memory);
  auto *Access = cast_or_null<MemoryUseOrDef>(
      Updater.createMemoryAccessInBB(&I, nullptr, I.getParent(), MemorySSA::End,
                                     /*CreationMustSucceed=*/false));
  if (!Access)
    return;
  for (Instruction &Later :
       make_range(std::next(I.getIterator()), I.getParent()->end()))
    if (MemoryUseOrDef *Next = Memory->getMemoryAccess(&Later)) {
      Updater.removeMemoryAccess(Access);
      Access = Updater.createMemoryAccessBefore(&I, nullptr, Next);
      break;
    }
  if (auto *Def = dyn_cast<MemoryDef>(Access))
    Updater.insertDef(Def, /*RenameUses=*/true);
  else
    Updater.insertUse(cast<MemoryUse>(Access), /*RenameUses=*/true);
}

} // namespace nestfold
