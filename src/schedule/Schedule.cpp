#include "schedule/Schedule.h"

#include "form/LoopMarks.h"
#include "schedule/SchedulePlan.h"
#include "schedule/Screen.h"
#include "schedule/Siblings.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Analysis/LoopInfo.h"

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
  bool hasPlan(Scope Where) const;
  std::optional<Refusal> scheduleAlone(Loop &Nest);
  void scheduleTogether(Run &Idle);

  Workspace &W;
  AllocaInst *Scratch = nullptr;
};

} // namespace

std::optional<Refusal> Scheduler::schedule(Scope Where, Loop &First) {
  Counters Values(std::move(Where), W.Known, Counters::Checks::Pass);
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

    applySchedule(**Plan, W, Scratch);
  }
  return std::nullopt;
}

bool Scheduler::hasPlan(Scope Where) const {
  Counters Values(std::move(Where), W.Known, Counters::Checks::Pass);
  Accesses Memory(Values);
  return bool(planSchedule(Memory, W.Force));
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
    auto ScopeOf = [&](size_t Nests) {
      auto Where =
          scopeOfSiblings(Nest, *Idle[First + Nests - 1].first, W.Known);
      return Where && !screen(Where->blocks(), W.Known) ? Where : std::nullopt;
    };
    Count = std::min(MaxFused, Idle.size() - First);
    // Most neighbours have nothing to share, and the first two show it.
    if (auto Two = Count > 2 ? ScopeOf(2) : std::nullopt;
        Count > 2 && !(Two && hasPlan(*Two)))
      Count = 1;
    for (; Count > 1; --Count)
      if (auto Where = ScopeOf(Count); Where && !schedule(*Where, Nest))
        break;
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

} // namespace nestfold
