#include "form/Canonicalize.h"

#include "form/ClosedSSA.h"
#include "form/LoopTree.h"
#include "form/Verification.h"

#include "llvm/ADT/MapVector.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/Instructions.h"

using namespace llvm;

namespace nestfold {

/// The predecessors of the header that are inside \p L, or those outside it.
static SmallVector<BasicBlock *> headerPredecessors(const Loop &L,
                                                    bool Inside) {
  SmallSetVector<BasicBlock *, 4> Found;
  for (BasicBlock *From : predecessors(L.getHeader()))
    if (L.contains(From) == Inside)
      Found.insert(From);
  return to_vector(Found);
}

static bool isEnteredFromUnreachableCode(const Facts &Known) {
  return any_of(Known.F, [&](const BasicBlock &Block) {
    return !Known.DT.isReachableFromEntry(&Block) &&
           any_of(successors(&Block), [&](const BasicBlock *To) {
             return Known.LI.getLoopFor(To);
           });
  });
}

/// Unreachable code may jump into the middle of a loop, which no rewrite should
/// have to allow for.
void FormUpdater::deleteUnreachableBlocks() {
  BlockSet Dead;
  for (BasicBlock &Block : Known.F)
    if (!Known.DT.isReachableFromEntry(&Block))
      Dead.insert(&Block);
  deleteBlocks(Dead);
}

void FormUpdater::dedicateExits(Loop &L) {
  SmallVector<Loop::Edge> Edges;
  L.getExitEdges(Edges);
  MapVector<BasicBlock *, SmallSetVector<BasicBlock *, 2>> Sources;
  for (auto [From, Exit] : Edges)
    Sources[Exit].insert(From);
  for (auto &[Exit, From] : Sources) {
    if (isDedicatedExit(*Exit, L) ||
        !all_of(From, [&](BasicBlock *B) { return canSplitEdge(*B, *Exit); }))
      continue;
    if (KeepsBackedges && splitsBackedge(*From.front(), *Exit, Known.LI))
      continue;
    splitPredecessors(*Exit, From.getArrayRef(), L.getName() + ".exit");
  }
}

/// A phi that some backedges leave unchanged shows two loops that share a
/// header. Merging their backedges would hide the counters of both, so \p L
/// keeps those backedges, and a new loop around it takes the rest.
void FormUpdater::separateInnerLoop(Loop &L) {
  BasicBlock &Header = *L.getHeader();
  SmallSetVector<BasicBlock *, 4> Outer;
  for (PHINode &Phi : Header.phis()) {
    Outer.clear();
    for (Use &Input : Phi.incoming_values())
      if (Input != &Phi)
        Outer.insert(Phi.getIncomingBlock(Input));
    if (Outer.size() > 1 && is_contained(Phi.incoming_values(), &Phi))
      break;
    Outer.clear();
  }
  // Which threads meet at a convergent call depends on the loops around it.
  if (Outer.empty() || whyNotCopyable(L))
    return;

  BasicBlock &OuterHeader =
      splitPredecessors(Header, Outer.getArrayRef(), L.getName() + ".outer");
  Loop &Around = wrapInLoop(L, OuterHeader, Known.LI);
  BlockSet Evicted;
  shrinkLoop(L, Evicted);
  for (PHINode &Phi : make_early_inc_range(Header.phis()))
    if (Value *Unchanged = Phi.hasConstantValue()) {
      Phi.replaceAllUsesWith(Unchanged);
      erase(Phi);
    }
  simplify(L, /*MaySeparate=*/false);
  simplify(Around, /*MaySeparate=*/false);
}

void FormUpdater::simplify(Loop &L, bool MaySeparate) {
  if (L.isLoopSimplifyForm() || !canHaveCanonicalForm(L))
    return;
  BasicBlock &Header = *L.getHeader();
  if (!L.getLoopPreheader() && !(KeepsBackedges && Header.isLandingPad()))
    splitPredecessors(Header, headerPredecessors(L, /*Inside=*/false),
                      L.getName() + ".preheader");
  if (!L.getLoopLatch() && !KeepsBackedges && MaySeparate)
    separateInnerLoop(L);
  dedicateExits(L);
  if (!L.getLoopLatch() && !KeepsBackedges)
    splitPredecessors(Header, headerPredecessors(L, /*Inside=*/true),
                      L.getName() + ".latch");
}

void FormUpdater::simplifyEveryLoop() {
  // Inner loops first: a block on one of their exits may be a new latch.
  auto OuterFirst = Known.LI.getLoopsInPreorder();
  for (Loop *L : reverse(OuterFirst))
    simplify(*L, /*MaySeparate=*/true);
}

void FormUpdater::closeEveryLoop() {
  LoopCloser Closer(Known, *this);
  for (BasicBlock &Block : Known.F)
    if (const Loop *L = Known.LI.getLoopFor(&Block))
      for (Instruction &I : Block)
        if (escapesLoop(I, *L, Known.DT))
          Changed |= Closer.closeUses(I);
}

void FormUpdater::establishForm(bool KeepBackedges) {
  KeepsBackedges = KeepBackedges;
  auto NeedsBlocks = [](const Loop *L) {
    return !L->isLoopSimplifyForm() && canHaveCanonicalForm(*L);
  };
  // Every batch ends by simplifying every loop.
  if (isEnteredFromUnreachableCode(Known))
    inBatch([&] { deleteUnreachableBlocks(); });
  else if (any_of(Known.LI.getLoopsInPreorder(), NeedsBlocks))
    inBatch([] {});
  closeEveryLoop();
  if (Changed)
    finishRewrite("canonicalisation");
}

void canonicalizeLoops(Workspace &W, bool KeepBackedges) {
  W.Form.establishForm(KeepBackedges);
}

void reportLoopsWithoutForm(Workspace &W) {
  for (const Loop *L : W.Known.LI.getLoopsInPreorder())
    if (!canHaveCanonicalForm(*L))
      W.Report.refused(*L, refuse(Reason::NoCanonicalForm));
}

Error verifyForm(const Facts &Known) {
  return verifyLoopForms(Known, /*KeepsBackedges=*/false);
}

} // namespace nestfold
