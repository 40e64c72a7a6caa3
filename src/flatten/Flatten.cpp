#include "flatten/Flatten.h"

#include "flatten/FlattenCost.h"
#include "form/LoopMarks.h"

#include "llvm/Analysis/LoopInfo.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/Support/FormatVariadic.h"

using namespace llvm;

namespace nestfold {
namespace {

/// A nest that will be flattened.
struct Decision {
  /// Owns the symbols of the plans.
  std::unique_ptr<Counters> Values;
  Band Loops;
  FlattenPlan Plan;
  GuardPlan Guard;
};

} // namespace

/// A promise that the iterations of a row are independent does not cover the
/// flat loop, and a request would lose the loop that it names.
static bool staysAsWritten(const Band::Level &At) {
  return isOptedOut(*At.L) || hasTransformPragma(*At.L) ||
         findOptionMDForLoop(At.L, "llvm.loop.parallel_accesses");
}

static Result<GuardPlan> guardOf(const Band &Loops, const FlattenPlan &Plan,
                                 const Accesses &Memory, bool Force) {
  Result<GuardPlan> Guard = planFlattenGuard(Loops, Plan, Memory);
  std::optional<Refusal> Why;
  if (Guard && Guard->checksAnything())
    Why = whyNotCopyable(Loops.outermost());
  if (Guard && !Why && !Force)
    Why = whyNotWorthFlattening(Loops, Plan, *Guard, Memory);
  if (Why)
    return *Why;
  return Guard;
}

static Result<Decision> decideAs(Loop &Outer, bool CallsOnly,
                                 const Workspace &W) {
  if (!hasCanonicalForm(Outer))
    return refuse(Reason::NoCanonicalForm);
  Scope Blocks(Outer, W.Known.LI);
  Result<Band> Loops = Band::from(Outer, Blocks, W.Known, CallsOnly);
  if (!Loops)
    return Loops.refusal();
  if (any_of(Loops->levels(), staysAsWritten))
    return refuse(Reason::DisabledInSource);

  auto Values = std::make_unique<Counters>(std::move(Blocks), W.Known);
  bool ForSize = W.Known.F.hasOptSize();
  Result<FlattenPlan> Plan = planFlatten(
      *Loops, *Values, ForSize ? Addresses::Keep : Addresses::Straighten);
  if (!Plan)
    return Plan.refusal();
  Accesses Memory(*Values);
  Result<GuardPlan> Guard = guardOf(*Loops, *Plan, Memory, W.Force);
  if (!Guard && !CallsOnly && !ForSize) {
    Plan = planFlatten(*Loops, *Values, Addresses::Keep);
    if (!Plan)
      return Plan.refusal();
    Guard = guardOf(*Loops, *Plan, Memory, W.Force);
  }
  if (!Guard)
    return Guard.refusal();
  return Decision{std::move(Values), std::move(*Loops), std::move(*Plan),
                  std::move(*Guard)};
}

static Result<Decision> decide(Loop &Outer, const Workspace &W) {
  if (std::optional<Refusal> Why = Band::whyNotAChain(Outer))
    return *Why;
  if (Band::onlyCallsRows(*Outer.getLoopsInPreorder().back()))
    if (Result<Decision> Calls = decideAs(Outer, /*CallsOnly=*/true, W);
        Calls || Outer.isInnermost())
      return Calls;
  return decideAs(Outer, /*CallsOnly=*/false, W);
}

static std::string describeRewrite(const Band &Loops) {
  if (Loops.isCallsOnly())
    return "merged all rows into one " +
           std::string(isa<MemSetInst>(Loops.rowCalls().front()) ? "fill"
                                                                 : "copy");
  return formatv("flattened {0} loops into one", Loops.levels().size());
}

/// Takes the largest band in each of \p Nests.
static std::vector<Decision> decideAll(SmallVector<Loop *> Nests, Workspace &W,
                                       bool InFallbacks) {
  std::vector<Decision> Decisions;
  while (!Nests.empty()) {
    Loop &Outer = *Nests.pop_back_val();
    if ((Outer.isInnermost() && !Band::onlyCallsRows(Outer)) ||
        (!InFallbacks && isDone(Outer, FlattenPass)))
      continue;
    Result<Decision> Found = decide(Outer, W);
    if (!Found) {
      if (!InFallbacks)
        W.Report.refused(Outer, Found.refusal());
      append_range(Nests, reverse(Outer));
    } else if (W.mayRewrite(Outer)) {
      W.Report.applied(
          Outer, "Flattened",
          describeRewrite(Found->Loops) +
              (InFallbacks ? ", for when the outer loop leaves gaps" : ""),
          Found->Guard.Description);
      Decisions.push_back(std::move(*Found));
    }
  }
  return Decisions;
}

/// Returns the inner nests of fallbacks that may be contiguous when the whole
/// is not, such as the rows of an image with a pitch.
static SmallVector<Loop *> applyAll(ArrayRef<Decision> Decisions,
                                    Workspace &W) {
  // A plan may name a value that leaves an earlier nest, and rewriting that
  // nest replaces the value. So later nests go first.
  SmallVector<std::pair<unsigned, const Decision *>> Order;
  for (const Decision &D : Decisions)
    Order.push_back(
        {W.Known.DT.getNode(D.Loops.outermost().getHeader())->getLevel(), &D});
  sort(Order, std::greater());

  SmallVector<Loop *> Remaining;
  W.Form.inBatch([&] {
    for (const Decision *D : make_second_range(Order)) {
      Loop *Fallback = applyFlatten(D->Loops, D->Plan, D->Guard, W);
      if (Fallback && any_of(D->Plan.Recomputed, [](const FlatValue &Flat) {
            return Flat.GuessesOuterStride;
          }))
        Remaining.push_back(*Fallback->begin());
    }
  });
  W.Form.finishRewrite(FlattenPass);
  return Remaining;
}

void flattenNests(Workspace &W) {
  SmallVector<Loop *> Nests(W.Known.LI.begin(), W.Known.LI.end());
  for (bool InFallbacks = false;; InFallbacks = true) {
    std::vector<Decision> Decisions =
        decideAll(std::move(Nests), W, InFallbacks);
    if (Decisions.empty())
      return;
    Nests = applyAll(Decisions, W);
  }
}

} // namespace nestfold
