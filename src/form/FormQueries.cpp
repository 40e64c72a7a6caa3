#include "form/FormQueries.h"

#include "compat/IR.h"
#include "report/Describe.h"

#include "llvm/Analysis/LoopInfo.h"
#include "llvm/IR/Instructions.h"

using namespace llvm;

namespace nestfold {

static bool isFuncletPad(const BasicBlock &Block) {
  return Block.isEHPad() && !Block.isLandingPad();
}

bool canSplitEdge(const BasicBlock &From, const BasicBlock &To) {
  if (isa<IndirectBrInst, CallBrInst>(From.getTerminator()) || isFuncletPad(To))
    return false;
  // Splitting copies a landing pad, and no phi can join two tokens.
  return !To.isLandingPad() || !isTokenLike(*To.getLandingPadInst()->getType());
}

bool isDedicatedExit(const BasicBlock &Exit, const Loop &L) {
  return all_of(predecessors(&Exit),
                [&](const BasicBlock *From) { return L.contains(From); });
}

bool hasCanonicalForm(const Loop &L) {
  return L.isLoopSimplifyForm() && canHaveCanonicalForm(L);
}

bool canHaveCanonicalForm(const Loop &L) {
  const BasicBlock &Header = *L.getHeader();
  bool HasPreheader = L.getLoopPreheader();
  bool HasLatch = L.getLoopLatch();
  for (const BasicBlock *From : predecessors(&Header))
    if (!(L.contains(From) ? HasLatch : HasPreheader) &&
        !canSplitEdge(*From, Header))
      return false;

  SmallVector<Loop::Edge> Exits;
  L.getExitEdges(Exits);
  return all_of(Exits, [&](Loop::Edge Exit) {
    auto [From, To] = Exit;
    return canSplitEdge(*From, *To) || isDedicatedExit(*To, L);
  });
}

static bool isCopyable(const Instruction &I, const Loop &Nest) {
  if (isa<IndirectBrInst, CallBrInst>(I) ||
      (I.isEHPad() && !isa<LandingPadInst>(I)))
    return false;
  if (const auto *Call = dyn_cast<CallBase>(&I))
    if (Call->isConvergent() || Call->cannotDuplicate())
      return false;
  if (const auto *Invoke = dyn_cast<InvokeInst>(&I))
    if (!canSplitEdge(*I.getParent(), *Invoke->getUnwindDest()))
      return false;
  return !isTokenLike(*I.getType()) || all_of(I.users(), [&](const User *U) {
    return Nest.contains(cast<Instruction>(U));
  });
}

std::optional<Refusal> whyNotCopyable(const Loop &Nest) {
  for (const BasicBlock *Block : Nest.blocks()) {
    if (Block->hasAddressTaken())
      return refuse(Reason::CannotCopy, "a label whose address is taken");
    for (const Instruction &I : *Block)
      if (!isCopyable(I, Nest))
        return refuse(Reason::CannotCopy, describe(I));
  }
  return std::nullopt;
}

} // namespace nestfold
