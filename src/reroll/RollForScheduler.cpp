#include "reroll/RollForScheduler.h"

#include "analysis/Accesses.h"
#include "form/FormQueries.h"
#include "form/LoopMarks.h"
#include "reroll/CachedCells.h"
#include "reroll/Cost.h"
#include "reroll/RollForSpeed.h"
#include "reroll/Search.h"

#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Transforms/Utils/LoopUtils.h"

using namespace llvm;

namespace nestfold {

static constexpr unsigned MinAccumulators = 4;
/// The scheduler has no budget for more nests in a function.
static constexpr unsigned MaxLoops = 64;

/// Whether \p L only updates some cells again and again.
static bool accumulatesInMemory(const Loop &L) {
  unsigned Stores = 0;
  for (Instruction &I : *L.getHeader()) {
    if (!I.mayHaveSideEffects() || isHint(I))
      continue;
    if (!isRollableStore(I) ||
        !L.isLoopInvariant(getLoadStorePointerOperand(&I)))
      return false;
    ++Stores;
  }
  return L.getNumBlocks() == 1 && Stores >= MinAccumulators &&
         Stores <= MaxStoresInCopy * Pattern::MaxCopies;
}

static std::optional<Refusal> rollAccumulators(Loop &L, Workspace &W) {
  CachedCells Cells(L, W);
  Result<Body> Listed = Body::of(L, W.Known);
  if (!Listed)
    return Listed.refusal();
  const Body &Code = *Listed;
  Indices Index(Code, W.Known.SE);
  std::optional<Refusal> First;
  auto Decline = [&](Refusal Why) {
    First = First.value_or(std::move(Why));
    return false;
  };
  auto Roll = [&](const Pattern &Found) {
    if (Found.Copies < MinAccumulators || !fillsVectors(Found, Code, W.Known))
      return Decline(
          refuse(Reason::NoGain, "the copies do not fill whole vectors"));
    Result<NestedPlan> Plan = planNested(Found, Code, Index, W.Known);
    if (!Plan)
      return Decline(Plan.refusal());
    if (W.mayRewrite(L)) {
      W.Report.applied(L, "RolledForScheduler",
                       "rolled " + Twine(Found.Copies) +
                           " copies into an inner loop for the scheduler");
      markProvisional(applyNested(*Plan, W));
      Cells.keep();
      W.Form.finishRewrite("rolling");
    }
    return true;
  };
  if (Search(Code, Index, W.Known.DT).forEachWhole(CopyShape::Nested, Roll))
    return std::nullopt;
  return First.value_or(refuse(Reason::NotUnrolled));
}

bool mayRollForScheduler(Function &F) {
  return !F.hasOptSize() && any_of(F, [](BasicBlock &Block) {
    return is_contained(successors(&Block), &Block) &&
           count_if(Block, isRollableStore) >= MinAccumulators;
  });
}

void rollForScheduler(Workspace &W) {
  unsigned Tried = 0;
  auto RollLoop = [&](Loop &L) -> std::optional<Refusal> {
    if (auto Why = whyNotRolledForSpeed(*L.getHeader(), W.Known.LI))
      return Why;
    if (hasUnrollTransformation(&L) & TM_Disable)
      return refuse(Reason::NoGain, "unrolling is turned off");
    if (!hasCanonicalForm(L))
      return refuse(Reason::NoCanonicalForm);
    if (++Tried > MaxLoops)
      return overBudget("the number of loops to roll", MaxLoops);
    return rollAccumulators(L, W);
  };
  for (Loop *L : W.Known.LI.getLoopsInPreorder())
    if (accumulatesInMemory(*L) && !isDone(*L, SchedulePass))
      if (std::optional<Refusal> Why = RollLoop(*L))
        W.Report.refused(*L, *Why);
}

} // namespace nestfold
