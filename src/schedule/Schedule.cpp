#include "schedule/Schedule.h"

#include "form/LoopMarks.h"
#include "report/Describe.h"
#include "schedule/SchedulePlan.h"
#include "schedule/model/Extract.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/IR/IntrinsicInst.h"

using namespace llvm;

namespace nestfold {

/// What rules a nest out at a glance.
static std::optional<Refusal> screen(const Loop &Nest, const Facts &Known) {
  unsigned Size = 0;
  for (const BasicBlock *Block : Nest.blocks()) {
    const Loop &L = *Known.LI.getLoopFor(Block);
    if (L.getHeader() == Block) {
      if (!hasCanonicalForm(L))
        return refuse(Reason::NoCanonicalForm);
      if (!L.getExitingBlock() || !L.getExitBlock())
        return refuse(Reason::EarlyExit, placeOf(L));
    }
    for (const Instruction &I : *Block) {
      if (++Size > Model::MaxInstructions)
        return overBudget("the size of the nest", Model::MaxInstructions);
      if (isa<CallBase>(I) && I.mayHaveSideEffects() && !isa<MemIntrinsic>(I) &&
          !isHint(I) && !isSquareRoot(I, Known))
        return refuseEffect(I);
    }
  }
  return std::nullopt;
}

/// Calls \p Visit on each nest, and on the nests inside it while it fails.
static void forEachNest(ArrayRef<Loop *> Loops, function_ref<bool(Loop &)> Visit) {
  for (Loop *L : to_vector(Loops))
    if (!L->isInnermost() && !Visit(*L))
      forEachNest(L->getSubLoops(), Visit);
}

/// Whether the search has seen all that the nests inside offer.
static bool isFinal(const Refusal &Why) {
  return Why.Why == Reason::NoGain || Why.Why == Reason::Dependence ||
         Why.Why == Reason::NeedsHeap;
}

void scheduleNests(Workspace &W) {
  AllocaInst *Scratch = nullptr;
  forEachNest(to_vector(reverse(W.Known.LI)), [&](Loop &Nest) {
    auto Refuse = [&](const Refusal &Why) {
      W.Report.refused(Nest, Why);
      return isFinal(Why);
    };
    if (isDone(Nest, "nestfold-schedule"))
      return true;
    if (W.Known.F.hasOptSize())
      return Refuse(refuse(Reason::WouldGrow)), true;
    if (std::optional<Refusal> Why = screen(Nest, W.Known))
      return Refuse(*Why);
    Counters Values(Scope(Nest, W.Known.LI), W.Known);
    Accesses Memory(Values);
    Result<std::unique_ptr<SchedulePlan>> Plan = planSchedule(Memory, W.Force);
    if (!Plan)
      return Refuse(Plan.refusal());
    if (W.MayRewrite(Nest)) {
      const Version &Best = (*Plan)->Versions.front();
      W.Report.applied(Nest, Best.hasTiles() ? "Tiled" : "Reordered", join(Best.Steps, ", "),
                       (*Plan)->Guard.Description);
      if (getenv("NF_DUMP"))
        for (const Version &V : (*Plan)->Versions) {
          (*Plan)->Of->print(errs(), V.Statements);
          errs() << join(V.Steps, ", ") << "\n";
          for (auto &G : V.Gains) errs() << " gain " << G << "\n";
        }
      applySchedule(**Plan, W, Scratch);
    }
    return true;
  });
}

void printModels(const Facts &Known, raw_ostream &OS) {
  forEachNest(to_vector(reverse(Known.LI)), [&](Loop &Nest) {
    OS << "nest at " << placeOf(Nest) << " in " << Known.F.getName() << ':';
    auto Refuse = [&](const Refusal &Why) {
      OS << " not modelled: " << Why.message() << '\n';
      return false;
    };
    if (std::optional<Refusal> Why = screen(Nest, Known))
      return Refuse(*Why);
    Counters Values(Scope(Nest, Known.LI), Known);
    Accesses Memory(Values);
    Result<std::unique_ptr<Model>> M = extractModel(Memory);
    if (!M)
      return Refuse(M.refusal());
    Result<GuardPlan> Guard = planGuard(Memory, (*M)->Needs);
    if (!Guard)
      return Refuse(Guard.refusal());
    (*M)->print(OS << '\n', (*M)->Statements);
    if (!Guard->Description.empty())
      OS << "  given " << Guard->Description << '\n';
    return true;
  });
}

} // namespace nestfold
