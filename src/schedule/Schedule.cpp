// Chooses the nests of a function that are replaced. All are planned before any
// is, so that the budget for code goes to those that gain the most.

#include "schedule/Schedule.h"

#include "analysis/Target.h"
#include "form/LoopMarks.h"
#include "schedule/Cold.h"
#include "schedule/Install.h"
#include "schedule/deps/ValueFlow.h"
#include "schedule/emit/Emit.h"
#include "schedule/emit/Pool.h"
#include "schedule/extract/Screen.h"
#include "schedule/extract/Siblings.h"
#include "schedule/ir/Printer.h"
#include "schedule/ir/Verifier.h"
#include "schedule/lower/Lower.h"
#include "schedule/steps/Replay.h"

#include "llvm/ADT/Statistic.h"
#include "llvm/Analysis/LoopInfo.h"

#define DEBUG_TYPE "nestfold-schedule"

using namespace llvm;

ALWAYS_ENABLED_STATISTIC(NumNests, "Nests restructured");
ALWAYS_ENABLED_STATISTIC(NumVersions, "Versions emitted");

namespace nestfold::schedule {
namespace {

/// A nest, or several in a row, and what planning has made of it.
struct Choice {
  Loop *First, *Last;
  Result<NestPlan> Plan;
};

class Scheduler {
public:
  Scheduler(Workspace &W, const ScheduleOptions &Options, MadeFunctions &Made)
      : W(W), Options(Options), Plans(W.Known, W.Force, Options,
                                      Options.PrintSearch ? &errs() : nullptr),
        Out(W.Known.F, *W.Analyses, Made, Options.Verify) {}

  void run();

private:
  /// Sibling nests that are planned as one.
  static constexpr size_t MaxSiblings = 6;

  Result<NestPlan> plan(Loop &First, Loop &Last);
  void visit(ArrayRef<Loop *> Siblings);
  void planTogether(std::vector<Choice> &Idle);
  void visitFlatLoops();
  void spendGrowth();
  void emit(Schedule &Shared);

  Workspace &W;
  const ScheduleOptions &Options;
  Planner Plans;
  Outliner Out;
  const SmallPtrSet<const Loop *, 8> Cold = coldLoops(W);
  /// In the order of the program.
  std::vector<Choice> Choices;
  /// Whether their plans mention values or versions that are gone.
  bool AreStale = false;
};

} // namespace

static bool isFlattened(const Loop &L) {
  return isDone(L, "nestfold-flattened");
}

static bool isWorthPlanning(const Loop &L, const ScheduleOptions &Options) {
  if (Options.OnlyFlatLoops)
    return isFlattened(L);
  return !L.isInnermost() || (L.getLoopLatch() && L.getLoopPreheader() &&
                              (Options.Threads || extract::mayGainAlone(L)));
}

Result<NestPlan> Scheduler::plan(Loop &First, Loop &Last) {
  if (Cold.contains(&First))
    return refuse(Reason::NoGain, "the profile shows that it hardly runs");
  // Bounds are computed in 64 bits, and LLVM makes products of their shifts.
  if (!multipliesInline(W.Known.F, 64, /*Checked=*/false) &&
      !W.Known.F.hasOptSize())
    return refuse(Reason::LibraryCall, "a routine for multiplication");
  std::optional<Scope> Where;
  if (&First != &Last &&
      !(Where = extract::scopeOfSiblings(First, Last, W.Known)))
    return refuse(Reason::IrregularControl, "the code between the nests");
  if (auto Why =
          extract::screen(Where ? Where->blocks() : First.getBlocks(), W.Known))
    return *Why;
  if (!W.Force && !Where && extract::isRemainder(First, W.Known))
    return refuse(Reason::NoGain, "it only finishes what an earlier loop left");
  Result<NestPlan> Plan = Plans.plan(Where ? *Where : Scope(First, W.Known.LI));
  if (Plan && W.Known.F.hasOptSize())
    return refuse(Reason::WouldGrow);
  return Plan;
}

/// Whether it was modelled, and its loops stay in their order.
static bool isIdle(const Result<NestPlan> &Plan) {
  return Plan ? !Plan->Shared->reorders()
              : Plan.refusal().Why == Reason::NoGain;
}

/// \p Idle are nests in a row, none of which gains alone. This plans the
/// longest runs of them that can be modelled.
void Scheduler::planTogether(std::vector<Choice> &Idle) {
  for (size_t First = 0, Count = 1; First < Idle.size(); First += Count) {
    Choice &Run = Idle[First];
    bool IsJoined = false;
    for (Count = std::min(MaxSiblings, Idle.size() - First); Count > 1;
         --Count) {
      Loop &Last = *Idle[First + Count - 1].First;
      Result<NestPlan> Plan = plan(*Run.First, Last);
      if (isIdle(Plan))
        break;
      if (Plan) {
        IsJoined = true;
        Run = {Run.First, &Last, std::move(Plan)};
        break;
      }
    }
    auto Alone = MutableArrayRef(Idle).slice(First, IsJoined ? 1 : Count);
    std::move(Alone.begin(), Alone.end(), std::back_inserter(Choices));
  }
  Idle.clear();
}

void Scheduler::visit(ArrayRef<Loop *> Siblings) {
  std::vector<Choice> Idle;
  SmallVector<Loop *> Singles;
  for (Loop *Nest : Siblings) {
    if (isDone(*Nest, SchedulePass))
      continue;
    // Most single loops are LLVM's to vectorise, and get no remark.
    if (Nest->isInnermost()) {
      if (isWorthPlanning(*Nest, Options))
        Singles.push_back(Nest);
      continue;
    }
    Choice Alone{Nest, Nest, plan(*Nest, *Nest)};
    std::optional<Reason> Why =
        Alone.Plan ? std::nullopt : std::optional(Alone.Plan.refusal().Why);
    if (isIdle(Alone.Plan)) {
      Idle.push_back(std::move(Alone));
      continue;
    }
    planTogether(Idle);
    Choices.push_back(std::move(Alone));
    // After these, the search has seen all that the nests inside offer.
    if (Why && !is_contained({Reason::Dependence, Reason::FloatOrder,
                              Reason::NeedsHeap, Reason::WouldGrow},
                             *Why))
      visit(Nest->getSubLoops());
  }
  planTogether(Idle);
  for (Loop *L : Singles)
    if (none_of(Choices, [&](const Choice &C) {
          return C.Plan && C.Plan->Values->scope().contains(L);
        }))
      if (Result<NestPlan> Plan = plan(*L, *L))
        Choices.push_back({L, L, std::move(Plan)});
}

void Scheduler::visitFlatLoops() {
  for (Loop *L : W.Known.LI.getLoopsInPreorder())
    if (L->isInnermost() && isFlattened(*L) && !isDone(*L, SchedulePass))
      if (Result<NestPlan> Plan = plan(*L, *L))
        Choices.push_back({L, L, std::move(Plan)});
}

/// Refuses the nests that gain least for their code, until the first versions
/// of the rest fit. What is left goes to wider vectors, and then to versions
/// for other sizes. Threads were asked for, and do not count.
void Scheduler::spendGrowth() {
  // A nest that shares its versions still needs a call and a test of its sizes.
  constexpr double PerNest = 80;
  auto Worth = [](const Choice *C) {
    const Version &First = C->Plan->Shared->principal();
    return std::pair(C->First->getLoopDepth(),
                     First.Gain / First.Chosen.Cost->codeBytes());
  };
  SmallVector<Choice *> Ranked;
  for (Choice &C : Choices)
    if (C.Plan)
      Ranked.push_back(&C);
  sort(Ranked, [&](auto *A, auto *B) {
    return std::pair(Worth(B), A) < std::pair(Worth(A), B);
  });

  Refusal TooLarge =
      overBudget("the growth of the function's code", uint64_t(Plans.Growth));
  double Left = Plans.Growth + PerNest;
  for (bool ForLarge : {true, false})
    for (const Machine &Target : Plans.Machines) {
      SmallPtrSet<const Schedule *, 8> Paid;
      auto IsOwn = [&](const Version &Each) {
        return Each.Target == &Target && Each.IsForLarge == ForLarge;
      };
      bool IsEssential = ForLarge && !Target.DispatchLevel;
      for (Choice *C : Ranked) {
        if (!C->Plan || !C->Plan->Shared->Versions)
          continue;
        Schedule &Shared = *C->Plan->Shared;
        double Bytes = IsEssential ? PerNest : 0;
        for (const Version &Each : *Shared.Versions)
          if (IsOwn(Each) && !Each.IsOnThreads && !Paid.contains(&Shared))
            Bytes += Each.Chosen.Cost->codeBytes();
        if (Bytes <= Left) {
          Left -= Bytes;
          Paid.insert(&Shared);
        } else if (IsEssential) {
          C->Plan = TooLarge;
        } else {
          AreStale = true;
          erase_if(*Shared.Versions, IsOwn);
          if (Shared.Versions->empty())
            Shared.Versions = TooLarge;
        }
      }
    }
}

void Scheduler::emit(Schedule &Shared) {
  Kernel &K = *Shared.Tree;
  for (const Version &Each : *Shared.Versions) {
    Block Lowered =
        *lower(K, *Each.Target, Each.Chosen.Steps.root(), Each.Profitable);
    if (Options.PrintSteps) {
      printSignature(errs() << "in " << W.Known.F.getName() << ":\n", K);
      print(errs() << "extracted:\n", K.Original, 2);
      Dependences Order(K);
      Plan Again(K, Order, &errs());
      for (const std::string &Step : Each.Chosen.Steps.steps())
        if (Error Broken = replay(Again, Step))
          reportFatalInternalError(std::move(Broken));
      print(errs() << "lowered:\n", Lowered, 2);
    }
    if (Options.Verify) {
      for (BlockRef Tree :
           {BlockRef(K.Original), Each.Chosen.Steps.root(), BlockRef(Lowered)})
        if (Error Broken = verify(K, Tree))
          reportFatalInternalError(std::move(Broken));
      if (Verdict Flow = Each.Chosen.Steps.keepsStatements()
                             ? checkValueFlow(K, Each.Chosen.Steps.root())
                             : Verdict();
          Flow.Kind == Verdict::Wrong)
        reportFatalInternalError("nestfold-schedule made a wrong plan for " +
                                 W.Known.F.getName() + ": " + Flow.Why);
    }
    EmitOptions How{stackCapacity(W.Known.F), Each.Profitable, Each.host()};
    for (auto [What, Holds] :
         {std::pair("schedule", !Each.IsAsWritten),
          std::pair("tile", Each.hasTile()),
          std::pair("dispatch", Each.Target->DispatchLevel != 0),
          std::pair("threads", Each.IsOnThreads)})
      if (W.Trace && Holds)
        How.Traces.push_back(What);
    Shared.Functions.push_back(
        &emitVersion(K, Lowered, Out.forMachine(Each.Target), How));
    ++NumVersions;
  }
}

void Scheduler::run() {
  if (!Options.OnlyFlatLoops)
    visit(to_vector(reverse(W.Known.LI)));
  else if (Plans.Machines.size() > 1)
    visitFlatLoops();
  spendGrowth();
  for (Choice &C : Choices)
    if (C.Plan && !W.mayRewrite(*C.First))
      C.First = nullptr;
    else if (C.Plan && C.Plan->Shared->Versions &&
             C.Plan->Shared->Functions.empty())
      emit(*C.Plan->Shared);

  for (Choice &C : Choices) {
    if (!C.First)
      continue;
    if (C.Plan && AreStale)
      C.Plan = plan(*C.First, *C.Last);
    if (!C.Plan) {
      W.Report.refused(*C.First, C.Plan.refusal());
      continue;
    }
    Schedule &Shared = *C.Plan->Shared;
    if (Shared.Functions.empty())
      emit(Shared);
    W.Report.applied(*C.First,
                     Shared.principal().hasTile() ? "Tiled"
                     : Shared.reorders()          ? "Reordered"
                                                  : "Widened",
                     C.Plan->describe(), C.Plan->Guard.Description,
                     Payoff{Shared.principal().Gain, Shared.codeBytes()});
    if (Options.PrintSearch)
      C.Plan->print(errs());
    C.Plan->printEstimates(errs(), Plans.Machines.front(),
                           Options.PrintEstimates);
    install(*C.Plan, Out, W);
    AreStale = true;
    ++NumNests;
  }
}

} // namespace nestfold::schedule

namespace nestfold {

std::function<void(Workspace &)> makeScheduler(ScheduleOptions Options) {
  return [Options,
          Made = std::make_shared<schedule::MadeFunctions>()](Workspace &W) {
    // For size nothing is rewritten; only the remarks are worth the work.
    if ((!W.Known.F.hasOptSize() || W.Report.areWanted()) &&
        any_of(W.Known.LI.getLoopsInPreorder(), [&](const Loop *L) {
          return schedule::isWorthPlanning(*L, Options);
        }))
      schedule::Scheduler(W, Options, *Made).run();
  };
}

} // namespace nestfold
