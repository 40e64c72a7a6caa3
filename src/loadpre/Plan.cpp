#include "loadpre/Plan.h"

#include "loadpre/Cost.h"
#include "loadpre/WriteBack.h"

#include "llvm/Analysis/LoopInfo.h"
#include "llvm/IR/Instructions.h"

using namespace llvm;

namespace nestfold {

/// Widens a range of \p Ranges to take in the cell of \p W, or adds one.
static void watch(SmallVectorImpl<WatchedRange> &Ranges, const Window &W) {
  // A wider range might take in a buffer that lies between two fields.
  constexpr int64_t MaxRange = 48;
  for (WatchedRange &Range : Ranges) {
    std::optional<int64_t> Offset = (W.Origin - Range.Begin).asConstant();
    if (!Offset || *Offset < -MaxRange || *Offset > MaxRange)
      continue;
    int64_t Low = std::min<int64_t>(*Offset, 0);
    int64_t High = std::max(*Offset + W.Size, Range.Size);
    if (High - Low <= MaxRange) {
      Range = {Range.Begin + Low, High - Low};
      return;
    }
  }
  Ranges.push_back({W.Origin, W.Size});
}

MapVector<StoreInst *, SmallVector<WatchedRange, 2>>
watchedRanges(ArrayRef<WindowPlan> Windows) {
  MapVector<StoreInst *, SmallVector<WatchedRange, 2>> Ranges;
  for (const WindowPlan &Plan : Windows)
    for (StoreInst *Store : Plan.TestedStores)
      watch(Ranges[Store], *Plan.W);
  return Ranges;
}

/// Copies of outer loops would multiply with those of the loops in them.
static std::optional<Refusal> whyNoGuard(const Loop &L) {
  if (!L.isInnermost())
    return refuse(Reason::CannotCopy, "a loop around other loops");
  if (!hasCanonicalForm(L))
    return refuse(Reason::CannotCopy, "a loop whose backedges are kept apart");
  return whyNotCopyable(L);
}

static Result<SmallVector<WindowPlan, 0>> placeAll(ArrayRef<Window> Windows,
                                                   const BodyGraph &Graph,
                                                   const Accesses &Memory,
                                                   AssumptionPolicy &Policy,
                                                   bool MaySplitBackedge) {
  SmallVector<WindowPlan, 0> Placed;
  Refusal Why = refuse(Reason::NothingReloaded);
  for (const Window &W : Windows) {
    Result<WindowPlan> Plan =
        placeLoads(W, Graph, Memory, Policy, MaySplitBackedge);
    if (Plan)
      Placed.push_back(std::move(*Plan));
    else if (Why.Why == Reason::NothingReloaded)
      Why = Plan.refusal();
  }
  if (Placed.empty())
    return Why;
  return Placed;
}

static Result<GuardPlan> guardFor(ArrayRef<WindowPlan> Windows,
                                  const BodyGraph &Graph,
                                  const Accesses &Memory, bool Force) {
  Assumptions Needs;
  for (const WindowPlan &Plan : Windows)
    Needs.add(Plan.Needs);
  Result<GuardPlan> Guard = planGuard(Memory, Needs);
  if (!Guard || !Guard->checksAnything())
    return Guard;
  if (std::optional<Refusal> Why = whyNoGuard(*Graph.L))
    return *Why;
  if (Force)
    return Guard;
  Result<Assumptions> LongEnough =
      weighGuard(*Guard, Windows, Graph, Memory.counters());
  if (!LongEnough)
    return LongEnough.refusal();
  Needs.add(*LongEnough);
  return planGuard(Memory, std::move(Needs));
}

/// Each attempt assumes less than the one before. The first failure
/// is the one to report, since it is what stood in the way of the best plan.
Result<LoadPrePlan> planLoadPre(ArrayRef<Window> Windows,
                                const BodyGraph &Graph, const Accesses &Memory,
                                bool Force, bool MaySplitBackedge) {
  std::optional<Refusal> First;
  bool GuardMayPay = !whyNoGuard(*Graph.L);
  for (AssumptionPolicy::Level Extent :
       {AssumptionPolicy::Anything, AssumptionPolicy::Checkable,
        AssumptionPolicy::Provable}) {
    if (Extent == AssumptionPolicy::Checkable && !GuardMayPay)
      continue;
    AssumptionPolicy Policy(Memory, Extent);
    auto Placed = placeAll(Windows, Graph, Memory, Policy, MaySplitBackedge);
    if (Placed && Force)
      deferStores(*Placed, Graph, Memory, Policy);
    else if (Placed)
      Placed = chooseWindows(std::move(*Placed), Graph, Memory, Policy);
    if (!Placed && !First && Policy.isExhausted())
      return overBudget("the number of assumptions",
                        AssumptionPolicy::MaxAsked);
    if (!Placed)
      return First.value_or(Placed.refusal());
    Result<GuardPlan> Guard = guardFor(*Placed, Graph, Memory, Force);
    if (Guard)
      return LoadPrePlan{std::move(*Placed), std::move(*Guard)};
    GuardMayPay &= Guard.refusal().Why != Reason::NoGain;
    if (!First)
      First = Guard.refusal();
  }
  return *First;
}

} // namespace nestfold
