#include "loadpre/LoadPre.h"

#include "form/LoopMarks.h"
#include "loadpre/Plan.h"
#include "loadpre/Vectorizable.h"

#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/ScalarEvolution.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/Instructions.h"
#include "llvm/IR/IntrinsicInst.h"

using namespace llvm;

namespace nestfold {

using MaybeRefusal = std::optional<Refusal>;

static constexpr unsigned MaxBlocks = 512;
static constexpr unsigned MaxAccesses = 2048;

/// A quick look: some load must have an address that may be fixed, or share its
/// array with another access.
static MaybeRefusal whyNoCandidates(const Loop &L, const LoopInfo &LI) {
  if (L.getNumBlocks() > MaxBlocks)
    return overBudget("the number of blocks in the loop", MaxBlocks);
  unsigned Count = 0;
  bool Promising = false;
  SmallDenseMap<std::pair<const Value *, Type *>, bool, 16> WasLoaded;
  for (BasicBlock *Block : L.blocks())
    for (Instruction &I : *Block) {
      if (I.mayReadOrWriteMemory() && ++Count > MaxAccesses)
        return overBudget("the number of accesses in the loop", MaxAccesses);
      const Value *Pointer = getLoadStorePointerOperand(&I);
      if (Promising || !Pointer || LI.getLoopFor(Block) != &L)
        continue;
      const Value *Array = getUnderlyingObject(Pointer);
      // A pointer that the loop loads again may well be the same one.
      if (isa<LoadInst>(Array) && !L.isLoopInvariant(Array))
        Array = nullptr;
      bool Loads = isa<LoadInst>(I);
      auto [Earlier, IsNew] =
          WasLoaded.try_emplace({Array, getLoadStoreType(&I)}, Loads);
      const auto *Element = dyn_cast<GetElementPtrInst>(Pointer);
      bool Fixed =
          L.isLoopInvariant(Pointer) ||
          (Element &&
           all_of(Element->indices(),
                  [&](const Value *V) { return L.isLoopInvariant(V); }) &&
           !isa_and_present<PHINode>(Array));
      Promising = IsNew ? Loads && Fixed : Loads || Earlier->second;
    }
  return Promising ? MaybeRefusal() : refuse(Reason::NothingReloaded);
}

static constexpr size_t LargeBody = 80;

/// In a large body, loads matter only if a recurrence waits for them. Those
/// loops are met before the vectoriser, and have no call to wait for instead.
static bool isTooLargeToGain(const Loop &L, LoadPreOptions Options) {
  size_t Size = 0;
  bool Calls = false;
  for (const BasicBlock *Block : L.blocks())
    for (const Instruction &I : *Block) {
      ++Size;
      Calls |= isa<CallBase>(I) && !isa<IntrinsicInst>(I);
    }
  return Size > LargeBody && (Calls || !Options.BeforeVectorizer);
}

static MaybeRefusal whyNotExamined(const Loop &L, const Workspace &W,
                                   LoadPreOptions Options) {
  if (isOptedOut(L))
    return refuse(Reason::DisabledInSource);
  if (!W.Force && W.Known.F.hasOptSize())
    return refuse(Reason::WouldGrow);
  if (!W.Force && getBooleanLoopAttribute(&L, "llvm.loop.isvectorized"))
    return refuse(Reason::NoGain, "it has been vectorised");
  if (MaybeRefusal Why = whyNoCandidates(L, W.Known.LI))
    return Why;
  if (!W.Force && isTooLargeToGain(L, Options))
    return overBudget("the size of the loop", LargeBody);
  if (!L.getLoopPreheader() || !canHaveCanonicalForm(L))
    return refuse(Reason::NoCanonicalForm);
  return std::nullopt;
}

static std::string summarize(const LoadPrePlan &Plan) {
  size_t Removed = 0;
  bool Reloads = false, Tests = false, Defers = false;
  for (const WindowPlan &Window : Plan.Windows) {
    Removed += Window.Removed.size();
    Reloads |= !Window.Reloads.empty();
    Defers |= !Window.WriteBacks.empty();
    Tests |= !Window.TestedStores.empty();
  }
  std::string Text = "replaced " + std::to_string(Removed) +
                     (Removed == 1 ? " load" : " loads") +
                     " with values kept in registers";
  if (Reloads || Tests)
    Text += ", reloading";
  if (Reloads)
    Text += " on the paths that lose them";
  if (Tests)
    Text += Reloads ? " and when a store hits them" : " when a store hits them";
  return Defers ? Text + ", and deferred their stores" : Text;
}

static MaybeRefusal runOnLoop(Loop &L, Workspace &W, LoadPreOptions Options) {
  if (MaybeRefusal Why = whyNotExamined(L, W, Options))
    return Why;
  Counters Values(Scope(L, W.Known.LI), W.Known);
  Result<BodyGraph> Graph = describeBody(L, Values.scope().blocks(), W.Known);
  if (!Graph)
    return Graph.refusal();
  Accesses Memory(Values);
  SmallVector<Window, 0> Windows = findWindows(*Graph, Memory);
  if (Windows.empty())
    return refuse(Reason::NothingReloaded);
  if (Options.BeforeVectorizer && mayBeVectorized(*Graph, Memory, Windows))
    return std::nullopt;

  Result<LoadPrePlan> Plan =
      planLoadPre(Windows, *Graph, Memory, W.Force, Options.MaySplitBackedge);
  if (!Plan)
    return Plan.refusal();
  // ScalarEvolution is slow to answer, so it is asked last.
  constexpr unsigned MinTrips = 8;
  if (unsigned Most = W.Force ? 0 : W.Known.SE.getSmallConstantMaxTripCount(&L);
      Most && Most < MinTrips)
    return refuse(Reason::NoGain, "the loop is too short");
  if (W.mayRewrite(L)) {
    W.Report.applied(L, "LoadsReused", summarize(*Plan),
                     Plan->Guard.Description);
    bool HasGaps = hasGapsBetweenOperands(L, Memory);
    applyLoadPre(*Plan, L, Values, W);
    if (HasGaps)
      keepScalar(L);
  }
  return std::nullopt;
}

void runLoadPre(Workspace &W, LoadPreOptions Options) {
  // Inner loops first: what they load before they start, an outer one may keep.
  SmallVector<Loop *, 4> Loops = W.Known.LI.getLoopsInReverseSiblingPreorder();
  for (Loop *L : reverse(Loops)) {
    if (isDone(*L, LoadPreMark) ||
        (Options.BeforeVectorizer && !L->isInnermost()))
      continue;
    MaybeRefusal Why = runOnLoop(*L, W, Options);
    if (Why && !Options.BeforeVectorizer)
      W.Report.refused(*L, *Why);
  }
}

} // namespace nestfold
