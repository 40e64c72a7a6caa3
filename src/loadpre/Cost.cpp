// Costs are in simple instructions per iteration; a load counts as one.

#include "loadpre/Cost.h"

#include "form/LoopMarks.h"
#include "loadpre/Pressure.h"
#include "loadpre/WriteBack.h"

#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/ScalarEvolution.h"
#include "llvm/IR/Instructions.h"

#include <cmath>

using namespace llvm;

namespace nestfold {

/// A value that moves down a window is copied, unless the loop is unrolled.
static constexpr double CopyCost = 0.3;
/// Recent processors often forward an integer from a store at no cost, so this
/// share of the latency counts.
static constexpr double IntegerForwardingShare = 0.4;
/// An address, a subtraction, and a comparison with its branch.
static constexpr double TestCost = 3;
/// Tests are sure to cost, so they must bring a clear gain.
static constexpr double MinGainOfTests = 2;
/// What a guard takes besides its checks: a branch, and registers to save.
static constexpr double GuardOverhead = 4;
/// How many times over a subloop is taken to run.
static constexpr double SubloopTrips = 16;
/// The least share of an iteration to save; more if it takes a second copy.
static constexpr double MinShare = 0.04;
static constexpr double MinShareIfGuarded = 0.1;
/// The copy of a larger body must save a larger share, up to twice as much.
static constexpr double SmallBody = 20;

static double costOfIteration(const BodyGraph &Graph, const Facts &Known) {
  double Cost = 0;
  for (const BodyGraph::Node &Node : Graph.Nodes) {
    double InNode = 0;
    for (const Instruction &I : *Node.Block)
      if (isRealCall(I, Known))
        InNode += Graph.Target.Call;
      else if (!isa<PHINode, GetElementPtrInst, CastInst>(I) && !isHint(I))
        ++InNode;
    Cost += InNode * Node.Frequency * (Node.InSubloop ? SubloopTrips : 1);
  }
  return Cost;
}

/// How often, per iteration, a removed load would have waited for a store. One
/// that is some iterations behind the store has that much longer.
static double waitsOf(const WindowPlan &Plan, const BodyGraph &Graph) {
  // Of each slot, the most frequent store and removed load.
  SmallVector<double, 8> Stored(Plan.W->Width), Loaded(Plan.W->Width);
  auto Note = [&](double &Most, const Window::Member &M) {
    Most = std::max(Most, Graph.nodeOf(*M.A->I).Frequency);
  };
  for (const Window::Member &M : Plan.W->Members)
    if (M.A->Writes)
      Note(Stored[M.Slot], M);
  for (const Window::Member &M : Plan.Removed)
    Note(Loaded[M.Slot], M);
  if (!Plan.W->moves())
    return std::min(Stored[0], Loaded[0]);

  double Waits = 0;
  for (unsigned Store = 0; Store != Plan.W->Width; ++Store)
    for (unsigned Load = 0; Load != Store; ++Load)
      Waits = std::max(Waits,
                       std::min(Stored[Store], Loaded[Load]) / (Store - Load));
  return Waits;
}

/// An integer's wait alone is no reason to add reloads or tests.
static double costOfWaiting(const WindowPlan &Plan, const Machine &Target) {
  if (!Plan.W->Ty->isIntOrPtrTy())
    return Target.ForwardingLatency;
  bool AddsCode = !Plan.TestedStores.empty() ||
                  (!Plan.Reloads.empty() && Plan.WriteBacks.empty());
  return AddsCode ? 0 : IntegerForwardingShare * Target.ForwardingLatency;
}

/// Leaves out the tests, which windows share.
static double gainOf(const WindowPlan &Plan, const BodyGraph &Graph) {
  const Window &W = *Plan.W;
  double Waits = waitsOf(Plan, Graph);
  double Gain = Waits * costOfWaiting(Plan, Graph.Target);
  for (const Window::Member &Load : Plan.Removed)
    Gain += Graph.nodeOf(*Load.A->I).Frequency;
  if (!Plan.WriteBacks.empty())
    Gain += Waits;
  for (const WindowPlan::EdgeReload &Reload : Plan.Reloads)
    Gain -= Reload.Frequency * (popcount(Reload.Always | Reload.IfContinuing) +
                                (Reload.IfContinuing ? TestCost : 0));
  return W.moves() ? Gain - CopyCost * popcount(Plan.Carried) : Gain;
}

static double gainOf(ArrayRef<WindowPlan> Windows, const BodyGraph &Graph) {
  double Gain = 0;
  for (const WindowPlan &Plan : Windows)
    Gain += gainOf(Plan, Graph);
  for (const auto &[Store, Ranges] : watchedRanges(Windows))
    Gain -= Graph.nodeOf(*Store).Frequency * TestCost * double(Ranges.size());
  return Gain;
}

static Refusal tooLittle() {
  return refuse(Reason::NoGain, "the loads are a small part of its work");
}

Result<SmallVector<WindowPlan, 0>>
chooseWindows(SmallVector<WindowPlan, 0> Candidates, const BodyGraph &Graph,
              const Accesses &Memory, AssumptionPolicy &Policy) {
  const Facts &Known = Memory.counters().facts();
  SmallVector<std::pair<double, unsigned>> Order;
  for (auto [Index, Plan] : enumerate(Candidates))
    if (double Gain = gainOf(Plan, Graph); Gain > 0)
      Order.emplace_back(-Gain / std::max(popcount(Plan.Carried), 1), Index);
  sort(Order);

  SmallPtrSet<const Value *, 16> Replaced;
  for (const WindowPlan &Plan : Candidates)
    for (const Window::Member &Load : Plan.Removed)
      Replaced.insert(Load.A->I);
  FreeRegisters Free(Graph, Replaced, Known);
  SmallVector<WindowPlan, 0> Chosen, Untested;
  for (unsigned Index : make_second_range(Order))
    if (WindowPlan &Plan = Candidates[Index];
        Free.take(*Plan.W->Ty, std::max(popcount(Plan.Carried), 1)))
      Chosen.push_back(std::move(Plan));
  bool Crowded = Chosen.size() < Order.size();
  deferStores(Chosen, Graph, Memory, Policy);

  copy_if(Chosen, std::back_inserter(Untested),
          [](const WindowPlan &Plan) { return Plan.TestedStores.empty(); });
  if (gainOf(Chosen, Graph) < gainOf(Untested, Graph) + MinGainOfTests)
    Chosen = std::move(Untested);
  if (gainOf(Chosen, Graph) > MinShare * costOfIteration(Graph, Known))
    return Chosen;
  return Crowded ? refuse(Reason::TooFewRegisters) : tooLittle();
}

Result<Assumptions> weighGuard(const GuardPlan &Guard,
                               ArrayRef<WindowPlan> Windows,
                               const BodyGraph &Graph, Counters &Values) {
  const Facts &Known = Values.facts();
  double Gain = gainOf(Windows, Graph);
  double Cost = costOfIteration(Graph, Known);
  if (Gain < MinShareIfGuarded * Cost * std::clamp(Cost / SmallBody, 1.0, 2.0))
    return tooLittle();

  // A loop that waits on a chain of results gains less from fewer loads than
  // their count suggests: hence a wide margin.
  constexpr double Margin = 6;
  auto MinTrips =
      int64_t(std::ceil(Margin * (Guard.cost() + GuardOverhead) / Gain));
  unsigned MaxTrips = Known.SE.getSmallConstantMaxTripCount(Graph.L);
  // A nest with long rows runs its fast version instead.
  constexpr unsigned MaxTripsOfFallback = 256;
  if (isDone(*Graph.L, SchedulePass))
    MaxTrips = std::min(MaxTrips ? MaxTrips : ~0U, MaxTripsOfFallback);
  if (MaxTrips && MaxTrips < 2 * MinTrips)
    return refuse(Reason::NoGain, "the loop is too short to pay for a check");
  // One load that nothing waits for does not repay a copy of the loop.
  if (Gain <= 1)
    return tooLittle();
  Assumptions Needs;
  Result<Polynomial> Count = Values.backedgeCount(*Graph.L, Needs);
  if (!Count)
    return refuse(Reason::NoGain, "the loop may end before a check has paid");
  Needs.nonNegative(*Count + 1 - MinTrips, Purpose::Gain);
  return Needs;
}

} // namespace nestfold
