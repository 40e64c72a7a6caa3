#include "reroll/Flat.h"

#include "analysis/Target.h"
#include "compat/Containers.h"
#include "compat/IR.h"
#include "form/Guard.h"
#include "report/Describe.h"
#include "reroll/Order.h"
#include "reroll/RolledLoop.h"

#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Transforms/Utils/ScalarEvolutionExpander.h"

using namespace llvm;

namespace nestfold {

/// The phi of the header that has become \p V when \p Run is left, or null.
static PHINode *phiBehind(const Segment &Run, const Value *V) {
  for (PHINode &Phi : Run.Code->loop()->getHeader()->phis())
    if (Run.leaving(Phi) == V)
      return &Phi;
  return nullptr;
}

/// Finds a source for every value that leaves the loop.
static std::optional<Refusal> planResults(FlatPlan &Plan) {
  Segment &Run = Plan.Unrolled;
  DenseMap<const Value *, const PatternNode *> Sources;
  if (!Run.mayBeEmpty())
    for (const PatternNode *N : Plan.Found->Operations)
      Sources[N->Values[Run.CopiesBeforeTest - 1]] = N;
  for (const PatternNode &State : Plan.Found->states()) {
    Run.Leaving[&State] = Run.leaving(*cast<PHINode>(State.entering()));
    Sources[Run.Leaving[&State]] = &State;
  }
  for (const AccumulatorSet *Split : Plan.Found->Split)
    for (const Accumulator &A : drop_begin(Split->Members))
      Sources[Run.leaving(*A.Phi)] = nullptr;

  for (Use *Leaves : Run.Code->results()) {
    Value *V = *Leaves;
    if (!Run.Code->contains(V) ||
        (Run.Index->isIndex(V) && Run.canCompute(Run.firstValue(*V)) &&
         Run.canCompute(Run.Index->stepOf(Run.Index->read(*V)))))
      continue;
    auto Source = Sources.find(V);
    if (Source == Sources.end() || Run.Index->isIndex(V))
      return refuse(Reason::PartialResult, describe(cast<Instruction>(*V)));
    if (Source->second)
      Plan.Results[V] = Source->second;
  }
  return std::nullopt;
}

/// Assumes that the next iteration starts where the last copy of \p N ends.
static bool assumeFollowsOn(const PatternNode &N, FlatPlan &Plan,
                            Assumptions &Needs) {
  const Body &Code = *Plan.Unrolled.Code;
  Counters &Values = Plan.Checked->Values;
  auto &First = cast<Instruction>(*N.Values.front());
  std::optional<Polynomial> Address =
      Values.valueOf(First, *First.getParent(), Reading::Bits, Needs);
  std::optional<Polynomial::Line> Line =
      Address ? Address->along(Values.counter(*Code.loop())) : std::nullopt;
  if (!Line || !Code.alwaysRuns(First) || !Line->Slope.isInvariant() ||
      !Line->Rest.isInvariant() || !baseOf(Line->Rest))
    return false;
  Needs.equal(Line->Slope,
              smallConstant(N.Step).value_or(0) * Plan.Found->Copies,
              Purpose::Stride);
  Plan.Checked->Starts[&N] = Line->Rest;
  return true;
}

static std::optional<Refusal> assumeCountFits(FlatPlan &Plan,
                                              Assumptions &Needs) {
  Counters &Values = Plan.Checked->Values;
  Result<Polynomial> Backedges =
      Values.backedgeCount(*Plan.Unrolled.Code->loop(), Needs);
  if (!Backedges)
    return Backedges.refusal();
  const Facts &Known = Values.facts();
  unsigned Bits = std::min(Known.DL.getIndexSizeInBits(0), 64U);
  Plan.CountType = IntegerType::get(Known.F.getContext(), Bits);
  Plan.Checked->Backedges = *Backedges;
  Needs.nonNegative(maxIntN(Bits) / Plan.Found->Copies - 1 - *Backedges,
                    Purpose::NoWrap);
  return std::nullopt;
}

static std::optional<Refusal>
assumeLongEnough(const FlatPlan &Plan, unsigned MinCopies, Assumptions &Needs) {
  Result<Polynomial> Backedges =
      Plan.Checked->Values.backedgeCount(*Plan.Unrolled.Code->loop(), Needs);
  if (!Backedges)
    return refuse(Reason::NoGain, "the loop may be short");
  int64_t MinTrips = divideCeil(MinCopies, Plan.Found->Copies);
  if (rangeOf(*Backedges).High + 1 < MinTrips)
    return refuse(Reason::NoGain, "the loop is too short");
  Needs.nonNegative(*Backedges + 1 - MinTrips, Purpose::Gain);
  return std::nullopt;
}

static std::optional<Refusal> planChecks(FlatPlan &Plan,
                                         ArrayRef<InstructionPair> Doubts,
                                         unsigned MinCopies,
                                         const Facts &Known) {
  Plan.Checked = std::make_unique<Checks>(*Plan.Unrolled.Code->loop(), Known);
  const Accesses &Memory = Plan.Checked->Memory;
  Assumptions Needs;
  if (!Plan.CountType)
    if (std::optional<Refusal> Why = assumeCountFits(Plan, Needs))
      return Why;
  if (MinCopies)
    if (std::optional<Refusal> Why = assumeLongEnough(Plan, MinCopies, Needs))
      return Why;
  for (const PatternNode &N : Plan.Found->Nodes)
    if (N.Presumed && !assumeFollowsOn(N, Plan, Needs))
      return refuse(Reason::NotUnrolled);
  for (auto [A, B] : Doubts)
    Needs.disjoint(*Memory.of(*A), *Memory.of(*B));
  Result<GuardPlan> Guard = planGuard(Memory, std::move(Needs));
  if (!Guard)
    return Guard.refusal();
  Plan.Checked->Guard = std::move(*Guard);
  return std::nullopt;
}

/// Whether the count, and the last values of the indices that leave the loop,
/// need no routine of the compiler's library.
static bool countsInline(const FlatPlan &Plan, const Function &F) {
  const Segment &Run = Plan.Unrolled;
  if (!Run.Backedges || !Plan.CountType)
    return true;
  return expandsInline(F, *Run.count(Plan.CountType)) &&
         all_of(Run.Code->results(), [&](const Use *Leaves) {
           Value *V = *Leaves;
           return !Run.Code->contains(V) || !Run.Index->isIndex(V) ||
                  expandsInline(F, *Run.lastValue(Run.Index->read(*V)));
         });
}

/// Whether every early exit leads to the code right around the loop.
static bool leavesOneLoop(const Pattern &Found, const Body &Code,
                          const LoopInfo &LI) {
  return all_of(Found.Operations, [&](const PatternNode *N) {
    return !N->Destination ||
           (LI.getLoopFor(N->Destination) == Code.loop()->getParentLoop() &&
            !LI.isLoopHeader(N->Destination));
  });
}

Result<FlatPlan> planFlat(const Pattern &Found, const Body &Code,
                          Indices &Index, const Facts &Known, bool MayGuard,
                          unsigned MinCopies) {
  FlatPlan Plan{&Found, {&Code, &Index, Found.Copies, Found.work()}};
  Segment &Run = Plan.Unrolled;
  if (Code.hasExitTest() && !Run.locateExit(Found))
    return refuse(Reason::ExitAmidCopies);
  bool Presumes = false;
  for (const PatternNode &N : Found.Nodes) {
    Run.First[&N] = N.isState() ? N.entering() : N.Values.front();
    Presumes |= N.Presumed;
    if (N.Kind == PatternNode::Progression && !N.Presumed &&
        !(Run.canCompute(Run.firstValue(*N.Values.front())) &&
          Run.canCompute(N.Step)))
      return refuse(Reason::Uncheckable, "the first index");
  }
  if (std::optional<Refusal> Why = planResults(Plan))
    return *Why;
  auto Doubts = checkOrder(Found.newOrder(), Code, Index, Known);
  if (!Doubts)
    return Doubts.refusal();

  if (Run.Backedges)
    Plan.CountType = countingType(Found, &Run);
  if (!countsInline(Plan, Known.F))
    return refuse(Reason::LibraryCall, "a routine for multiplication");
  bool IsProven =
      (Plan.CountType || !Code.hasExitTest()) && !Presumes && Doubts->empty();
  if (!Code.earlyExits().empty() &&
      !(IsProven && leavesOneLoop(Found, Code, Known.LI)))
    return refuse(Reason::EarlyExit, placeOf(*Code.loop()));
  if (!IsProven || MinCopies)
    if (std::optional<Refusal> Why =
            planChecks(Plan, *Doubts, MinCopies, Known))
      return *Why;
  if (!Plan.needsFallback())
    return Plan;
  if (!MayGuard)
    return refuse(Reason::WouldGrow);
  if (std::optional<Refusal> Why = whyNotCopyable(*Code.loop()))
    return *Why;
  return Plan;
}

void bypassLoop(const Segment &Run, SCEVExpander &Expand) {
  for (Use *Leaves : Run.Code->results()) {
    Value *V = *Leaves;
    if (!Run.Code->contains(V))
      continue;
    Run.Index->evolution().forgetValue(Leaves->getUser());
    if (Run.Index->isIndex(V))
      V = Expand.expandCodeFor(Run.lastValue(Run.Index->read(*V)), V->getType(),
                               Run.entry().getTerminator());
    else if (PHINode *State = phiBehind(Run, V))
      V = Run.Code->initialValue(*State);
    Leaves->set(V);
  }
}

/// Emits the guard, and what only its polynomials can say.
static void emitChecks(FlatPlan &Plan, LoopInputs &Inputs, Workspace &W) {
  Segment &Run = Plan.Unrolled;
  Expander Expand =
      guardNest(*Run.Code->loop(), Plan.Checked->Guard, W, RerollMark);
  IRBuilder<> B(Run.entry().getTerminator());
  if (Plan.Checked->Backedges)
    Run.Backedges = W.Known.SE.getSCEV(
        Expand.integer(B, *Plan.Checked->Backedges, Plan.CountType));
  for (const PatternNode &N : Plan.Found->Nodes)
    if (N.Presumed)
      Inputs.Starts[&N] = Expand.pointer(B, Plan.Checked->Starts.at(&N));
}

/// The new loop's early exits must not lead into an exit block of the old one.
static void shieldDestinations(const Pattern &Found, const Loop &L,
                               FormUpdater &Form) {
  for (const PatternNode *N : Found.Operations) {
    if (!N->Destination)
      continue;
    auto Sources =
        setOf<SmallSetVector<BasicBlock *, 8>>(predecessors(N->Destination));
    if (L.contains(Sources.front()))
      Form.splitPredecessors(*N->Destination, Sources.getArrayRef(),
                             "unrolled.exit");
  }
}

static void eraseUnrolled(const Body &Code, FormUpdater &Form) {
  for (Instruction *Exit : Code.earlyExits())
    Form.removeEdge(*Exit->getParent(),
                    *Exit->getSuccessor(Code.exitSide(*Exit)));
  Form.eraseLoop(*Code.loop());
}

void applyFlat(FlatPlan &Plan, Workspace &W) {
  Segment &Run = Plan.Unrolled;
  ScalarEvolution &SE = W.Known.SE;
  for (const AccumulatorSet *Split : Plan.Found->Split)
    dropFinalReductionFlags(*Split, SE);
  shieldDestinations(*Plan.Found, *Run.Code->loop(), W.Form);
  LoopInputs Inputs;
  Inputs.MayBeEmpty = Run.mayBeEmpty();
  if (Plan.Checked)
    emitChecks(Plan, Inputs, W);

  Instruction *Before = Run.entry().getTerminator();
  SCEVExpander Expand = expanderFor(SE, "reroll");
  auto Compute = [&](const SCEV *S) {
    return Expand.expandCodeFor(S, S->getType(), Before);
  };
  if (Run.countMayBePoison())
    Run.Backedges = SE.getUnknown(
        IRBuilder<>(Before).CreateFreeze(Compute(Run.Backedges), "rounds"));
  if (Plan.CountType)
    Inputs.Count = Compute(Run.count(Plan.CountType));
  for (const PatternNode &N : Plan.Found->ofKind(PatternNode::Progression)) {
    Inputs.Steps[&N] = Compute(N.Step);
    if (N.Presumed)
      continue;
    Inputs.Origins[&N] = Run.firstValue(*N.Values.front());
    Inputs.Starts[&N] = Compute(Inputs.Origins[&N]);
  }
  for (const PatternNode &N : Plan.Found->states())
    Inputs.Starts[&N] = Run.Code->initialValue(*cast<PHINode>(N.entering()));
  SmallVector<std::pair<Use *, const PatternNode *>> Results;
  for (Use *Leaves : Run.Code->results())
    if (const PatternNode *Source = Plan.Results.lookup(*Leaves))
      Results.emplace_back(Leaves, Source);
  bypassLoop(Run, Expand);
  Expand.clear();

  RolledLoop Rolled(*Plan.Found, *Run.Code, Inputs, *Before, W);
  if (!Inputs.Count)
    return Rolled.dropWhatFollows();
  for (auto [Leaves, Source] : Results)
    Leaves->set(&Rolled.result(*Source));
  eraseUnrolled(*Run.Code, W.Form);
}

} // namespace nestfold
