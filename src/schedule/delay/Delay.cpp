#include "schedule/delay/Delay.h"

#include "analysis/Target.h"
#include "form/LoopMarks.h"
#include "form/SharedState.h"
#include "report/Describe.h"
#include "schedule/Cold.h"
#include "schedule/delay/Elimination.h"
#include "schedule/emit/Pool.h"

#include "llvm/Analysis/LoopInfo.h"
#include "llvm/IR/EHPersonalities.h"
#include "llvm/IR/IntrinsicInst.h"

using namespace llvm;

namespace nestfold::delay {

/// Past these, a loop is left alone.
static constexpr unsigned MaxInstructions = 1000, MaxAccesses = 96,
                          MaxPerFunction = 4;

/// The stores that might be the update of \p Steps: each is alone in a loop two
/// levels down.
static SmallVector<StoreInst *, 2> candidatesIn(const Loop &Steps,
                                                const LoopInfo &LI) {
  SmallVector<StoreInst *, 2> Found;
  for (const Loop *Outer : Steps.getSubLoops())
    for (const Loop *Inner : Outer->getSubLoops()) {
      SmallVector<StoreInst *, 2> Stores;
      unsigned Loads = 0;
      for (BasicBlock *Block :
           Inner->isInnermost() ? Inner->getBlocks() : ArrayRef<BasicBlock *>())
        for (Instruction &I : *Block) {
          Loads += isa<LoadInst>(I);
          if (auto *Store = dyn_cast<StoreInst>(&I))
            Stores.push_back(Store);
        }
      if (Stores.size() == 1 && Loads >= 2)
        Found.push_back(Stores.front());
    }
  if (Found.empty())
    return Found;
  unsigned Size = 0, Touches = 0;
  for (BasicBlock *Block : Steps.blocks())
    for (Instruction &I : *Block) {
      Touches += I.mayReadOrWriteMemory();
      if (++Size > MaxInstructions || Touches > MaxAccesses || I.isVolatile() ||
          I.isAtomic() ||
          (isa<LoadInst, StoreInst>(I) &&
           getLoadStoreType(&I)->isScalableTy()) ||
          (I.isTerminator() && !isa<BranchInst, SwitchInst>(I)) ||
          (isa<CallBase>(I) && !isa<IntrinsicInst>(I) &&
           LI.getLoopFor(Block) != &Steps))
        return {};
    }
  bool IsAllowed = all_of(Steps.getLoopsInPreorder(), [](const Loop *L) {
    return hasCanonicalForm(*L) && !isOptedOut(*L) && !hasTransformPragma(*L) &&
           !isDone(*L, PassName) && !isDone(*L, SchedulePass);
  });
  return IsAllowed && Steps.isSafeToClone() ? Found : decltype(Found)();
}

/// The first update of \p Steps that can be delayed, or else why the first that
/// there is cannot.
static std::optional<Result<Elimination>>
findElimination(const Accesses &Memory, ArrayRef<StoreInst *> Candidates) {
  const LoopInfo &LI = Memory.counters().facts().LI;
  std::optional<Refusal> Obstacle;
  for (StoreInst *Store : Candidates) {
    Loop *Inner = LI.getLoopFor(Store->getParent());
    // Only an exchange tells the rows from the columns.
    for (Loop *Columns : {Inner, Inner->getParentLoop()})
      if (auto E = findUpdate(Memory, *Memory.of(*Store), *Columns)) {
        std::optional<Refusal> Why = separatePending(*E);
        if (!Why)
          return std::move(*E);
        Obstacle = Obstacle.value_or(*Why);
      }
  }
  if (Obstacle)
    return *Obstacle;
  return std::nullopt;
}

static Result<GuardPlan> guardOf(const Elimination &E, const Panels &Size,
                                 bool Force) {
  const Function &F = E.values().facts().F;
  if (F.hasOptSize())
    return refuse(Reason::WouldGrow);
  if (!Force && any_of(E.Formula, [](const Instruction *I) {
        return I->isIntDivRem() || I->getOpcode() == Instruction::FDiv;
      }))
    return refuse(Reason::NoGain,
                  "its update waits for divisions, and not for memory");
  if (!multipliesInline(F, 64, /*Checked=*/false))
    return refuse(Reason::LibraryCall, "a routine for multiplication");
  if (!schedule::poolCapacity(F) || !schedule::stackCapacity(F))
    return refuse(Reason::NeedsHeap);
  // Our calls would have to name their funclet.
  if (F.hasPersonalityFn() &&
      isScopedEHPersonality(classifyEHPersonality(F.getPersonalityFn())))
    return refuse(Reason::IrregularControl, "its handling of exceptions");
  Assumptions Needs = E.Needs;
  for (const Polynomial &Last : {E.LastRow, E.LastColumn})
    Needs.nonNegative(Last + 1 - Size.Least, Purpose::Gain);
  Needs.nonNegative(schedule::poolCapacity(F) - workingBytes(E, Size),
                    Purpose::Gain);
  return planGuard(E.Memory, std::move(Needs));
}

/// Returns whether it has rewritten \p Steps.
static bool delay(Loop &Steps, Workspace &W, const schedule::Outliner &Out,
                  function_ref<void(Workspace &)> Schedule) {
  SmallVector<StoreInst *, 2> Candidates = candidatesIn(Steps, W.Known.LI);
  if (Candidates.empty())
    return false;
  Counters Values(Scope(Steps, W.Known.LI), W.Known, Counters::Checks::AreExits,
                  Counters::Data::IsOpaque);
  Accesses Memory(Values);
  std::optional<Result<Elimination>> Found =
      findElimination(Memory, Candidates);
  // The scheduler does better with a loop that it can model whole.
  if (!Found || (*Found && !(*Found)->DependsOnData))
    return false;

  const Panels Size = W.Force ? Panels{4, 1, 6} : Panels{32, 32, 128};
  Result<GuardPlan> Guard =
      *Found ? guardOf(**Found, Size, W.Force) : Found->refusal();
  if (!Guard) {
    W.Report.refused(Steps, Guard.refusal());
    return false;
  }
  const Elimination &E = **Found;
  if (!W.mayRewrite(Steps))
    return false;
  std::optional<CatchUp> Apply = emitCatchUp(E, Size, Out, W, Schedule);
  if (!Apply) {
    W.Report.refused(
        Steps, refuse(Reason::NoGain,
                      "its updates gain nothing from being applied together"));
    return false;
  }
  W.Report.applied(Steps, "Delayed",
                   "delayed the updates of " + arrayNameOf(*E.Store.Pointer) +
                       ", so that " + Twine(Size.Width) +
                       " iterations of loop " + labelOf(Steps) +
                       " apply theirs together",
                   Guard->Description +
                       (E.Cells.hasTable() ? ", no two rows overlapping" : ""));
  delayUpdates(E, Size, *Guard, *Apply, Out, W);
  return true;
}

} // namespace nestfold::delay

namespace nestfold {

std::function<void(Workspace &)> makeDelayer(ScheduleOptions Options) {
  // The nests that apply a log are slow as written, so a version must be sure
  // to run.
  Options.UsesPool = false;
  return [Threads = Options.Threads, Schedule = makeScheduler(Options),
          Made = std::make_shared<schedule::MadeFunctions>(),
          Verify = Options.Verify](Workspace &W) {
    schedule::Outliner Out(W.Known.F, *W.Analyses, *Made, Verify);
    unsigned Done = 0;
    SmallPtrSet<const Loop *, 8> Cold = schedule::coldLoops(W);
    for (Loop *L : W.Known.LI.getLoopsInPreorder())
      if (Done < delay::MaxPerFunction && !Cold.contains(L) &&
          delay::delay(*L, W, Out, Schedule)) {
        admitSharedState(W.Known.F, Threads);
        ++Done;
      }
  };
}

} // namespace nestfold
