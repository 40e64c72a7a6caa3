#include "unroll/UnrollPlan.h"

#include "analysis/Target.h"
#include "compat/IR.h"
#include "form/FormQueries.h"
#include "form/LoopMarks.h"

#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/ScalarEvolutionExpressions.h"
#include "llvm/Transforms/Utils/LoopUtils.h"
#include "llvm/Transforms/Utils/ScalarEvolutionExpander.h"

#include <numeric>

using namespace llvm;

namespace nestfold {

constexpr unsigned MaxCopies = 1024;
constexpr uint64_t MaxUnrolledSize = 16384;
/// With only a bound on the trip count, every copy keeps its test, and most
/// copies may never run.
constexpr unsigned MaxCopiesFromBound = 8;
constexpr unsigned MaxCountExpression = 64;

bool hasUnrollPragma(const Loop &L) {
  return hasUnrollTransformation(&L) == TM_ForcedByUser;
}

static std::optional<Refusal> whyRuledOut(const Loop &L) {
  bool Asked = hasUnrollPragma(L);
  if (Asked ? isOptedOut(*L.getHeader()->getParent())
            : isOptedOut(L) || (hasUnrollTransformation(&L) & TM_Disable))
    return refuse(Reason::DisabledInSource);
  if (!Asked && hasTransformPragma(L))
    return refuse(Reason::OtherPragma);
  if (!hasCanonicalForm(L))
    return refuse(Reason::NoCanonicalForm);
  return std::nullopt;
}

namespace {

/// An exit whose test every iteration reaches.
struct CountedExit {
  BasicBlock *Test;
  BasicBlock *Exit;
  /// The iterations that pass the test before one leaves. This is one less than
  /// a trip count, so unlike a trip count it always fits its type.
  const SCEV *Passes;

  const APInt *constantPasses() const {
    const auto *Constant = dyn_cast<SCEVConstant>(Passes);
    return Constant ? &Constant->getAPInt() : nullptr;
  }
};

} // namespace

static SmallVector<CountedExit, 2> countedExitsOf(const Loop &L,
                                                  const Facts &Known) {
  SmallVector<BasicBlock *> Tests;
  L.getExitingBlocks(Tests);
  SmallVector<CountedExit, 2> Counted;
  for (BasicBlock *Test : Tests) {
    auto Outside = to_vector(make_filter_range(
        successors(Test), [&](BasicBlock *To) { return !L.contains(To); }));
    if (Known.LI.getLoopFor(Test) != &L || !all_equal(Outside) ||
        !isa<BranchInst, SwitchInst>(Test->getTerminator()))
      continue;
    const SCEV *Passes = Known.SE.getExitCount(&L, Test);
    if (!isa<SCEVCouldNotCompute>(Passes))
      Counted.push_back({Test, Outside.front(), Passes});
  }
  return Counted;
}

/// Saturates far above any budget.
static uint64_t tripsFrom(const APInt &Passes) {
  return Passes.getLimitedValue(UINT32_MAX) + 1;
}

/// The iteration in which the first exit with a constant count is taken.
static std::optional<uint64_t> constantTrips(ArrayRef<CountedExit> Exits) {
  std::optional<uint64_t> Trips;
  for (const CountedExit &E : Exits)
    if (const APInt *Passes = E.constantPasses())
      Trips = std::min(Trips.value_or(UINT64_MAX), tripsFrom(*Passes));
  return Trips;
}

static std::optional<uint64_t> boundedTrips(const Loop &L,
                                            ScalarEvolution &SE) {
  const auto *Bound =
      dyn_cast<SCEVConstant>(SE.getConstantMaxBackedgeTakenCount(&L));
  if (!Bound || tripsFrom(Bound->getAPInt()) > MaxCopiesFromBound)
    return std::nullopt;
  return tripsFrom(Bound->getAPInt());
}

static UnrollPlan planFull(Loop &L, unsigned Trips,
                           ArrayRef<CountedExit> Exits) {
  UnrollPlan Plan{&L, Trips, /*IsFull=*/true};
  for (const CountedExit &E : Exits)
    if (const APInt *Passes = E.constantPasses())
      Plan.Exits.push_back({E.Test, E.Exit, Trips,
                            unsigned(Passes->getLimitedValue(Trips)),
                            /*IsCertain=*/true});
  return Plan;
}

/// A division by a run-time step costs more than the tests that it saves, and
/// may trap where the loop would have stopped before its first step.
static bool canComputeAhead(const SCEV *Count, const Loop &L,
                            ScalarEvolution &SE) {
  auto DividesByVariable = [](const SCEV *Part) {
    const auto *Quotient = dyn_cast<SCEVUDivExpr>(Part);
    return Quotient && !isa<SCEVConstant>(Quotient->getRHS());
  };
  return Count->getExpressionSize() <= MaxCountExpression &&
         Count->getType()->getIntegerBitWidth() <= 64 &&
         expandsInline(*L.getHeader()->getParent(), *Count) &&
         !SCEVExprContains(Count, DividesByVariable) &&
         expanderFor(SE, "").isSafeToExpandAt(
             Count, L.getLoopPreheader()->getTerminator());
}

static UnrollPlan planPartial(Loop &L, unsigned Copies,
                              ArrayRef<CountedExit> Exits,
                              ScalarEvolution &SE) {
  UnrollPlan Plan{&L, Copies, /*IsFull=*/false};
  bool MayAddRemainder =
      !getBooleanLoopAttribute(&L, "llvm.loop.unroll.runtime.disable");
  for (const CountedExit &E : Exits) {
    if (const APInt *Passes = E.constantPasses()) {
      Plan.Exits.push_back(
          {E.Test, E.Exit, Copies, unsigned(Passes->urem(Copies))});
      continue;
    }
    // Only a power of two still divides a count that has wrapped. LLVM's own
    // trip multiple looks at the exit of every loop before this one.
    const SCEV *Trips = SE.getAddExpr(E.Passes, SE.getOne(E.Passes->getType()));
    unsigned Period =
        std::gcd(Copies, 1U << std::min(SE.getMinTrailingZeros(Trips), 31U));
    if (Period != Copies && MayAddRemainder && !Plan.SafeIterations &&
        canComputeAhead(E.Passes, L, SE)) {
      Plan.SafeIterations = E.Passes;
      Plan.Exits.push_back({E.Test, E.Exit, /*Period=*/1, /*Phase=*/1});
    } else {
      Plan.Exits.push_back({E.Test, E.Exit, Period, Period - 1});
    }
  }
  return Plan;
}

/// The copies that the pragmas or else \p Request ask for; 0 means all.
static unsigned copiesWanted(const Loop &L, UnrollRequest Request,
                             std::optional<uint64_t> Trips) {
  if (int Count = getIntLoopAttribute(&L, "llvm.loop.unroll.count"); Count > 0)
    return Count;
  if (getBooleanLoopAttribute(&L, "llvm.loop.unroll.full") ||
      (getBooleanLoopAttribute(&L, "llvm.loop.unroll.enable") && Trips &&
       *Trips <= MaxCopies))
    return 0;
  return Request.Count;
}

static Result<UnrollPlan> chooseCopies(Loop &L, UnrollRequest Request,
                                       const Facts &Known) {
  SmallVector<CountedExit, 2> Exits = countedExitsOf(L, Known);
  std::optional<uint64_t> Trips = constantTrips(Exits);
  unsigned Copies = copiesWanted(L, Request, Trips);
  if (Copies > MaxCopies)
    return overBudget("the number of copies", MaxCopies);
  if (Copies != 0 && (!Trips || *Trips > Copies)) {
    if (Copies == 1)
      return refuse(Reason::NoGain, "one copy is the loop as it stands");
    return planPartial(L, Copies, Exits, Known.SE);
  }
  if (std::optional<uint64_t> Bound = boundedTrips(L, Known.SE))
    Trips = std::min(*Bound, Trips.value_or(*Bound));
  if (!Trips)
    return refuse(Reason::CountNotConstant);
  if (*Trips > MaxCopies)
    return overBudget("the number of copies", MaxCopies);
  return planFull(L, *Trips, Exits);
}

Result<UnrollPlan> planUnroll(Loop &L, UnrollRequest Request,
                              const Facts &Known) {
  if (std::optional<Refusal> Why = whyRuledOut(L))
    return *Why;
  Result<UnrollPlan> Plan = chooseCopies(L, Request, Known);
  if (!Plan)
    return Plan;

  uint64_t Size = 0;
  for (const BasicBlock *Block : L.blocks())
    Size += Block->size();
  Plan->Growth = Size * (Plan->Copies - (Plan->SafeIterations ? 0 : 1));
  if (Plan->Growth != 0 && Size + Plan->Growth > MaxUnrolledSize)
    return overBudget("the number of instructions in the unrolled loop",
                      MaxUnrolledSize);
  if (std::optional<Refusal> Why = whyNotCopyable(L))
    return *Why;
  return Plan;
}

} // namespace nestfold
