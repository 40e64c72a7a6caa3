// Chooses the loops to unroll, and their order.

#include "unroll/Unroll.h"

#include "compat/Containers.h"
#include "form/LoopMarks.h"

#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Support/FormatVariadic.h"

using namespace llvm;

namespace nestfold {

/// A function may gain this many instructions, plus a multiple of its size.
constexpr uint64_t BaseGrowth = 65536;
constexpr uint64_t GrowthFactor = 64;

static std::string summaryOf(const UnrollPlan &Plan) {
  if (!Plan.IsFull)
    return formatv("unrolled by {0}{1}", Plan.Copies,
                   Plan.SafeIterations ? ", with a remainder loop" : "");
  // In a loop that tests first, the last copy does nothing but leave.
  const Loop &L = *Plan.Target;
  bool TestsFirst =
      L.isLoopExiting(L.getHeader()) && !L.isLoopExiting(L.getLoopLatch());
  unsigned Iterations = Plan.Copies - TestsFirst;
  return formatv("fully unrolled a loop of {0}{1} iteration{2}",
                 Plan.Exits.empty() || !L.getExitingBlock() ? "at most " : "",
                 Iterations, Iterations == 1 ? "" : "s");
}

namespace {

/// Works in rounds. Each takes the innermost loops not yet tried, so a loop is
/// priced after those inside it have grown.
class Unroller {
public:
  Unroller(Workspace &W, UnrollRequest Request)
      : W(W), Request(Request),
        Budget(BaseGrowth + GrowthFactor * W.Known.F.getInstructionCount()) {}

  void run();

private:
  bool collectUntried(Loop &L, SmallVectorImpl<Loop *> &Round);
  Result<UnrollPlan> decide(Loop &L) const;
  void unrollRound(ArrayRef<Loop *> Round);

  Workspace &W;
  UnrollRequest Request;
  uint64_t Budget;
  uint64_t Spent = 0;
  SmallPtrSet<const Loop *, 16> Tried;
  DenseMap<const Loop *, Refusal> Refusals;
};

} // namespace

/// Returns whether it found any.
bool Unroller::collectUntried(Loop &L, SmallVectorImpl<Loop *> &Round) {
  bool Found = false;
  for (Loop *Sub : L)
    Found |= collectUntried(*Sub, Round);
  if (Found || !Tried.insert(&L).second || isDone(L, "unroll"))
    return Found;
  Round.push_back(&L);
  return true;
}

Result<UnrollPlan> Unroller::decide(Loop &L) const {
  Result<UnrollPlan> Plan = planUnroll(L, Request, W.Known);
  if (!Plan || Plan->Growth == 0)
    return Plan;
  if (W.Known.F.hasOptSize() && !W.Force && !hasUnrollPragma(L))
    return refuse(Reason::WouldGrow);
  if (Spent + Plan->Growth > Budget)
    return overBudget("the number of instructions added to the function",
                      Budget);
  return Plan;
}

void Unroller::unrollRound(ArrayRef<Loop *> Round) {
  SmallVector<UnrollPlan, 4> Plans;
  for (Loop *L : Round) {
    Result<UnrollPlan> Plan = decide(*L);
    if (!Plan) {
      Refusals.insert_or_assign(L, Plan.refusal());
      continue;
    }
    Refusals.erase(L);
    if (!W.mayRewrite(*L))
      continue;
    W.Report.applied(*L, Plan->IsFull ? "FullyUnrolled" : "Unrolled",
                     summaryOf(*Plan));
    Spent += Plan->Growth;
    // A bound that depended on the counter is about to become a constant.
    if (Plan->IsFull)
      for (const Loop *Sub : L->getLoopsInPreorder())
        Tried.erase(Sub);
    Plans.push_back(std::move(*Plan));
  }
  if (!Plans.empty())
    applyUnroll(Plans, W);
}

void Unroller::run() {
  LoopInfo &LI = W.Known.LI;
  auto Written = setOf<SmallPtrSet<const Loop *, 16>>(LI.getLoopsInPreorder());
  SmallVector<Loop *> Round;
  do {
    Round.clear();
    for (Loop *L : reverse(LI))
      collectUntried(*L, Round);
    unrollRound(Round);
  } while (!Round.empty());

  // Only a loop's last verdict is reported, and not again for its copies.
  for (const Loop *L : LI.getLoopsInPreorder())
    if (auto Why = Refusals.find(L);
        Why != Refusals.end() && Written.contains(L))
      W.Report.refused(*L, Why->second);
}

void unrollLoops(Workspace &W, UnrollRequest Request) {
  Unroller(W, Request).run();
}

void unrollProvisional(Workspace &W) {
  SmallVector<UnrollPlan, 4> Plans;
  for (Loop *L : W.Known.LI.getLoopsInPreorder())
    if (L->isInnermost() && isProvisional(*L))
      if (Result<UnrollPlan> Plan = planUnroll(*L, UnrollRequest{0}, W.Known))
        Plans.push_back(std::move(*Plan));
  if (!Plans.empty())
    applyUnroll(Plans, W);
}

} // namespace nestfold
