#include "reroll/Reroll.h"

#include "analysis/Effects.h"
#include "analysis/Target.h"
#include "form/LoopMarks.h"
#include "report/Describe.h"
#include "reroll/Cost.h"
#include "reroll/Order.h"
#include "reroll/RolledLoop.h"
#include "reroll/Search.h"
#include "reroll/straight/Run.h"
#include "reroll/straight/Trial.h"

#include "llvm/Analysis/LoopInfo.h"

#include <numeric>

using namespace llvm;

namespace nestfold {

namespace {

/// Why no loop of the function is to be rerolled. It is asked before each is.
using Veto = function_ref<std::optional<Refusal>()>;

/// Tries the rewrites of one loop, best first. Each attempt returns whether the
/// matter is settled.
class Reroller {
public:
  Reroller(const Body &Code, Workspace &W, Veto WhyNone)
      : Code(Code), L(*Code.loop()), W(W), WhyNone(WhyNone),
        Index(Code, W.Known.SE), Finder(Code, Index, W.Known.DT),
        ForSize(W.Known.F.hasOptSize()) {}

  void run();
  void explain() { W.Report.refused(L, Finder.explain()); }

private:
  std::optional<Refusal> whyFloatsForbid(const Pattern &Found) const;
  bool tryFlat(const Pattern &Found, bool MayGuard);
  bool tryNested(const Pattern &Found);
  Result<FlatPlan> planLongRuns(const Pattern &Found, SpeedEstimate Speed,
                                bool MayGuard);
  bool commitFlat(FlatPlan &Plan);
  bool decline(Refusal Why);
  bool commit(StringRef Name, const Twine &Message, StringRef Guard,
              function_ref<void()> Rewrite);

  const Body &Code;
  Loop &L;
  Workspace &W;
  Veto WhyNone;
  Indices Index;
  Search Finder;
  bool ForSize;
  /// About the pattern with most copies.
  std::optional<Refusal> FirstRefusal;
};

} // namespace

bool Reroller::decline(Refusal Why) {
  if (!FirstRefusal)
    FirstRefusal = std::move(Why);
  return false;
}

bool Reroller::commit(StringRef Name, const Twine &Message, StringRef Guard,
                      function_ref<void()> Rewrite) {
  if (std::optional<Refusal> Why = WhyNone()) {
    W.Report.refused(L, *Why);
  } else if (W.mayRewrite(L)) {
    W.Report.applied(L, Name, Message, Guard);
    Rewrite();
    W.Form.finishRewrite("rerolling");
  }
  return true;
}

std::optional<Refusal> Reroller::whyFloatsForbid(const Pattern &Found) const {
  // What one copy only passes to the next would go through a phi.
  for (const PatternNode &N : Found.ofKind(PatternNode::Carried))
    if (auto *Source = dyn_cast<Instruction>(N.Operands[0]->Values.back());
        Source && !mayRaiseFPException(*Source) &&
        !keepsBitsInRegisters(*Source->getType(), W.Known))
      return refuse(Reason::LossyRegisters, describe(*Source));
  // The vectoriser would take the new loop, and compute both sides of a branch.
  if (!W.Force && !W.Known.F.hasMinSize())
    for (const PatternNode *N : Found.Operations)
      if (!Code.alwaysRuns(N->model()) && mayRaiseFPException(N->model()))
        return refuse(Reason::IdleLanes, describe(N->model()));
  return std::nullopt;
}

bool Reroller::commitFlat(FlatPlan &Plan) {
  return commit("Rerolled",
                "rerolled " + Twine(Plan.Found->Copies) + " copies into one",
                Plan.Checked ? Plan.Checked->Guard.Description : "",
                [&] { applyFlat(Plan, W); });
}

/// A plan that leaves short runs to the old loop.
Result<FlatPlan> Reroller::planLongRuns(const Pattern &Found,
                                        SpeedEstimate Speed, bool MayGuard) {
  if (std::optional<Refusal> Why = whyNotWorthGuarding(Found, L, Speed))
    return *Why;
  return planFlat(Found, Code, Index, W.Known, MayGuard, Speed.BreakEven);
}

bool Reroller::tryFlat(const Pattern &Found, bool MayGuard) {
  // A loop of several copies would remain, and LLVM's vectoriser can take the
  // value that leaves it from the wrong one.
  if (FirstRefusal && FirstRefusal->Why == Reason::PartialResult)
    return false;
  if (std::optional<Refusal> Why = whyFloatsForbid(Found))
    return decline(*Why);
  std::optional<SpeedEstimate> Speed;
  if (!W.Force && !ForSize) {
    Result<SpeedEstimate> Estimate = estimateSpeed(Found, Code, Index, W.Known);
    if (!Estimate)
      return decline(Estimate.refusal());
    if (standsBesideNest(L, W.Known.LI))
      return decline(refuse(Reason::NoGain, "a deeper nest takes the time"));
    Speed = *Estimate;
  }
  Result<FlatPlan> Plan = planFlat(Found, Code, Index, W.Known, MayGuard);
  if (!Plan)
    return decline(Plan.refusal());

  bool MustShrink = ForSize && !W.Force;
  int Saved = MustShrink ? sizeSaved(*Plan, W.Known) : 0;
  RegionFinder Around(*Plan, W.Known);
  std::optional<MergePlan> Merge = planMerge(*Plan, Around, W.Known);
  if (Speed &&
      (Plan->needsFallback() || sharesOuterLoop(L, Merge, W.Known.LI))) {
    Result<FlatPlan> Long = planLongRuns(Found, *Speed, MayGuard);
    if (!Long)
      return decline(Long.refusal());
    if (Long->needsFallback())
      return commitFlat(*Long);
  }
  if (Merge && (!MustShrink || sizeSaved(*Merge, W.Known) > std::max(Saved, 0)))
    return commit("RerolledWithRemainder",
                  "rerolled " + Twine(Found.Copies) +
                      " copies and their remainder into one",
                  "", [&] { applyMerge(*Merge, W); });
  if (MustShrink && Saved <= 0)
    return decline(refuse(Reason::WouldGrow));
  return commitFlat(*Plan);
}

bool Reroller::tryNested(const Pattern &Found) {
  if (std::optional<Refusal> Why = whyFloatsForbid(Found))
    return decline(*Why);
  Result<NestedPlan> Plan = planNested(Found, Code, Index, W.Known);
  if (!Plan)
    return decline(Plan.refusal());
  if (!W.Force && sizeSaved(*Plan, Index, W.Known) <= 0)
    return decline(refuse(Reason::WouldGrow));
  return commit("RecoveredInnerLoop",
                "rerolled " + Twine(Found.Copies) +
                    " copies into an inner loop",
                "", [&] { applyNested(*Plan, W); });
}

void Reroller::run() {
  auto Flat = [&](bool MayGuard) {
    return Finder.forEachWhole(CopyShape::Flat, [&](const Pattern &Found) {
      return tryFlat(Found, MayGuard);
    });
  };
  auto Nested = [&](const Pattern &Found) { return tryNested(Found); };
  if (!Code.earlyExits().empty()) {
    if (!Flat(false))
      W.Report.refused(
          L, FirstRefusal.value_or(refuse(Reason::EarlyExit, placeOf(L))));
    return;
  }
  // An inner loop saves space, but no time. A fallback does the opposite.
  bool MayNest = ForSize || W.Force;
  if (MayNest &&
      (Flat(false) || Finder.forEachWhole(CopyShape::Nested, Nested)))
    return;
  if (!ForSize || W.Force) {
    FirstRefusal.reset();
    if (Flat(true))
      return;
  }
  if (!MayNest && !W.Report.areWanted())
    return;
  Refusal Why = FirstRefusal ? *FirstRefusal : Finder.explain();
  if (MayNest && Why.Why != Reason::StrayInstruction &&
      Finder.forEachPart(Nested))
    return;
  W.Report.refused(L, Why);
}

/// Copies bring the same number of each kind of statement, or else two loads to
/// add up. This spares most loops their analysis.
static bool mayBeAllCopies(const Body &Code) {
  SmallDenseMap<Type *, unsigned> Stores;
  for (Instruction *I : Code.effects())
    ++Stores[isa<StoreInst>(I) ? getLoadStoreType(I) : nullptr];
  unsigned Common = 0;
  for (unsigned Count : make_second_range(Stores))
    Common = std::gcd(Common, Count);
  return Common ? Common > 1
                : count_if(Code.instructions(), IsaPred<LoadInst>) != 1;
}

/// The part of the cost model that needs no analysis.
static bool mayGetFaster(const Body &Code, const Facts &Known) {
  return all_of(Code.effects(), [](auto *I) { return isPlainAccess(*I); }) &&
         !standsBesideNest(*Code.loop(), Known.LI);
}

static void rerollLoop(Loop &L, Workspace &W, Veto WhyNone) {
  if (isOptedOut(L) || hasTransformPragma(L))
    return W.Report.refused(L, refuse(Reason::DisabledInSource));
  // The vectoriser has no use for such a loop.
  if (!L.getExitingBlock() && !W.Force && !W.Known.F.hasOptSize())
    return W.Report.refused(L, refuse(Reason::EarlyExit, placeOf(L)));
  Result<Body> Code = Body::of(L, W.Known);
  if (!Code)
    return W.Report.refused(L, Code.refusal());
  bool OnlyWholeBodies = !W.Force && !W.Known.F.hasOptSize();
  if (OnlyWholeBodies && !mayBeAllCopies(*Code)) {
    // The search would add nothing but a better reason.
    if (W.Report.areWanted())
      Reroller(*Code, W, WhyNone).explain();
    return;
  }
  if (!OnlyWholeBodies || W.Report.areWanted() || mayGetFaster(*Code, W.Known))
    Reroller(*Code, W, WhyNone).run();
}

bool hasRerolledLoop(const LoopInfo &LI) {
  return any_of(LI.getLoopsInPreorder(),
                [](const Loop *L) { return isDone(*L, RerollMark); });
}

static void rerollAll(Workspace &W, Veto WhyNone) {
  // A remainder loop may vanish before its turn.
  SmallVector<WeakVH> Headers;
  for (Loop *L : W.Known.LI.getLoopsInPreorder())
    if (L->isInnermost() && !isDone(*L, RerollMark) &&
        !findOptionMDForLoop(L, straight::RolledMark))
      Headers.emplace_back(L->getHeader());
  for (Value *Header : Headers)
    if (Header)
      rerollLoop(*W.Known.LI.getLoopFor(cast<BasicBlock>(Header)), W, WhyNone);
}

void rerollByEstimate(Workspace &W) {
  rerollAll(W, [] { return std::optional<Refusal>(); });
}

/// The estimate does not see what the new counters do to the registers of the
/// loops around them.
static std::optional<Refusal> whyLarger(Function &F) {
  constexpr unsigned LargestMeasured = 5000;
  if (!straight::hasBackEnd(F) || F.getInstructionCount() > LargestMeasured)
    return std::nullopt;
  straight::BackEnd Compiler;
  auto Measure = [&](bool Rerolls) {
    return straight::Trial(F, {straight::Pipeline::FromVectorizer, Rerolls},
                           Compiler)
        .measure(F);
  };
  std::optional<straight::Footprint> Before = Measure(false);
  std::optional<straight::Footprint> After = Before ? Measure(true) : Before;
  if (!After || After->Bytes <= Before->Bytes)
    return std::nullopt;
  return refuse(Reason::NoSmaller, std::to_string(After->Bytes),
                std::to_string(Before->Bytes));
}

void rerollLoops(Workspace &W) {
  bool IsDecided = W.Force || !W.Known.F.hasOptSize();
  std::optional<Refusal> Why;
  rerollAll(W, [&] {
    if (!std::exchange(IsDecided, true))
      Why = whyLarger(W.Known.F);
    return Why;
  });
}

} // namespace nestfold
