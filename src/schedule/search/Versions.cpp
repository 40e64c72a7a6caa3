#include "schedule/search/Versions.h"

#include "schedule/cost/Crossing.h"
#include "schedule/ir/Printer.h"
#include "schedule/lower/Lower.h"
#include "schedule/search/Threads.h"
#include "schedule/steps/Steps.h"
#include "target/Platform.h"

#include "llvm/Support/TimeProfiler.h"

#include <cmath>

using namespace llvm;

namespace nestfold::schedule {

/// By how much a version must be expected to win for it to be written at all,
/// and then for an input to be sent to it. Estimates are rough, and leaving a
/// nest alone cannot lose.
static constexpr double GainToEmit = 1.35, GainToRun = 1.2;

std::string Version::host() const {
  std::string Needs = nameOf(DispatchLevel(Target->DispatchLevel)).str();
  return !IsOnThreads    ? Needs
         : Needs.empty() ? "threads"
                         : Needs + " and threads";
}

bool Version::hasTile() const {
  bool Found = false;
  walk(Chosen.Steps.root(), [&](const Node &N, PathRef) {
    Found |= isa<For>(N) && cast<For>(N).isInStep();
  });
  return Found;
}

static bool isSingleLoop(const Kernel &K) {
  return all_of(statementsOf(K.Original), [](const Statement &S) {
    return loopsOf(S.Around).size() < 2;
  });
}

/// Large enough to overflow the second cache, or the last if there are sweeps
/// in time; a single loop has only arithmetic to gain, and so stays in the
/// cache. Then the same with rows that share their sets, and then small.
static SmallVector<Scenario, 0>
scenariosFor(const Kernel &K, const Estimate &Original, const Machine &Target,
             const SizeSpace &Space, const Circumstances &Given) {
  constexpr int64_t Small = 9, Largest = 1 << 19;
  SmallVector<Scenario, 0> All;
  bool IsSingle = isSingleLoop(K);
  bool IsStencil = Space.hasTime() &&
                   all_of(statementsOf(K.Original), [](const Statement &S) {
                     auto Loops = loopsOf(S.Around);
                     return S.target().isScalar() || Loops.size() < 3 ||
                            S.target().mentions(*Loops.end()[-2]->Variable);
                   });
  auto Overflows = [&](int64_t Trips) {
    return Original.evaluate(Space.at(Space.uniform(Trips))).Footprint >=
           double(IsSingle    ? Target.Caches[0].Bytes
                  : IsStencil ? 3 * Target.Caches[2].Bytes
                              : 5 * Target.Caches[1].Bytes);
  };
  // Fewer trips would leave only the edges of tiles, even if a deep nest then
  // has more data than any program gives it.
  constexpr int64_t Fewest = 49, Modest = 17;
  int64_t Trips = Fewest;
  while (Trips < Largest && !Overflows(Trips))
    Trips = Trips * 3 / 2 | 1;
  bool IsExcessive = Trips == Fewest && Overflows(2 * Modest);
  auto Add = [&](const SizeSpace::Point &Counts, bool Aliased) {
    All.push_back({Counts, Space.at(Counts),
                   Space.at(IsExcessive ? Space.uniform(Modest) : Counts)});
    All.back().In.Aliased = Aliased;
  };

  SizeSpace::Point Large = Space.uniform(Trips);
  bool IsProfiled = false;
  for (auto [Axis, Count] : zip(Space.axes(), Large))
    if (double Counted = Given.Trips.lookup(Axis.Loop->Name); Counted > 0) {
      Count = int64_t(Counted);
      IsProfiled = true;
    }
  Add(Large, false);
  if (!Space.axes().empty() || !Space.strides().empty())
    Add(Large, true);
  if (!IsProfiled && Space.uniform(Small) != Large)
    Add(Space.uniform(Small), false);
  return All;
}

/// A nest that goes over its data again and again is where a program spends its
/// time. One that goes over it once, in \p Cycles, is given less planning, and
/// less code.
static Limits limitsFor(bool Repeats, double Cycles, Limits Allowed) {
  constexpr double LittleWork = 80000, WorkPerCycle = 8, LittleCode = 2900;
  Allowed.BytesForTwice = Repeats ? 40000 : 9000;
  if (!Repeats && !Allowed.Force) {
    Allowed.Work = std::min(
        Allowed.Work, size_t(std::min(LittleWork, WorkPerCycle * Cycles)));
    Allowed.Code = std::min(Allowed.Code, LittleCode);
  }
  return Allowed;
}

/// The gain that repays \p Bytes of code.
static double gainToEmit(double Bytes, const Limits &Allowed) {
  double Free = Allowed.BytesForTwice / 6;
  return GainToEmit + 3 * std::max(Bytes - Free, 0.0) / Allowed.BytesForTwice;
}

/// The strides, known only at run time, at which \p Root goes from row to row.
static SmallVector<Polynomial, 0> rowStridesOf(const Kernel &K) {
  SmallVector<Polynomial, 0> Strides;
  for (const Array *Of : K.Arguments)
    for (const Polynomial &Stride : drop_begin(Of->Strides, Of->TableRank))
      if (!Stride.asConstant() && !is_contained(Strides, Stride))
        Strides.push_back(Stride);
  return Strides;
}

/// Spares LLVM's vectoriser its own checks.
static void markIndependentLoops(Candidate &C) {
  Plan &P = C.Steps;
  auto IsMinor = [&](Variable Loop) {
    constexpr double Share = 1.0 / 16;
    const Estimate::Outcome &Large = C.Outcomes.front();
    return any_of(Large.Loops, [&](const auto &Each) {
      return Each.first->Variable == Loop && Each.second < Share * Large.Cycles;
    });
  };
  SmallVector<Variable> Innermost;
  walk(P.root(), [&](const Node &N, PathRef Around) {
    const auto *L = dyn_cast<For>(&N);
    if (L && L->Order == LoopKind::Serial && !hasLoop(L->Body) &&
        !L->isBinding() && none_of(loopsOf(Around), [](const For *Outer) {
          return Outer->isInStep();
        }))
      Innermost.push_back(L->Variable);
  });
  for (Variable Loop : Innermost) {
    Plan Tried = P;
    setKind(Tried, Loop,
            IsMinor(Loop) ? LoopKind::Minor : LoopKind::Independent);
    if (Tried)
      P = std::move(Tried);
  }
}

/// A parameter that is no size, and a value that a condition compares it with.
using Mode = std::pair<const Symbol *, int64_t>;

static SmallVector<Mode> modesOf(const Kernel &K, const SizeSpace &Space) {
  constexpr size_t MaxModes = 8;
  SmallVector<Mode> All;
  for (const Statement &S : statementsOf(K.Original))
    for (Constraints Known = domainOf(S.Around); const Polynomial &P : Known) {
      Mode Case((P - P.constantTerm()).asSymbol(), -P.constantTerm());
      if (is_contained(K.Parameters, Case.first) && is_contained(Known, -P) &&
          All.size() < MaxModes && !is_contained(All, Case) &&
          none_of(Space.axes(),
                  [&](auto &Axis) { return Axis.Trips.mentions(*Case.first); }))
        All.push_back(Case);
    }
  return All;
}

namespace {

/// Chooses among the best plans, from the last version to the first, so that
/// each is weighed against what would run if it did not.
class Chooser {
public:
  Chooser(Kernel &K, const Machine &Target, const SizeSpace &Space,
          const Circumstances &Given, const Limits &Allowed,
          const Candidate &Original)
      : K(K), Target(Target), Space(Space), Given(Given), Allowed(Allowed),
        Original(Original), Modes(modesOf(K, Space)) {}

  /// The least that \p C gains over \p Rival, whatever the conditions on data
  /// do, and in any mode.
  double gainOf(const Candidate &C, Sizes In,
                function_ref<double(const Sizes &)> Rival) const;
  double cyclesOf(const Candidate &C, const Sizes &In) const;
  Polynomial overheadOf(const Candidate &C) const;
  void add(const Candidate &C, const Scenario &For);

  void addTiny(const Candidate &Smallest);
  void addThreads(const Scenario &Large);
  SmallVector<unsigned> findWorthy(const Findings &Found,
                                   ArrayRef<Scenario> Scenarios) const;

  SmallVector<Version, 0> Versions;

private:
  double cyclesSoFar(const Sizes &In) const;

  Kernel &K;
  const Machine &Target;
  const SizeSpace &Space;
  const Circumstances &Given;
  const Limits &Allowed;
  const Candidate &Original;
  SmallVector<Territory, 0> Territories;
  SmallVector<Mode> Modes;
};

} // namespace

Polynomial Chooser::overheadOf(const Candidate &C) const {
  // The guard and the version are a call each, and the pool an atomic exchange.
  bool UsesPool = rangeOf(C.BufferBytes).High > Allowed.StackBytes;
  return Given.GuardCycles + int64_t(Target.Call * (UsesPool ? 3.5 : 1.5));
}

double Chooser::cyclesOf(const Candidate &C, const Sizes &In) const {
  return C.Cost->cycles(In) + (&C == &Original ? 0 : In(overheadOf(C)));
}

double Chooser::cyclesSoFar(const Sizes &In) const {
  for (auto [Each, Where] : zip(Versions, Territories))
    if (Where.contains(Space, In))
      return cyclesOf(Each.Chosen, In);
  return cyclesOf(Original, In);
}

double Chooser::gainOf(const Candidate &C, Sizes In,
                       function_ref<double(const Sizes &)> Rival) const {
  auto InEachMode = [&] {
    double Least = Rival(In) / cyclesOf(C, In);
    for (auto [Parameter, Value] : Modes) {
      Sizes Other = In;
      Other.set(*Parameter, double(Value));
      Least = std::min(Least, Rival(Other) / cyclesOf(C, Other));
    }
    return Least;
  };
  if (!Original.Cost->dependsOnData() && !C.Cost->dependsOnData())
    return InEachMode();
  double Least = std::numeric_limits<double>::infinity();
  for (double Odds : {Regions::Odds.front(), Regions::Odds.back()}) {
    In.Taken = Odds;
    Least = std::min(Least, InEachMode());
  }
  return Least;
}

void Chooser::add(const Candidate &C, const Scenario &For) {
  TimeTraceScope Timer("nestfold crossings");
  auto Unchanged = [&](const Sizes &In) { return cyclesOf(Original, In); };
  bool HasPieces = any_of(C.Steps.steps(), [](StringRef Step) {
    return Step.starts_with("splitRange");
  });
  auto Wins = [&](const Sizes &In) {
    // A version that is all borders there runs the program's own loops.
    if (double Own = C.Cost->cycles(In), Stock = Unchanged(In);
        Versions.empty() && HasPieces &&
        std::abs(Own - Stock) + In(overheadOf(C)) < 0.02 * Stock)
      return true;
    // Between two versions a close call does no harm.
    constexpr double Close = 0.97;
    return gainOf(C, In, [&](const Sizes &Case) {
             // The estimate for aliased rows is a worst case already.
             double Stock = Unchanged(Case) / (Case.Aliased ? 1 : GainToRun);
             return Versions.empty()
                        ? Stock
                        : std::min(Stock, cyclesSoFar(Case) / Close);
           }) >= 1;
  };
  Territory Where = findTerritory(Space, For.Trips, Wins);
  Version New{C, constraintsOf(K, Space, Where, rowStridesOf(K)),
              gainOf(C, For.In, Unchanged), overheadOf(C), &Target};
  New.IsAsWritten = C.Steps.steps().empty();
  Versions.insert(Versions.begin(), std::move(New));
  Territories.insert(Territories.begin(), std::move(Where));
}

/// For sizes that fit in one tile, getting the loops over tiles ready takes as
/// long as the work. A copy that is simplified for them has no such loops.
void Chooser::addTiny(const Candidate &Smallest) {
  constexpr int64_t Most = 4, MaxBytes = 1500;
  // Here a wrong estimate costs only a few cycles.
  constexpr double LeastGain = 1.1;
  size_t Axes = Space.axes().size();
  Territory Where{.Least = SmallVector<int64_t, 4>(Axes, Most),
                  .Most = SmallVector<int64_t, 4>(Axes, Most)};
  Constraints Known;
  for (const auto &Axis : Space.axes())
    addConstraints({Axis.Trips - 1, Most - Axis.Trips}, Known);
  std::optional<Block> Lowered = lower(K, Target, Smallest.Steps.root(), Known);
  if (!Axes || !Lowered)
    return;
  Candidate Tiny = Smallest;
  Tiny.Cost = std::make_shared<Estimate>(K, Target, *Lowered);
  auto GainAt = [&](const SizeSpace::Point &Trips) {
    return gainOf(Tiny, Space.at(Trips),
                  [&](auto &In) { return cyclesOf(Original, In); });
  };
  double Gain = GainAt(Where.Most);
  if (Gain < GainToEmit || Tiny.Cost->codeBytes() > MaxBytes)
    return;
  for (bool Shrank = true; std::exchange(Shrank, false);)
    for (int64_t &Least : Where.Least) {
      --Least;
      bool Wins = Least > 0 && GainAt(Where.Least) >= LeastGain;
      Least += !Wins;
      Shrank |= Wins;
    }
  Versions.insert(Versions.begin(),
                  {Tiny, constraintsOf(K, Space, Where, {}), Gain,
                   overheadOf(Tiny), &Target, /*IsTiny=*/true});
}

/// The program's own tree, as it is lowered for \p Target.
static Candidate asWritten(Plan Steps, const Machine &Target,
                           ArrayRef<Scenario> Scenarios) {
  Kernel &K = Steps.kernel();
  Candidate Same{std::move(Steps)};
  Same.Cost = std::make_shared<Estimate>(K, Target,
                                         *lower(K, Target, Same.Steps.root()));
  for (const Scenario &Each : Scenarios)
    Same.Outcomes.push_back(Same.Cost->evaluate(Each.In));
  return Same;
}

/// Puts a copy of the version for large inputs first, which uses threads.
void Chooser::addThreads(const Scenario &Large) {
  auto *Serial = find_if(Versions, [](auto &V) { return !V.IsTiny; });
  Version New =
      Serial != Versions.end()
          ? *Serial
          : Version{.Chosen = asWritten(Original.Steps, Target, Large),
                    .Profitable = {},
                    .Gain = 1,
                    .Overhead = overheadOf(Original),
                    .Target = &Target,
                    .IsAsWritten = true};
  // Strips of steps follow each other across the grid, so there must be
  // several.
  constexpr int64_t MoreSteps = 16;
  SizeSpace::Point Trips = Large.Trips;
  for (auto [Axis, Count] : zip(Space.axes(), Trips))
    Count *= Axis.IsTime ? MoreSteps : 1;
  // A single loop is planned for the first cache, which is too little to share.
  constexpr int64_t Longer = 256;
  if (isSingleLoop(K) && Given.Trips.empty())
    Trips = Space.uniform(Longer * (Trips.empty() ? 1 : *max_element(Trips)));
  Sizes In = Space.at(Trips);
  std::optional<Candidate> Shared =
      runOnThreads(New.Chosen, Target, In, Allowed.Force);
  if (!Shared || !lower(K, Target, Shared->Steps.root()))
    return;
  New.Cycles = Allowed.Force ? INT64_MAX : schedule::cyclesOf(New.Chosen, In);
  if (!Allowed.Force)
    addConstraint(New.Cycles - int64_t(leastToShare(Target)), New.Profitable);
  New.Chosen = std::move(*Shared);
  New.IsOnThreads = New.IsForLarge = true;
  Versions.insert(Serial, std::move(New));
}

/// The scenarios whose best plan is worth its code. Each must beat all those
/// before it, and the versions for narrower vectors.
SmallVector<unsigned> Chooser::findWorthy(const Findings &Found,
                                          ArrayRef<Scenario> Scenarios) const {
  constexpr double GainToWiden = 1.12;
  SmallVector<unsigned> Worthy;
  double Code = 0;
  for (auto [Number, Best] : enumerate(Found.Best)) {
    auto Rival = [&](const Sizes &In) {
      double Least = cyclesOf(Original, In);
      for (unsigned Earlier : Worthy)
        Least = std::min(Least, cyclesOf(*Found.Best[Earlier], In));
      return Least;
    };
    // Only a nest that gains on large inputs is worth code for others.
    if (!Best || Code + Best->Cost->codeBytes() > Allowed.Code ||
        (Number && Worthy.empty()))
      continue;
    // Where sizes are fixed, one run must repay fetching the code, a cycle for
    // each byte.
    const Sizes &In = Scenarios[Number].In;
    double Bytes = Best->Cost->codeBytes(), Cycles = cyclesOf(*Best, In);
    if (!Allowed.Force &&
        (gainOf(*Best, In, Rival) < gainToEmit(Bytes, Allowed) ||
         (!Number && Rival(In) - Cycles < Bytes) ||
         (!Number && any_of(Given.Narrower, [&](const Version &Other) {
           return !Other.IsTiny &&
                  cyclesOf(Other.Chosen, In) < GainToWiden * Cycles;
         }))))
      continue;
    Worthy.push_back(Number);
    Code += Bytes;
  }
  return Worthy;
}

static Findings searchFor(Kernel &K, Dependences &Order, const Machine &Target,
                          const Candidate &Stock, ArrayRef<Scenario> Scenarios,
                          const Limits &Allowed, raw_ostream *Dump) {
  if (Dump) {
    print(*Dump, K.Original);
    for (const Scenario &Each : Scenarios) {
      interleaveComma(Each.Trips,
                      *Dump << "scenario for " << Target.Name << ": ");
      *Dump << (Each.In.Aliased ? " with aliased rows\n" : "\n");
    }
  }
  if (!Target.DispatchLevel)
    return search(Stock, Target, Scenarios, Allowed, Dump);
  Candidate Wide = asWritten(Plan(K, Order), Target, Scenarios);
  Findings Found = search(Wide, Target, Scenarios, Allowed, Dump);
  constexpr double Close = 1.1;
  if (std::optional<Candidate> &Best = Found.Best.front();
      !Best || (!Allowed.Force && Close * Best->Outcomes.front().Cycles >
                                      Wide.Outcomes.front().Cycles))
    Best = std::move(Wide);
  return Found;
}

Result<SmallVector<Version, 0>> planVersions(Kernel &K, Dependences &Order,
                                             const Machine &Target,
                                             const Circumstances &Given,
                                             const Limits &Most,
                                             raw_ostream *Dump) {
  SizeSpace Space(K);
  Candidate Stock{
      .Steps = Plan(K, Order),
      .Cost = std::make_shared<const Estimate>(K, Given.Stock, K.Original)};
  SmallVector<Scenario, 0> Scenarios =
      scenariosFor(K, *Stock.Cost, Target, Space, Given);
  Estimate::Outcome Large = Stock.Cost->evaluate(Scenarios.front().In);
  // A version is at least this many bytes, and fetching each takes a cycle.
  constexpr double LeastCycles = 2000, HeavyIteration = 60;
  if (Large.Cycles < LeastCycles && !Most.Force)
    return refuse(Reason::NoGain, "it is too short to repay more code");
  bool Repeats =
      !Given.Trips.empty() || Space.hasTime() ||
      Large.Iterations > 3 * Large.Footprint ||
      (isSingleLoop(K) && Large.Cycles > HeavyIteration * Large.Iterations);
  bool IsWider = Target.DispatchLevel;
  Refusal NoGain = refuse(Reason::NoGain, "its loops are in a good order");
  if (IsWider && !Repeats && !Given.IsFlat && Given.Narrower.empty())
    return NoGain;
  // One pass gains little if it is short, or already streams through vectors.
  constexpr double VectorIteration = 0.5;
  if (!Repeats && !IsWider && !Most.Force && !Most.Threads &&
      (Large.Cycles < 2 * LeastCycles ||
       (Large.Iterations <= Large.Footprint &&
        Large.Cycles < VectorIteration * Large.Iterations)))
    return NoGain;
  Limits Allowed = limitsFor(Repeats, Large.Cycles, Most);
  // Few versions are much smaller than the nest. One that gains in a single
  // pass is larger, since it does more in each iteration.
  if (!Allowed.Force &&
      Stock.Cost->codeBytes() > (Repeats ? 2 : 0.55) * Allowed.Code)
    return overBudget("the growth of the function's code",
                      uint64_t(std::max(Allowed.Code, 0.0)));
  if (Allowed.Force)
    Scenarios.truncate(1);
  else if ((!Repeats || IsWider) && !Scenarios.back().In.Aliased)
    Scenarios.truncate(std::max<size_t>(Scenarios.size() - 1, 1));

  Findings Found = searchFor(K, Order, Target, Stock, Scenarios, Allowed, Dump);
  Chooser Choice(K, Target, Space, Given, Allowed, Stock);
  for (SmallVector<unsigned> Worthy = Choice.findWorthy(Found, Scenarios);
       unsigned Number : reverse(Worthy))
    if (Allowed.Force)
      Choice.Versions.push_back(
          {.Chosen = *Found.Best[Number],
           .Profitable = {},
           .Gain = 1,
           .Overhead = 0,
           .Target = &Target,
           .IsAsWritten = Found.Best[Number]->Steps.steps().empty()});
    else
      Choice.add(*Found.Best[Number], Scenarios[Number]);
  if (const std::optional<Candidate> &Small = Found.Best.back();
      Small && !Choice.Versions.empty() && !Allowed.Force &&
      Given.Trips.empty() && Repeats && !IsWider && Small->BufferBytes.isZero())
    Choice.addTiny(*Small);
  if (auto *First = find_if(Choice.Versions, [](auto &V) { return !V.IsTiny; });
      First != Choice.Versions.end())
    First->IsForLarge = true;
  if (Allowed.Threads && !(IsWider && Choice.Versions.empty()))
    Choice.addThreads(Scenarios.front());
  if (Choice.Versions.empty())
    return Found.Obstacle.value_or(NoGain);
  for (Version &Each : Choice.Versions)
    markIndependentLoops(Each.Chosen);
  return std::move(Choice.Versions);
}

} // namespace nestfold::schedule
