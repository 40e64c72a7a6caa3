#include "unswitch/Unswitch.h"

#include "analysis/Effects.h"
#include "analysis/Vectorizer.h"
#include "compat/Containers.h"
#include "form/LoopMarks.h"
#include "unswitch/Specialize.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/ScalarEvolution.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/Instructions.h"
#include "llvm/Support/FormatVariadic.h"

using namespace llvm;

namespace nestfold {

static constexpr unsigned MaxInstructions = 400, MaxCopies = 6;

/// Whether \p L would be vectorised if \p Chooser were \p Case, or as it is if
/// that is null. No lane may compute what the scalar loop branches round.
static bool isVectorizable(Loop &L, Value &Chooser, ConstantInt *Case,
                           const Facts &Known) {
  Machine Target = machineFor(Known.F, Known.TTI);
  SmallSetVector<BasicBlock *, 8> Reached;
  Reached.insert(L.getHeader());
  bool HasBranched = false;
  for (size_t Next = 0; Next < Reached.size(); ++Next) {
    BasicBlock &Block = *Reached[Next];
    bool IsOptional =
        HasBranched && !Known.DT.dominates(&Block, L.getLoopLatch());
    for (Instruction &I : Block)
      if (!isa<PHINode>(I) && !I.isTerminator() &&
          (vectorFormOf(I, Target, Known) == VectorForm::None ||
           (isa<CallBase>(I) &&
            vectorFormOf(I, Target, Known) != VectorForm::Native) ||
           (Case && IsOptional && mayRaiseFPException(I))))
        return false;
    if (&Block == L.getLoopLatch())
      continue;
    if (Case && conditionOf(Block) == &Chooser) {
      Reached.insert(&successorFor(Block, *Case));
      continue;
    }
    if (!isa<BranchInst>(Block.getTerminator()))
      return false;
    HasBranched |= conditionOf(Block) != nullptr;
    insertAll(Reached, successors(&Block));
  }
  return Target.VectorBits && Reached.contains(L.getLoopLatch());
}

/// Whether the program chooses among later loops by \p Chooser itself. Then \p
/// L only starts their work, as the first pixel of a row does.
static bool isPrologue(Loop &L, Value &Chooser, const Facts &Known) {
  return any_of(Chooser.users(), [&](User *U) {
    auto *Switch = dyn_cast<SwitchInst>(U);
    return Switch &&
           Known.LI.getLoopFor(Switch->getParent()) == L.getParentLoop() &&
           !Known.DT.dominates(Switch, L.getHeader());
  });
}

/// The values of the condition of \p Block that free \p L for vectors.
static SmallVector<ConstantInt *> casesThatGain(Loop &L, BasicBlock &Block,
                                                const Facts &Known) {
  Value *Chooser = conditionOf(Block);
  if (!Chooser || !L.isLoopInvariant(Chooser) || isa<Constant>(Chooser) ||
      isPrologue(L, *Chooser, Known) ||
      isVectorizable(L, *Chooser, nullptr, Known))
    return {};
  SmallVector<ConstantInt *> Cases;
  if (auto *Switch = dyn_cast<SwitchInst>(Block.getTerminator()))
    for (auto &Case : Switch->cases())
      Cases.push_back(Case.getCaseValue());
  else
    Cases = {ConstantInt::getTrue(Block.getContext()),
             ConstantInt::getFalse(Block.getContext())};
  Cases.truncate(std::min<size_t>(Cases.size(), MaxInstructions));
  erase_if(Cases, [&](ConstantInt *Case) {
    return !isVectorizable(L, *Chooser, Case, Known);
  });
  Cases.truncate(std::min<size_t>(Cases.size(), MaxCopies));
  return Cases;
}

static bool isCandidate(Loop &L, const Facts &Known) {
  size_t Size = 0;
  for (const BasicBlock *Block : L.blocks())
    Size += Block->size();
  return L.isInnermost() && L.getNumBlocks() > 1 && Size <= MaxInstructions &&
         hasCanonicalForm(L) && L.getExitingBlock() == L.getLoopLatch() &&
         !isDone(L, UnswitchPass) && !isOptedOut(L) &&
         any_of(L.blocks(),
                [&](BasicBlock *Block) {
                  return conditionOf(*Block) &&
                         L.isLoopInvariant(conditionOf(*Block));
                }) &&
         !whyNotCopyable(L) &&
         Known.SE.hasLoopInvariantBackedgeTakenCount(&L) &&
         all_of(L.getHeader()->phis(), [&](PHINode &Phi) {
           return classifyPhi(Phi, L, Known) == PhiKind::Vectorizable;
         });
}

void unswitchLoops(Workspace &W) {
  if (W.Known.F.hasOptSize())
    return;
  for (Loop *L : W.Known.LI.getLoopsInPreorder()) {
    if (!isCandidate(*L, W.Known))
      continue;
    SmallVector<ConstantInt *> Cases;
    const auto *Block = find_if(L->blocks(), [&](BasicBlock *Each) {
      return Each != L->getLoopLatch() &&
             !(Cases = casesThatGain(*L, *Each, W.Known)).empty();
    });
    if (Cases.empty() || !W.mayRewrite(*L))
      continue;
    Value &Chooser = *conditionOf(**Block);
    W.Report.applied(
        *L, "Unswitched",
        formatv("gave {0} of its condition a loop that can be vectorised",
                Cases.size() == 1 ? "one case"
                                  : utostr(Cases.size()) + " cases")
            .str(),
        "");
    W.Form.abandonMemorySSA();
    markDone(*L, UnswitchPass);
    for (ConstantInt *Case : Cases)
      L = &specialize(*L, Chooser, *Case, W);
    W.Form.finishRewrite(UnswitchPass);
  }
}

} // namespace nestfold
