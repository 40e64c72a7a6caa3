#include "schedule/Schedule.h"

#include "form/LoopMarks.h"
#include "report/Describe.h"
#include "schedule/SchedulePlan.h"
#include "schedule/Siblings.h"
#include "schedule/model/Errno.h"
#include "schedule/model/Extract.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/ScalarEvolutionExpressions.h"
#include "llvm/IR/IntrinsicInst.h"

using namespace llvm;

namespace nestfold {
namespace {

class Scheduler {
public:
  explicit Scheduler(Workspace &W) : W(W) {}

  /// \p Siblings are in the order of the program.
  void visit(SmallVector<Loop *> Siblings);

private:
  /// Nests in a row, none of which gains alone, each with the reason.
  using Run = SmallVector<std::pair<Loop *, Refusal>, 0>;

  std::optional<Refusal> schedule(Scope Where, Loop &First);
  std::optional<Refusal> scheduleAlone(Loop &Nest);
  void scheduleTogether(Run &Idle);

  Workspace &W;
  AllocaInst *Scratch = nullptr;
};

} // namespace

/// What rules code out at a glance.
static std::optional<Refusal> screen(ArrayRef<BasicBlock *> Blocks,
                                     const Facts &Known) {
  unsigned Size = 0;
  for (const BasicBlock *Block : Blocks) {
    if (Known.LI.isLoopHeader(Block)) {
      const Loop &L = *Known.LI.getLoopFor(Block);
      if (!hasCanonicalForm(L))
        return refuse(Reason::NoCanonicalForm);
      if (!L.getExitingBlock() || !L.getExitBlock())
        return refuse(Reason::EarlyExit, placeOf(L));
    }
    for (const Instruction &I : *Block) {
      if (++Size > Model::MaxInstructions)
        return overBudget("the size of the nest", Model::MaxInstructions);
      if (isa<CallBase>(I) && I.mayHaveSideEffects() && !isa<MemIntrinsic>(I) &&
          !isHint(I) && !onlyErrorOf(I, Known))
        return refuseEffect(I);
    }
  }
  return std::nullopt;
}

/// Whether a counter of \p Nest starts where that of an earlier loop, which
/// took longer steps, left off.
static bool isRemainder(const Loop &Nest, const Facts &Known) {
  constexpr size_t MaxValues = 16;
  auto StepOf = [&](Value *V) -> int64_t {
    auto *Counter = V->getType()->isIntegerTy()
                        ? dyn_cast<SCEVAddRecExpr>(Known.SE.getSCEV(V))
                        : nullptr;
    auto *Step =
        Counter ? dyn_cast<SCEVConstant>(Counter->getStepRecurrence(Known.SE))
                : nullptr;
    return Step ? Step->getAPInt().trySExtValue().value_or(0) : 0;
  };
  for (PHINode &Counter : Nest.getHeader()->phis()) {
    int64_t Step = StepOf(&Counter);
    SmallSetVector<Value *, MaxValues> Starts;
    Starts.insert(Counter.getIncomingValueForBlock(Nest.getLoopPreheader()));
    for (size_t Next = 0; Step > 0 && Next < std::min(Starts.size(), MaxValues);
         ++Next) {
      auto *Start = dyn_cast<Instruction>(Starts[Next]);
      const Loop *Home =
          Start ? Known.LI.getLoopFor(Start->getParent()) : nullptr;
      if (Home && !Home->contains(&Nest) && StepOf(Start) > Step)
        return true;
      if (Start && isa<PHINode, CastInst>(Start) &&
          !Known.LI.isLoopHeader(Start->getParent()))
        Starts.insert_range(Start->operand_values());
    }
  }
  return false;
}

std::optional<Refusal> Scheduler::schedule(Scope Where, Loop &First) {
  Counters Values(std::move(Where), W.Known);
  Accesses Memory(Values);
  Result<std::unique_ptr<SchedulePlan>> Plan = planSchedule(Memory, W.Force);
  if (!Plan)
    return Plan.refusal();
  if (W.Known.F.hasOptSize())
    return refuse(Reason::WouldGrow);
  if (W.MayRewrite(First)) {
    const Version &Best = (*Plan)->Versions.front();
    W.Report.applied(First, Best.hasTiles() ? "Tiled" : "Reordered",
                     join(Best.Steps, ", "), (*Plan)->Guard.Description);
    if (getenv("NF_DUMP"))
      for (const Version &V : (*Plan)->Versions) {
        (*Plan)->Of->print(errs(), V.Statements);
        errs() << join(V.Steps, ", ") << "\n";
        for (auto &G : V.Gains)
          errs() << " gain " << G << "\n";
      } // NF_DEBUG
    applySchedule(**Plan, W, Scratch);
  }
  return std::nullopt;
}

std::optional<Refusal> Scheduler::scheduleAlone(Loop &Nest) {
  if (std::optional<Refusal> Why = screen(Nest.getBlocks(), W.Known))
    return Why;
  if (!W.Force && isRemainder(Nest, W.Known))
    return refuse(Reason::NoGain, "it only finishes what an earlier loop left");
  return schedule(Scope(Nest, W.Known.LI), Nest);
}

/// Tries the longest runs first, and reports the nests that are left.
void Scheduler::scheduleTogether(Run &Idle) {
  for (size_t First = 0, Count = 1; First < Idle.size(); First += Count) {
    Loop &Nest = *Idle[First].first;
    for (Count = std::min(MaxFused, Idle.size() - First); Count > 1; --Count) {
      auto Where =
          scopeOfSiblings(Nest, *Idle[First + Count - 1].first, W.Known);
      if (Where && !screen(Where->blocks(), W.Known) && !schedule(*Where, Nest))
        break;
    }
    if (Count == 1)
      W.Report.refused(Nest, Idle[First].second);
  }
  Idle.clear();
}

void Scheduler::visit(SmallVector<Loop *> Siblings) {
  Run Idle;
  for (Loop *Nest : Siblings) {
    if (Nest->isInnermost() || isDone(*Nest, "nestfold-schedule"))
      continue;
    std::optional<Refusal> Why = scheduleAlone(*Nest);
    if (Why && Why->Why == Reason::NoGain) {
      Idle.push_back({Nest, *Why});
      continue;
    }
    scheduleTogether(Idle);
    if (!Why)
      continue;
    W.Report.refused(*Nest, *Why);
    // After these, the search has seen all that the nests inside offer.
    if (!is_contained({Reason::Dependence, Reason::FloatOrder,
                       Reason::NeedsHeap, Reason::WouldGrow},
                      Why->Why))
      visit(to_vector(*Nest));
  }
  scheduleTogether(Idle);
}

void scheduleNests(Workspace &W) {
  // For size nothing is rewritten; only the remarks are worth the work.
  if (!W.Known.F.hasOptSize() || W.Report.areWanted())
    Scheduler(W).visit(to_vector(reverse(W.Known.LI)));
}

static std::optional<Refusal> printModel(Loop &Nest, const Facts &Known,
                                         raw_ostream &OS) {
  if (std::optional<Refusal> Why = screen(Nest.getBlocks(), Known))
    return Why;
  Counters Values(Scope(Nest, Known.LI), Known);
  Accesses Memory(Values);
  Result<std::unique_ptr<Model>> M = extractModel(Memory);
  if (!M)
    return M.refusal();
  Result<GuardPlan> Guard = planGuard(Memory, (*M)->Needs);
  if (!Guard)
    return Guard.refusal();
  (*M)->print(OS << '\n', (*M)->Statements);
  if (!Guard->Description.empty())
    OS << "  given " << Guard->Description << '\n';
  return std::nullopt;
}

static void printModels(ArrayRef<Loop *> Loops, const Facts &Known,
                        raw_ostream &OS) {
  for (Loop *Nest : Loops) {
    if (Nest->isInnermost())
      continue;
    OS << "nest at " << placeOf(*Nest) << " in " << Known.F.getName() << ':';
    if (std::optional<Refusal> Why = printModel(*Nest, Known, OS)) {
      OS << " not modelled: " << Why->message() << '\n';
      printModels(Nest->getSubLoops(), Known, OS);
    }
  }
}

void printModels(const Facts &Known, raw_ostream &OS) {
  printModels(to_vector(reverse(Known.LI)), Known, OS);
}

} // namespace nestfold
