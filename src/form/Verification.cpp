#include "form/Verification.h"

#include "compat/Containers.h"
#include "form/ClosedSSA.h"
#include "form/LoopTree.h"

#include "llvm/ADT/PostOrderIterator.h"
#include "llvm/Analysis/MemorySSA.h"
#include "llvm/Analysis/ScalarEvolutionExpressions.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/Verifier.h"

using namespace llvm;

namespace nestfold {

static std::string spell(const Value &V) {
  std::string Text;
  raw_string_ostream OS(Text);
  V.printAsOperand(OS, /*PrintType=*/false);
  return Text;
}

static Error stale(StringRef Analysis, const Value &Where) {
  return createStringError(Analysis + " is stale at " + spell(Where));
}

/// Describes how \p L breaks the form, to end a sentence. Empty if it does not.
static std::string flawOf(const Loop &L, const Facts &Known,
                          bool KeepsBackedges) {
  if (!L.getLoopPreheader() &&
      !(KeepsBackedges && L.getHeader()->isLandingPad()))
    return "has no preheader";
  if (!L.getLoopLatch() && !KeepsBackedges)
    return "has several backedges";
  SmallVector<Loop::Edge> Exits;
  L.getExitEdges(Exits);
  for (auto [From, Exit] : Exits)
    if (!isDedicatedExit(*Exit, L) &&
        !(KeepsBackedges && splitsBackedge(*From, *Exit, Known.LI)))
      return "shares its exit " + spell(*Exit);
  for (const BasicBlock *Block : L.blocks())
    for (const Instruction &I : *Block)
      for (const Use &U : I.uses())
        if (escapesLoop(U, L, Known.DT))
          return "is not in LCSSA form: " + spell(I) + " is used in " +
                 spell(*cast<Instruction>(U.getUser())->getParent());
  return "";
}

Error verifyLoopForms(const Facts &Known, bool KeepsBackedges) {
  for (const Loop *L : Known.LI.getLoopsInPreorder()) {
    if (!canHaveCanonicalForm(*L))
      continue;
    if (std::string Flaw = flawOf(*L, Known, KeepsBackedges); !Flaw.empty())
      return createStringError("loop " + spell(*L->getHeader()) + " of " +
                               spell(Known.F) + " " + Flaw);
  }
  return Error::success();
}

static Error verifyDominators(const Facts &Known) {
  DominatorTree Fresh(Known.F);
  if (Known.DT.compare(Fresh))
    return stale("the dominator tree", Known.F);
  return Error::success();
}

static const BasicBlock *headerOf(const Loop *L) {
  return L ? L->getHeader() : nullptr;
}

static bool isSameLoop(const Loop &Kept, const Loop &Fresh) {
  return Kept.getNumBlocks() == Fresh.getNumBlocks() &&
         Kept.getBlocksSet().size() == Fresh.getNumBlocks() &&
         all_of(Kept.blocks(),
                [&](const BasicBlock *B) { return Fresh.contains(B); }) &&
         all_of(Fresh.blocks(),
                [&](const BasicBlock *B) { return Kept.contains(B); }) &&
         Kept.getSubLoops().size() == Fresh.getSubLoops().size() &&
         all_of(
             Kept,
             [&](const Loop *Sub) { return Sub->getParentLoop() == &Kept; }) &&
         headerOf(Kept.getParentLoop()) == headerOf(Fresh.getParentLoop());
}

static Error verifyLoopInfo(const Facts &Known) {
  LoopInfo Fresh(Known.DT);
  for (const BasicBlock &Block : Known.F) {
    const Loop *Kept = Known.LI.getLoopFor(&Block);
    const Loop *Right = Fresh.getLoopFor(&Block);
    if (headerOf(Kept) != headerOf(Right) ||
        (headerOf(Right) == &Block && !isSameLoop(*Kept, *Right)))
      return stale("LoopInfo", Block);
  }
  if (Known.LI.getTopLevelLoops().size() != Fresh.getTopLevelLoops().size())
    return stale("LoopInfo", Known.F);
  return Error::success();
}

namespace {

/// Compares what one ScalarEvolution has cached with a fresh one. Two right
/// answers can differ in form, so only a proven difference counts.
class EvolutionCheck : public SCEVRewriteVisitor<EvolutionCheck> {
public:
  EvolutionCheck(const Facts &Known, ScalarEvolution &Fresh)
      : SCEVRewriteVisitor(Fresh), Known(Known),
        Loops(setOf<decltype(Loops)>(Known.LI.getLoopsInPreorder())) {}

  const SCEV *visitConstant(const SCEVConstant *S) {
    return SE.getConstant(S->getAPInt());
  }
  const SCEV *visitVScale(const SCEVVScale *S) {
    return SE.getVScale(S->getType());
  }
  const SCEV *visitUnknown(const SCEVUnknown *S) {
    return SE.getUnknown(S->getValue());
  }

  bool isStale(Instruction &I) {
    const SCEV *Kept =
        SE.isSCEVable(I.getType()) ? Known.SE.getExistingSCEV(&I) : nullptr;
    return Kept && (usesWhatIsGone(Kept, *I.getParent()) ||
                    differs(Kept, SE.getSCEV(&I)));
  }

private:
  bool usesWhatIsGone(const SCEV *S, const BasicBlock &Where) const {
    return SCEVExprContains(S, [&](const SCEV *Part) {
      if (const auto *Recurrence = dyn_cast<SCEVAddRecExpr>(Part))
        return !Loops.contains(Recurrence->getLoop()) ||
               !Known.DT.dominates(Recurrence->getLoop()->getHeader(), &Where);
      const auto *Unknown = dyn_cast<SCEVUnknown>(Part);
      return Unknown && !Unknown->getValue();
    });
  }

  bool differs(const SCEV *Kept, const SCEV *Right) {
    auto IsUndefined = [](const SCEV *Part) {
      const auto *Unknown = dyn_cast<SCEVUnknown>(Part);
      return Unknown && isa<UndefValue>(Unknown->getValue());
    };
    if (SCEVExprContains(Kept, IsUndefined) ||
        SCEVExprContains(Right, IsUndefined))
      return false;
    const SCEV *Gap = SE.getMinusSCEV(visit(Kept), Right);
    if (const auto *Drift = dyn_cast<SCEVAddRecExpr>(Gap))
      return all_of(Drift->operands(), IsaPred<SCEVConstant>);
    return isa<SCEVConstant>(Gap) && !Gap->isZero();
  }

  const Facts &Known;
  SmallPtrSet<const Loop *, 8> Loops;
};

} // namespace

static Error verifyEvolution(const Facts &Known) {
  TargetLibraryInfo TLI = Known.TLI;
  ScalarEvolution Fresh(Known.F, TLI, Known.AC, Known.DT, Known.LI);
  EvolutionCheck Check(Known, Fresh);
  for (BasicBlock *Block : ReversePostOrderTraversal(&Known.F))
    for (Instruction &I : *Block)
      if (Check.isStale(I))
        return stale("ScalarEvolution", I);
  // Cached trip counts and dispositions are private. This compares them, and
  // aborts with its own message.
  Known.SE.verify();
  return Error::success();
}

/// Whether \p Kept lists an access for each instruction of \p Block that needs
/// one, in order, and for nothing else.
static bool hasRightAccesses(const BasicBlock &Block, const MemorySSA &Kept,
                             const MemorySSA &Fresh) {
  SmallVector<const MemoryAccess *> Wanted, Listed;
  if (const MemoryPhi *Phi = Kept.getMemoryAccess(&Block))
    Wanted.push_back(Phi);
  for (const Instruction &I : Block) {
    const MemoryUseOrDef *Access = Kept.getMemoryAccess(&I);
    const MemoryUseOrDef *Right = Fresh.getMemoryAccess(&I);
    if (Right &&
        (!Access || (isa<MemoryDef>(Right) && !isa<MemoryDef>(Access))))
      return false;
    if (Access)
      Wanted.push_back(Access);
  }
  if (const auto *Accesses = Kept.getBlockAccesses(&Block))
    append_range(Listed, make_pointer_range(*Accesses));
  return Wanted == Listed;
}

using MemoryStates = DenseMap<const BasicBlock *, const MemoryAccess *>;

/// Follows the definitions through \p Block from \p State. Returns the last, or
/// null if the chain is broken.
static const MemoryAccess *stateAfter(const BasicBlock &Block,
                                      const MemoryAccess *State,
                                      const MemorySSA &Kept) {
  for (const Instruction &I : Block) {
    const MemoryUseOrDef *Access = Kept.getMemoryAccess(&I);
    if (!Access)
      continue;
    const MemoryAccess *Source = Access->getDefiningAccess();
    // A use may skip definitions that cannot alias it.
    if (!Source || (isa<MemoryDef>(Access) ? Source != State
                                           : !Kept.dominates(Source, Access)))
      return nullptr;
    if (isa<MemoryDef>(Access))
      State = Access;
  }
  return State;
}

static Error verifyMemory(const Facts &Known, const MemorySSA &Kept) {
  MemorySSA Fresh(Known.F, &Known.AA, &Known.DT);
  ReversePostOrderTraversal Order(&Known.F);
  MemoryStates Before, After;
  for (const BasicBlock *Block : Order) {
    const MemoryAccess *State = Kept.getMemoryAccess(Block);
    if (!State)
      State = Block->isEntryBlock()
                  ? Kept.getLiveOnEntryDef()
                  : After[Known.DT.getNode(Block)->getIDom()->getBlock()];
    Before[Block] = State;
    if (!hasRightAccesses(*Block, Kept, Fresh) ||
        !(After[Block] = stateAfter(*Block, State, Kept)))
      return stale("MemorySSA", *Block);
  }
  for (const BasicBlock *Block : Order) {
    const MemoryPhi *Phi = Kept.getMemoryAccess(Block);
    for (const BasicBlock *From : predecessors(Block)) {
      if (!After.contains(From))
        continue;
      if (Phi ? Phi->getBasicBlockIndex(From) < 0 ||
                    Phi->getIncomingValueForBlock(From) != After[From]
              : Before[Block] != After[From])
        return stale("MemorySSA", *Block);
    }
    if (Phi && Phi->getNumIncomingValues() > pred_size(Block))
      return stale("MemorySSA", *Block);
  }
  return Error::success();
}

Error verifyEverything(const Facts &Known, const MemorySSA *Memory,
                       bool KeepsBackedges) {
  std::string Complaints;
  if (raw_string_ostream OS(Complaints); verifyFunction(Known.F, &OS))
    return createStringError("the IR is broken: " + Complaints);
  // Each check relies on those before it.
  for (auto *Verify : {verifyDominators, verifyLoopInfo, verifyEvolution})
    if (Error Stale = Verify(Known))
      return Stale;
  if (Memory)
    if (Error Stale = verifyMemory(Known, *Memory))
      return Stale;
  return verifyLoopForms(Known, KeepsBackedges);
}

} // namespace nestfold
