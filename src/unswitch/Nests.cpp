#include "analysis/Effects.h"
#include "form/LoopMarks.h"
#include "unswitch/Specialize.h"
#include "unswitch/Unswitch.h"

#include "llvm/Analysis/LoopInfo.h"
#include "llvm/IR/Constants.h"
#include "llvm/IR/Dominators.h"

using namespace llvm;

namespace nestfold {

/// The instructions outside the two arms, which both nests get.
static constexpr size_t MaxShared = 100;
static constexpr size_t MaxNestSize = 4000, MaxSplits = 16;

static size_t sizeOf(const Loop &L) {
  size_t Size = 0;
  for (const BasicBlock *Block : L.blocks())
    Size += Block->size();
  return Size;
}

/// Whether \p Fork chooses between two nests that are three deep with \p L, and
/// are nearly all of it.
static bool choosesNest(const Loop &L, BasicBlock &Fork, const Facts &Known) {
  Value *Chooser = conditionOf(Fork);
  if (!Chooser || !isa<BranchInst>(Fork.getTerminator()) ||
      isa<Constant>(Chooser) || !L.isLoopInvariant(Chooser))
    return false;
  size_t Shared = sizeOf(L);
  for (BasicBlock *Arm : successors(&Fork)) {
    bool IsDeep = false;
    for (const BasicBlock *Block : L.blocks())
      if (Known.DT.dominates(BasicBlockEdge(&Fork, Arm), Block)) {
        Shared -= Block->size();
        IsDeep |= Known.LI.getLoopDepth(Block) >= L.getLoopDepth() + 2;
      }
    if (!IsDeep)
      return false;
  }
  return Shared <= MaxShared;
}

/// No loop may lose an exit or its backedge to a folded branch.
static bool isCandidate(Loop &L) {
  return sizeOf(L) <= MaxNestSize && !isDone(L, SchedulePass) &&
         all_of(L.getLoopsInPreorder(),
                [](const Loop *Each) {
                  return hasCanonicalForm(*Each) && !isOptedOut(*Each) &&
                         Each->getExitingBlock() == Each->getLoopLatch();
                }) &&
         !whyNotCopyable(L);
}

void unswitchNests(Workspace &W) {
  if (W.Known.F.hasOptSize())
    return;
  SmallVector<Loop *> Pending(W.Known.LI.begin(), W.Known.LI.end());
  for (size_t Splits = 0; !Pending.empty() && Splits < MaxSplits;) {
    Loop &L = *Pending.pop_back_val();
    if (all_of(L, [](const Loop *Inner) { return Inner->isInnermost(); }))
      continue;
    const auto *Fork = isCandidate(L)
                           ? find_if(L.blocks(),
                                     [&](BasicBlock *Each) {
                                       return choosesNest(L, *Each, W.Known);
                                     })
                           : L.block_end();
    if (Fork == L.block_end() || !W.mayRewrite(L)) {
      append_range(Pending, L.getSubLoops());
      continue;
    }
    Value &Chooser = *conditionOf(**Fork);
    LLVMContext &Context = Chooser.getContext();
    W.Report.applied(L, "Unswitched",
                     "made a nest of each side of its condition", "");
    W.Form.abandonMemorySSA();
    Loop &Other = specialize(L, Chooser, *ConstantInt::getTrue(Context), W);
    assumeCase(Other, Chooser, *ConstantInt::getFalse(Context), W);
    W.Form.finishRewrite(UnswitchPass);
    Pending.append({&Other, &L});
    ++Splits;
  }
}

} // namespace nestfold
