#include "reroll/RollForVectorizer.h"

#include "form/LoopMarks.h"
#include "report/Describe.h"
#include "reroll/BodyView.h"
#include "reroll/Cost.h"
#include "reroll/RollForSpeed.h"

#include "llvm/IR/Dominators.h"
#include "llvm/IR/IntrinsicInst.h"

using namespace llvm;

namespace nestfold {

/// Fewer copies do not repay a guard.
static constexpr unsigned MinCopies = 8;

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
  /// The first of some stores side by side that are no copies.
  const Instruction *Unlike = nullptr;
};

} // namespace

/// How many copies of \p Period stores each continue where the last one ends.
unsigned RunFinder::countAdjacent(Stores From, unsigned Period) {
  From = From.take_front(size_t(Period) * Pattern::MaxCopies);
  auto Locate = [&](Instruction *Store) {
    return Index.locate(*getLoadStorePointerOperand(Store));
  };
  size_t Length = 0;
  for (; Length < From.size() && isRollableStore(*From[Length]); ++Length) {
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
  if (!Unlike)
    Unlike = From.front();
  return MinCopies / 2 * Period;
}

std::deque<VectorRun> RunFinder::plan() {
  for (Stores Left = Code.effects(); Left.size() >= MinCopies;) {
    unsigned Done = 0;
    for (unsigned Period = 1; Period <= MaxStoresInCopy && !Done; ++Period)
      Done = planAt(Left, Period);
    Left = Left.drop_front(std::max(Done, 1U));
  }
  if (Unlike)
    W.Report.refused(Unlike->getDebugLoc(), refuse(Reason::StoresDiffer));
  return std::move(Runs);
}

static bool hasEnoughStores(const BasicBlock &Block) {
  return count_if(Block, isRollableStore) >= MinCopies;
}

bool mayRollForVectorizer(Function &F) {
  return !F.hasOptSize() && any_of(F, hasEnoughStores);
}

/// What comes after a store in \p Block, and must stay in the entry block.
static const Instruction *findPinnedToEntry(const BasicBlock &Block) {
  if (!Block.isEntryBlock())
    return nullptr;
  for (const Instruction &I :
       make_range(find_if(Block, isRollableStore), Block.end()))
    if (const auto *Call = dyn_cast<IntrinsicInst>(&I);
        isa<AllocaInst>(I) ||
        (Call && Call->getIntrinsicID() == Intrinsic::localescape))
      return &I;
  return nullptr;
}

static std::optional<Refusal> whyNotSplit(const BasicBlock &Block,
                                          const LoopInfo &LI) {
  if (std::optional<Refusal> Why = whyNotRolledForSpeed(Block, LI))
    return Why;
  if (isVectorizerOff(*Block.getParent()))
    return refuse(Reason::NoGain, "vectorising is turned off");
  if (Block.size() > Body::MaxInstructions)
    return overBudget("the number of instructions", Body::MaxInstructions);
  if (const Instruction *Pinned = findPinnedToEntry(Block))
    return refuse(Reason::PinnedToEntry, describe(*Pinned));
  return std::nullopt;
}

static void rollBlock(BasicBlock &Block, Workspace &W) {
  if (std::optional<Refusal> Why = whyNotSplit(Block, W.Known.LI))
    return W.Report.refused(find_if(Block, isRollableStore)->getDebugLoc(),
                            *Why);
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
  for (BasicBlock &Block : W.Known.F)
    if (hasEnoughStores(Block) && W.Known.DT.isReachableFromEntry(&Block))
      Blocks.push_back(&Block);
  for (BasicBlock *Block : Blocks)
    rollBlock(*Block, W);
}

} // namespace nestfold
