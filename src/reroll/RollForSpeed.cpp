#include "reroll/RollForSpeed.h"

#include "analysis/Accesses.h"
#include "form/FormQueries.h"
#include "form/LoopMarks.h"
#include "reroll/BodyView.h"
#include "reroll/CachedCells.h"
#include "reroll/Cost.h"
#include "reroll/Order.h"
#include "reroll/Search.h"

#include "llvm/Analysis/LoopInfo.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/Transforms/Utils/LoopUtils.h"

using namespace llvm;

namespace nestfold {

/// Fewer copies do not repay a guard.
static constexpr unsigned MinCopies = 8;
static constexpr unsigned MaxStoresInCopy = 4;
static constexpr unsigned MinAccumulators = 4;
/// The scheduler has no budget for more nests in a function.
static constexpr unsigned MaxLoops = 64;

namespace {

/// Finds the runs of one block, from where its stores lie side by side.
class RunFinder {
public:
  RunFinder(const Body &Code, Workspace &W)
      : Code(Code), W(W), Index(Code, W.Known.SE), Partitioner(Code, Index) {}

  /// In the order of the block.
  std::deque<VectorRun> plan();

private:
  using Stores = ArrayRef<Instruction *>;

  unsigned countAdjacent(Stores From, unsigned Period);
  std::optional<Pattern> match(Stores From, unsigned Period, unsigned Copies);
  unsigned planAt(Stores From, unsigned Period);
  Result<VectorRun> assess(Pattern Found);

  const Body &Code;
  Workspace &W;
  Indices Index;
  CopyPartitioner Partitioner;
  std::deque<VectorRun> Runs;
};

} // namespace

static bool mayBeRolled(const Instruction &I) {
  return isa<StoreInst>(I) && isPlainAccess(I) && !I.hasMetadata(FallbackMark);
}

/// How many copies of \p Period stores each continue where the last one ends.
unsigned RunFinder::countAdjacent(Stores From, unsigned Period) {
  From = From.take_front(size_t(Period) * Pattern::MaxCopies);
  auto Locate = [&](Instruction *Store) {
    return Index.locate(*getLoadStorePointerOperand(Store));
  };
  size_t Length = 0;
  for (; Length < From.size() && mayBeRolled(*From[Length]); ++Length) {
    if (Length < Period)
      continue;
    StreamPosition Here = Locate(From[Length]);
    StreamPosition Before = Locate(From[Length - Period]);
    if (Here.Stream != Before.Stream ||
        uint64_t(std::abs(Here.Offset - Before.Offset)) !=
            W.Known.DL.getTypeStoreSize(getLoadStoreType(From[Length])))
      break;
  }
  return Length / Period;
}

std::optional<Pattern> RunFinder::match(Stores From, unsigned Period,
                                        unsigned Copies) {
  BodyView View(Code, Index, Partitioner, CopyShape::Nested);
  Matcher Match(View, CopyShape::Nested, Copies, VectorRun::MaxNodes);
  for (unsigned Slot : seq(Period))
    Match.require(Lanes(map_range(seq(Copies), [&](unsigned Copy) {
      return From[Copy * Period + Slot];
    })));
  return Match.settle() ? std::optional(Match.take()) : std::nullopt;
}

Result<VectorRun> RunFinder::assess(Pattern Found) {
  Result<VectorRun> Run = planVectorRun(std::move(Found), Code, Index, W.Known);
  if (!Run || W.Force)
    return Run;
  Result<unsigned> Width = widthThatPays(*Run, Code, Index, W.Known);
  if (!Width)
    return Width.refusal();
  Run->Width = *Width;
  return Run;
}

/// Returns how many stores it has dealt with.
unsigned RunFinder::planAt(Stores From, unsigned Period) {
  unsigned Adjacent = countAdjacent(From, Period);
  if (Adjacent < MinCopies)
    return 0;
  // The stores may run on through several rows, where the loads do not.
  for (unsigned Copies = alignDown(Adjacent, MinCopies / 2);
       Copies >= MinCopies; Copies = bit_floor(Copies - 1)) {
    std::optional<Pattern> Found = match(From, Period, Copies);
    if (!Found)
      continue;
    if (Result<VectorRun> Run = assess(std::move(*Found)))
      Runs.push_back(std::move(*Run));
    else
      W.Report.refused(From.front()->getDebugLoc(), Run.refusal());
    return Copies * Period;
  }
  return MinCopies / 2 * Period;
}

std::deque<VectorRun> RunFinder::plan() {
  for (Stores Left = Code.effects(); Left.size() >= MinCopies;) {
    unsigned Done = 0;
    for (unsigned Period = 1; Period <= MaxStoresInCopy && !Done; ++Period)
      Done = planAt(Left, Period);
    Left = Left.drop_front(std::max(Done, 1U));
  }
  return std::move(Runs);
}

static bool hasEnoughStores(const BasicBlock &Block) {
  return count_if(Block, mayBeRolled) >= MinCopies;
}

static bool wantsSpeed(const Function &F) {
  return !F.hasOptSize() && !F.hasFnAttribute(Attribute::Cold) &&
         !holdsUnmarkedOptOut(*F.getParent());
}

bool mayRollForVectorizer(Function &F) {
  return wantsSpeed(F) && any_of(F, hasEnoughStores) && !isOptedOut(F);
}

static bool isLeftAlone(const Loop &L) {
  return isOptedOut(L) || hasTransformPragma(L) ||
         hasVectorizeTransformation(&L) & TM_Disable;
}

/// Whether \p L only updates some cells again and again.
static bool accumulatesInMemory(const Loop &L) {
  unsigned Stores = 0;
  for (Instruction &I : *L.getHeader()) {
    if (!I.mayHaveSideEffects() || isHint(I))
      continue;
    if (!mayBeRolled(I) || !L.isLoopInvariant(getLoadStorePointerOperand(&I)))
      return false;
    ++Stores;
  }
  return L.getNumBlocks() == 1 && Stores >= MinAccumulators &&
         Stores <= MaxStoresInCopy * Pattern::MaxCopies;
}

/// Whether \p Block has something after a store that must stay in the entry.
static bool mustStayWhole(const BasicBlock &Block) {
  return Block.isEntryBlock() &&
         std::any_of(find_if(Block, mayBeRolled), Block.end(),
                     [](const Instruction &I) {
                       const auto *Call = dyn_cast<IntrinsicInst>(&I);
                       return isa<AllocaInst>(I) ||
                              (Call && Call->getIntrinsicID() ==
                                           Intrinsic::localescape);
                     });
}

static void rollBlock(BasicBlock &Block, Workspace &W) {
  if (Block.size() > Body::MaxInstructions)
    return W.Report.refused(
        Block.getTerminator()->getDebugLoc(),
        overBudget("the number of instructions", Body::MaxInstructions));
  Body Code(Block);
  std::deque<VectorRun> Runs = RunFinder(Code, W).plan();
  for (const VectorRun &Run : reverse(Runs)) {
    const DebugLoc &Where = Run.Work.front()->getDebugLoc();
    // The guard of a later run may have found a new use for a value.
    if (Run.findUsedElsewhere() || !W.mayRewrite("the copies"))
      continue;
    W.Report.applied(Where, "Rolled",
                     "rolled " + std::to_string(Run.Found.Copies) +
                         " copies into a loop for the vectoriser",
                     Run.Checks.empty() ? "" : "arrays not overlapping");
    applyVectorRun(Run, Code, W);
    W.Form.finishRewrite("rolling");
  }
}

void rollForVectorizer(Workspace &W) {
  SmallVector<BasicBlock *> Blocks;
  for (BasicBlock &Block : W.Known.F) {
    const Loop *L = W.Known.LI.getLoopFor(&Block);
    if (hasEnoughStores(Block) && !mustStayWhole(Block) &&
        W.Known.DT.isReachableFromEntry(&Block) && !(L && isLeftAlone(*L)))
      Blocks.push_back(&Block);
  }
  for (BasicBlock *Block : Blocks)
    rollBlock(*Block, W);
}

static void rollAccumulators(Loop &L, Workspace &W) {
  CachedCells Cells(L, W);
  Result<Body> Listed = Body::of(L, W.Known);
  if (!Listed)
    return;
  const Body &Code = *Listed;
  Indices Index(Code, W.Known.SE);
  Search(Code, Index, W.Known.DT)
      .forEachWhole(CopyShape::Nested, [&](const Pattern &Found) {
        if (Found.Copies < MinAccumulators ||
            !fillsVectors(Found, Code, W.Known))
          return false;
        Result<NestedPlan> Plan = planNested(Found, Code, Index, W.Known);
        if (!Plan || !W.mayRewrite(L))
          return false;
        W.Report.applied(L, "RolledForScheduler",
                         "rolled " + Twine(Found.Copies) +
                             " copies into an inner loop for the scheduler");
        markProvisional(applyNested(*Plan, W));
        Cells.keep();
        W.Form.finishRewrite("rolling");
        return true;
      });
}

bool mayRollForScheduler(Function &F) {
  return wantsSpeed(F) && any_of(F, [](BasicBlock &Block) {
           return is_contained(successors(&Block), &Block) &&
                  count_if(Block, mayBeRolled) >= MinAccumulators;
         });
}

void rollForScheduler(Workspace &W) {
  unsigned Tried = 0;
  for (Loop *L : W.Known.LI.getLoopsInPreorder())
    if (accumulatesInMemory(*L) && hasCanonicalForm(*L) && !isLeftAlone(*L) &&
        !(hasUnrollTransformation(L) & TM_Disable) && !isDone(*L, SchedulePass))
      ++Tried <= MaxLoops
          ? rollAccumulators(*L, W)
          : W.Report.refused(
                *L, overBudget("the number of loops to roll", MaxLoops));
}

} // namespace nestfold
