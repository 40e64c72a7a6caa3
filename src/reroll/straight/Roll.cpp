#include "reroll/straight/Roll.h"

#include "analysis/Eligibility.h"
#include "form/LoopMarks.h"
#include "reroll/straight/Draft.h"
#include "reroll/straight/Finish.h"
#include "reroll/straight/Gather.h"
#include "reroll/straight/Regularize.h"
#include "reroll/straight/Run.h"
#include "reroll/straight/Trial.h"

#include "llvm/Analysis/LoopInfo.h"
#include "llvm/IR/Module.h"
#include "llvm/Transforms/Utils/Local.h"

using namespace llvm;
using namespace nestfold::straight;

namespace nestfold {

/// The most instructions in a function.
constexpr unsigned LargestRolled = 100000;
/// A smaller gain can be lost to padding, or to the machine outliner.
constexpr int LeastSaving = 4;

namespace {

class Roller {
public:
  Roller(Function &F, const RollRequest &Request) : F(F), Request(Request) {}
  bool run();

private:
  std::unique_ptr<Draft> makeDraft(Gain Wanted, bool Gathers = false);
  std::unique_ptr<Draft> makeGatheredDraft(const Draft &Rival);
  Result<int> measureSaving(Draft &D);
  bool adopt(Draft &D, std::optional<int> Saved);
  bool adoptSmallest(ArrayRef<std::unique_ptr<Draft>> Drafts);
  bool decline(const Draft &D, const Refusal &Why);

  Function &F;
  const RollRequest &Request;
  std::optional<Trial> Judge;
  std::optional<Footprint> Before;
};

} // namespace

/// Null if it is to gather variables, and finds none.
std::unique_ptr<Draft> Roller::makeDraft(Gain Wanted, bool Gathers) {
  auto D = std::make_unique<Draft>(F, Request.Analyses);
  bool IsSource = Request.Stage == RollStage::Source;
  removeUnreachableBlocks(D->body());
  D->Gathered = Gathers ? gatherVariables(D->body()) : 0;
  if (Gathers && !D->Gathered)
    return nullptr;
  if (IsSource)
    promoteVariables(D->body());
  Facts Known = Request.FactsOf(D->body());
  D->Rolled = rollRuns(Known, {Wanted, IsSource, Request.Trace});
  finishRolledLoops(Known.F, Known.LI);
  if (!D->Rolled.Runs.empty())
    tidy(D->body());
  return D;
}

static int estimateBytes(const Draft &D) {
  int Bytes = bytesOfFunction(D.body());
  for (const GlobalVariable *Table : D.Rolled.Tables)
    Bytes +=
        int(D.body().getDataLayout().getTypeAllocSize(Table->getValueType()));
  return Bytes;
}

/// Null unless it may be smaller than \p Rival.
std::unique_ptr<Draft> Roller::makeGatheredDraft(const Draft &Rival) {
  constexpr unsigned FewestInstructions = 60;
  if (Request.Stage != RollStage::Source ||
      F.getInstructionCount() < FewestInstructions)
    return nullptr;
  std::unique_ptr<Draft> D = makeDraft(Gain::Likely, /*Gathers=*/true);
  // The estimate favours the rival, whose spills it does not count.
  if (!D || D->Rolled.Runs.empty() ||
      2 * estimateBytes(*D) >= 3 * estimateBytes(Rival))
    return nullptr;
  return D;
}

Result<int> Roller::measureSaving(Draft &D) {
  std::optional<Footprint> After =
      Before ? Judge->measure(D.body()) : std::nullopt;
  if (!After)
    return refuse(Reason::Unmeasured);
  for (StringRef Name : After->Needs)
    if (!Before->Needs.contains(Name.str()) && !isMemoryRoutine(Name) &&
        Name != "__nestfold_trace")
      return refuse(Reason::LibraryCall, Name);
  if (!Request.Force && After->Bytes + LeastSaving > Before->Bytes)
    return refuse(Reason::NoSmaller, std::to_string(After->Bytes),
                  std::to_string(Before->Bytes));
  return Before->Bytes - After->Bytes;
}

bool Roller::decline(const Draft &D, const Refusal &Why) {
  DebugLoc Where = D.Rolled.Runs.empty() ? DebugLoc() : D.Rolled.Runs[0].Where;
  Request.Report.refused(Where, Why);
  return false;
}

bool Roller::adopt(Draft &D, std::optional<int> Saved) {
  if (!Request.MayRewrite())
    return false;
  D.adopt();
  for (const RolledRun &R : D.Rolled.Runs) {
    std::string Message =
        "rolled " + std::to_string(R.Copies) + " copies into a loop";
    if (Saved && *Saved > 0 && &R == D.Rolled.Runs.begin())
      Message +=
          "; the function is " + std::to_string(*Saved) + " bytes smaller";
    if (D.Gathered && &R == D.Rolled.Runs.begin())
      Message += "; up to " + std::to_string(D.Gathered) +
                 " bytes of variables move to the stack";
    Request.Report.applied(R.Where, "Rolled", Message);
  }
  return true;
}

/// The instructions that are worth compiling for the estimated gain. The first
/// stage costs more, and the last gets another chance at what it leaves.
static uint64_t trialBudget(const SearchResult &Rolled, RollStage Stage) {
  uint64_t Estimate = 0;
  for (const RolledRun &R : Rolled.Runs)
    Estimate += std::max(R.Saved, 0);
  return 100 + Estimate * (Stage == RollStage::Source ? 10 : 30);
}

bool Roller::adoptSmallest(ArrayRef<std::unique_ptr<Draft>> Drafts) {
  Before = Judge->measure(F);
  Draft *Best = Drafts.front().get();
  Result<int> Most = measureSaving(*Best);
  for (Draft &D : make_pointee_range(Drafts.drop_front()))
    if (Result<int> Saved = measureSaving(D);
        Saved && (!Most || *Saved >= *Most)) {
      Best = &D;
      Most = Saved;
    }
  return Most ? adopt(*Best, *Most) : decline(*Best, Most.refusal());
}

static bool isClear(const RolledRun &R) { return R.Rating == Gain::Clear; }

bool Roller::run() {
  bool IsSource = Request.Stage == RollStage::Source;
  bool IsRuledOut = !IsSource && holdsUnmarkedOptOut(*F.getParent());
  // The search would only find the place for a remark.
  if (IsRuledOut && !Request.Report.areWanted())
    return false;
  // Of two drafts that save the same, the later is taken.
  SmallVector<std::unique_ptr<Draft>, 3> Drafts;
  std::unique_ptr<Draft> Plain =
      makeDraft(Request.Force ? Gain::Any : Gain::Likely);
  const SearchResult &First = Plain->Rolled;
  if (First.RanOut)
    decline(*Plain, overBudget("the search for copies", First.Budget));
  bool HasDoubts = !Request.Force && any_of(First.Runs, isClear) &&
                   !all_of(First.Runs, isClear);
  if (std::unique_ptr<Draft> Gathered = makeGatheredDraft(*Plain))
    Drafts.push_back(std::move(Gathered));
  if (!First.Runs.empty())
    Drafts.push_back(std::move(Plain));
  if (Drafts.empty())
    return false;
  if (IsRuledOut)
    return decline(*Drafts.back(), refuse(Reason::DisabledInFile));
  // Before inlining, a callee may yet need a constant, so even force is tried.
  if (Request.Force && !IsSource)
    return adopt(*Drafts.back(), std::nullopt);

  Judge.emplace(F,
                Pipeline{IsSource ? Pipeline::Whole : Pipeline::Last,
                         /*HasPlugin=*/!Request.IsAlone},
                Request.Compiler);
  uint64_t Budget = 0;
  for (const Draft &D : make_pointee_range(Drafts))
    Budget = std::max(Budget, trialBudget(D.Rolled, Request.Stage));
  if (!Request.Force && Judge->size() > Budget)
    return decline(*Drafts.back(),
                   overBudget("the code to measure for this gain", Budget));
  if (HasDoubts)
    Drafts.push_back(makeDraft(Gain::Clear));
  return adoptSmallest(Drafts);
}

static bool mayRoll(Function &F, const RollRequest &Request) {
  if (F.isPresplitCoroutine() || F.hasFnAttribute(Attribute::Naked) ||
      any_of(F, [](BasicBlock &Block) { return Block.hasAddressTaken(); }))
    return false;
  // Its callers may need it to fold to a constant. They are rolled later.
  if (F.hasFnAttribute(Attribute::AlwaysInline))
    return false;
  bool IsMeasured = !Request.Force || Request.Stage == RollStage::Source;
  if (IsMeasured && !hasBackEnd(F))
    return false;
  // A trial shows whether a multiplication has become a call.
  if (std::optional<Refusal> Why = whyIneligible(F);
      Why && !(IsMeasured && Why->Why == Reason::LibraryCall))
    return false;
  if (F.getInstructionCount() <= LargestRolled)
    return true;
  Request.Report.refused(nullptr,
                         overBudget("the size of the function", LargestRolled));
  return false;
}

bool rollStraightCode(Function &F, const RollRequest &Request) {
  bool Changed =
      !isOptedOut(F) && mayRoll(F, Request) && Roller(F, Request).run();
  if (Request.Stage == RollStage::Source)
    return Changed;
  if (Changed)
    Request.Analyses.invalidate(F, PreservedAnalyses::none());
  return finishRolledLoops(F, Request.Analyses.getResult<LoopAnalysis>(F)) ||
         Changed;
}

} // namespace nestfold
