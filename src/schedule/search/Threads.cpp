// A loop whose iterations are independent is shared as it stands. Two loops
// that both carry dependences become a wavefront of blocks:
//
//   for t: for i    =>    for w: for t on threads: for i in block w - 2*t

#include "schedule/search/Threads.h"

#include "schedule/steps/Steps.h"

#include <cmath>

using namespace llvm;

namespace nestfold::schedule {

namespace {

/// Loops to share, and the cycles that the region which holds them then takes.
struct Sharing {
  struct Part {
    Variable Loop;
    /// For a wavefront: the iterations of the next loop in a block, and by how
    /// many blocks each iteration of this one trails the one before. With no
    /// lag, it is the blocks that are shared.
    int64_t Block = 0, Lag = 0;
  };
  SmallVector<Part, 2> Parts;
  double Cycles = 0;
};

class ThreadPlanner {
public:
  ThreadPlanner(const Candidate &Serial, const Machine &Target,
                const Sizes &Large, bool Force);

  Sharing bestFor(unsigned Region) const;
  void apply(Plan &P, const Sharing::Part &Chosen) const;
  double serialCycles(unsigned Region) const {
    return Iterations[Region] * CyclesPerIteration;
  }

private:
  /// The team that loops are chosen for. Most machines have as many cores.
  static constexpr double Team = 8;
  static constexpr int64_t MaxLag = 3;

  double sharedCycles(unsigned Region, double Forks, double Trips) const;
  bool isLegal(const Sharing::Part &Tried) const;

  const Plan &From;
  const Machine &Target;
  bool Force;
  Regions Parts;
  SmallVector<Regions::Count> Counts;
  /// Of all the innermost loops in each region.
  SmallVector<double> Iterations;
  double CyclesPerIteration;
};

} // namespace

ThreadPlanner::ThreadPlanner(const Candidate &Serial, const Machine &Target,
                             const Sizes &Large, bool Force)
    : From(Serial.Steps), Target(Target), Force(Force), Parts(From.root()),
      Counts(Parts.count(Large)), Iterations(Counts.size()) {
  for (unsigned Region : reverse(seq<unsigned>(1, Counts.size()))) {
    if (Parts[Region].loop() && !hasLoop(Parts[Region].Body))
      Iterations[Region] = Counts[Region].Runs;
    Iterations[Parts[Region].Parent] += Iterations[Region];
  }
  CyclesPerIteration =
      Serial.Cost->cycles(Large) / std::max(Iterations[0], 1.0);
}

/// The path to the loop of \p Nodes that runs most, by \p Counts of a tree with
/// the same innermost loops.
static Path pathToBusiest(BlockRef Nodes, const Regions &Parts,
                          ArrayRef<Regions::Count> Counts) {
  Path Busiest;
  double Most = -1;
  for (auto [R, Count] : zip(Parts.all(), Counts))
    if (R.loop() && !hasLoop(R.Body) && Count.Runs > Most)
      if (Path To = pathTo(Nodes, *R.loop()->Variable); !To.empty()) {
        Busiest = std::move(To);
        Most = Count.Runs;
      }
  return Busiest;
}

/// About how many iterations the loops \p Band run together.
static Polynomial volumeOf(Kernel &K, PathRef Band) {
  Polynomial Volume = 1;
  for (auto [Depth, N] : enumerate(Band)) {
    const auto *L = dyn_cast<For>(N);
    std::optional<Polynomial> Most;
    for (const Polynomial &Arm : armsOf(L ? L->trips() : 1, Symbol::Min))
      if (Polynomial Bound = extreme(K, Arm, Band.take_front(Depth), true);
          Bound.isValid() &&
          (!Most || rangeOf(Bound).High < rangeOf(*Most).High))
        Most = Bound;
    // A product of sums would have too many terms.
    if (Most && !Most->asConstant())
      Most = *Most - Most->constantTerm();
    if (Most && (Volume * *Most).isValid())
      Volume = Volume * *Most;
  }
  return Volume;
}

Polynomial cyclesOf(const Candidate &Serial, const Sizes &Large) {
  constexpr int64_t Unit = 64;
  Kernel &K = Serial.Steps.kernel();
  Regions Parts(K.Original);
  Polynomial Volume =
      volumeOf(K, pathToBusiest(K.Original, Parts, Parts.count(Large)));
  double Each =
      Unit * Serial.Cost->cycles(Large) / std::max(Large(Volume), 1.0);
  Polynomial Cycles =
      K.Symbols.quotient(Volume * int64_t(std::clamp(Each, 1.0, 1e12)), Unit);
  return Cycles.isValid() ? Cycles : 0;
}

/// Whether the first of \p Band decides how long another runs, as in a
/// triangle.
static bool isUneven(ArrayRef<const For *> Band) {
  StringRef Stem = stemOf(*Band.front()->Variable);
  return any_of(Band, [&](const For *Inner) {
    return stemOf(*Inner->Variable) != Stem &&
           Inner->trips().mentions([&](const Symbol &S) {
             return S.Kind == Symbol::Variable && stemOf(S) == Stem;
           });
  });
}

void ThreadPlanner::apply(Plan &P, const Sharing::Part &Chosen) const {
  constexpr int64_t Strip = 1024;
  constexpr unsigned RunsIfUneven = 8;
  Variable Loop = Chosen.Loop;
  const For &Old = *From.loop(Loop);
  if (Chosen.Block) {
    Variable Blocks = stripMine(P, Old.onlyLoop()->Variable, Chosen.Block, 0);
    reindex(P, Blocks, Old.index() * Chosen.Lag);
    permute(P, {Blocks, Loop});
    Loop = Chosen.Lag ? Loop : Blocks;
  } else if (!hasLoop(Old.Body)) {
    Loop = stripMine(P, Loop, Strip, Old.First);
  }
  const For *L = P ? P.loop(Loop) : nullptr;
  if (!L)
    return void(P.begin(Loop));
  Path Band = pathToBusiest(L, Parts, Counts);
  if (Band.empty())
    return void(P.refuse("the loop has no work"));
  auto Least =
      int64_t(std::min(leastToShare(Target) / CyclesPerIteration, 1e12));
  parallelize(P, Loop,
              !Chosen.Block && isUneven(loopsOf(Band)) ? RunsIfUneven : 1,
              Force ? 0 : volumeOf(P.kernel(), Band) - Least);
}

bool ThreadPlanner::isLegal(const Sharing::Part &Tried) const {
  Plan P = From;
  apply(P, Tried);
  return P && !P.prove();
}

/// Each of \p Forks shares \p Trips iterations.
double ThreadPlanner::sharedCycles(unsigned Region, double Forks,
                                   double Trips) const {
  return serialCycles(Region) * std::ceil(Trips / Team) / std::max(Trips, 1.0) +
         (Force ? 0 : Forks * Target.Fork);
}

Sharing ThreadPlanner::bestFor(unsigned Region) const {
  constexpr double LeastShare = 1.0 / 200;
  const For *L = Parts[Region].loop();
  double Serial = serialCycles(Region);
  Sharing Best{{}, Serial};
  if ((L && L->Order != LoopKind::Serial) ||
      Serial <= LeastShare * serialCycles(0))
    return Best;
  auto Try = [&](const Sharing::Part &How, double Cycles) {
    if (Cycles < Best.Cycles && isLegal(How))
      Best = {{How}, Cycles};
  };
  const Regions::Count &Own = Counts[Region];
  if (L && !L->isBinding())
    Try({L->Variable}, sharedCycles(Region, Own.Entries, Own.trips()));
  if (Best.Parts.empty() && L && L->onlyLoop() &&
      L->onlyLoop()->Order == LoopKind::Serial) {
    constexpr double Blocks = 24, ShortestRow = 256;
    bool IsInnermost = !hasLoop(L->onlyLoop()->Body);
    double Trips = Counts[Parts[Region].Children.front()].trips();
    auto Usual = int64_t(bit_floor(
        uint64_t(std::max(Trips / Blocks, IsInnermost ? ShortestRow : 1))));
    Try({L->Variable, Usual, 0},
        sharedCycles(Region, Own.Entries, std::ceil(Trips / double(Usual))));
    // Blocks of a loop that goes over long strips may be too large for a bound.
    for (int64_t Block : {Usual, Usual / 8})
      for (int64_t Lag = 1;
           Lag <= MaxLag && Block && !IsInnermost && Best.Parts.empty();
           ++Lag) {
        double Count = std::ceil(Trips / double(Block));
        double Fronts = Count + double(Lag) * (Own.trips() - 1);
        Try({L->Variable, Block, Lag},
            sharedCycles(Region, Own.Entries * Fronts,
                         Count * Own.trips() / Fronts));
      }
  }
  // Further in, threads share their packed operands, but meet more often.
  if (!Best.Parts.empty() &&
      (Best.Parts[0].Lag ||
       (Own.trips() >= 2 * Team &&
        layOutBuffers(From.kernel(), L->Body).Offsets.empty())))
    return Best;

  Sharing Inside{{}, Serial};
  for (unsigned Child : Parts[Region].Children) {
    Sharing Part = bestFor(Child);
    append_range(Inside.Parts, Part.Parts);
    Inside.Cycles -= serialCycles(Child) - Part.Cycles;
  }
  constexpr double Preferred = 0.9;
  return !Inside.Parts.empty() && Preferred * Inside.Cycles < Best.Cycles
             ? Inside
             : Best;
}

/// Whether it computes in a state that threads are not given, or calls a
/// function that might ask which thread it is on.
static bool needsOwnThread(BlockRef Root) {
  return any_of(statementsOf(Root), [](const Statement &S) {
    return any_of(S.Assignment->expressions(), [&](const Expr *E) {
      // libgcc's software arithmetic raises its flags in the x87 unit.
      return (E->Ty->isFloatingPointTy() && !E->Ty->isFloatTy() &&
              !E->Ty->isDoubleTy()) ||
             (E->Op.callsFunction() && !E->Op.SetsErrno && !S.isRare());
    });
  });
}

std::optional<Candidate> runOnThreads(const Candidate &Serial,
                                      const Machine &Target, const Sizes &Large,
                                      bool Force) {
  constexpr double LeastGain = 1.4;
  if (needsOwnThread(Serial.Steps.root()))
    return std::nullopt;
  Serial.Steps.dependences().renewBudget();
  ThreadPlanner Planner(Serial, Target, Large, Force);
  Sharing Best = Planner.bestFor(0);
  if (Best.Parts.empty() ||
      (!Force && LeastGain * Best.Cycles > Planner.serialCycles(0)))
    return std::nullopt;

  Serial.Steps.dependences().renewBudget();
  Candidate Shared = Serial;
  for (const Sharing::Part &Each : Best.Parts) {
    Planner.apply(Shared.Steps, Each);
    Variable Named = Each.Block && !Each.Lag
                         ? Serial.Steps.loop(Each.Loop)->onlyLoop()->Variable
                         : Each.Loop;
    std::string Note = "ran loop " + labelOf(*Named) + " on threads" +
                       (Each.Lag ? ", as a wavefront" : "");
    if (!is_contained(Shared.Notes, Note))
      Shared.Notes.push_back(Note);
  }
  if (!Shared.Steps || Shared.Steps.prove())
    return std::nullopt;
  return Shared;
}

} // namespace nestfold::schedule
