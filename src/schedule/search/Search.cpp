#include "schedule/search/Search.h"

#include "schedule/lower/Lower.h"
#include "schedule/search/Strategy.h"

#include "llvm/ADT/Statistic.h"
#include "llvm/Support/Debug.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/TimeProfiler.h"

#include <list>

#define DEBUG_TYPE "nestfold-schedule"

using namespace llvm;

namespace nestfold::schedule {

ALWAYS_ENABLED_STATISTIC(NumPlans, "Plans whose cost was estimated");
ALWAYS_ENABLED_STATISTIC(NumIllegal,
                         "Plans that would have gained, but were illegal");

namespace {

struct StrategyEntry {
  void (*Run)(const Site &);
  /// Whether its result gains only once another strategy has worked on it.
  bool Opens;
};

constexpr StrategyEntry Strategies[] = {
    {tileInRegisters, false},   {interchange, false},
    {runAsWavefront, false},    {fuseSweeps, false},
    {mirrorColumns, false},     {splitAtOverwrite, false},
    {rejoinStrips, false},      {splitBorders, true},
    {splitTriangle, true},      {blockPivots, true},
    {separateWorkArrays, true}, {skipStripsOfSearch, false},
    {splitOffSerialWork, true}, {gatherSums, true},
    {splitDiagonal, true},      {sinkTriangle, true},
};

struct State : Candidate {
  /// The loops on which the strategies have been tried.
  SmallVector<Variable> Tried = {};
  /// The scenario that it stays in the beam for.
  unsigned Focus = 0;
  /// Plans that start with the same opening compete only with each other, for
  /// so many rounds.
  unsigned Opening = 0, Grace = 0, Openings = 0;
  bool IsProved = false;
};

class Search {
public:
  Search(Candidate Original, const Machine &Target,
         ArrayRef<Scenario> Scenarios, const Limits &Allowed, raw_ostream *Dump)
      : K(Original.Steps.kernel()), Order(Original.Steps.dependences()),
        Target(Target), Scenarios(Scenarios), Allowed(Allowed), Dump(Dump),
        Found{std::move(Original), {}, {}}, WorkBefore(workOf(K, Order)) {}

  Findings run();

private:
  static constexpr unsigned MaxRounds = 8, MaxBeam = 6, MaxOpenings = 2;

  bool mayProve() const {
    return workOf(K, Order) - WorkBefore < Allowed.Work && !Order.exhausted();
  }
  /// The last quarter is kept for proving what has been found.
  bool hasWorkLeft() const {
    return workOf(K, Order) - WorkBefore < Allowed.Work / 4 * 3 && mayProve();
  }
  bool evaluate(Candidate &C);
  double scoreOf(const Candidate &C, unsigned In) const;
  Variable hottestLoop(const State &S) const;
  double weigh(const State &From, Site::Offer &Made, bool Opens,
               std::list<State> &Into);
  void expand(State From, std::list<State> &Into);
  State *bestLegal(std::list<State> &Among, unsigned Opening, unsigned In);
  std::vector<State> select(std::list<State> &Among);

  Kernel &K;
  Dependences &Order;
  const Machine &Target;
  ArrayRef<Scenario> Scenarios;
  const Limits &Allowed;
  raw_ostream *Dump;
  Findings Found;
  const size_t WorkBefore;
  unsigned OpeningsMade = 0;
};

} // namespace

size_t workOf(const Kernel &K, const Dependences &Order) {
  constexpr size_t PerNode = 4, PerQuestion = 500;
  return PerNode * K.size() + PerQuestion * Order.questions();
}

bool Search::evaluate(Candidate &C) {
  ++NumPlans;
  if (!C.Notes.empty()) {
    std::optional<Block> Lowered = lower(K, Target, C.Steps.root());
    if (!Lowered)
      return false;
    C.Cost = std::make_shared<Estimate>(K, Target, *Lowered);
    C.BufferBytes = layOutBuffers(K, *Lowered).Bytes;
  }
  C.Outcomes = map_to_vector<0>(
      Scenarios, [&](auto &Each) { return C.Cost->evaluate(Each.In); });
  if (Dump) {
    for (const Estimate::Outcome &Each : C.Outcomes)
      *Dump << formatv("{0,12:F0}", Each.Cycles);
    interleaveComma(C.Notes, *Dump << formatv(" cycles, {0,5:F0} bytes: ",
                                              C.Cost->codeBytes()));
    *Dump << '\n';
  }
  return C.BufferBytes.isValid();
}

/// Lower is better.
double Search::scoreOf(const Candidate &C, unsigned In) const {

  return C.Outcomes[In].Cycles *
         (1 + C.Cost->codeBytes() / Allowed.BytesForTwice);
}

Variable Search::hottestLoop(const State &S) const {
  double LeastShare = S.Focus ? 1.0 / 3 : 1.0 / 12;
  const Estimate::Outcome &Time = S.Outcomes[S.Focus];
  Variable Hottest = nullptr;
  double Most =
      Allowed.Force && S.Notes.empty() ? -1 : LeastShare * Time.Cycles;
  for (auto [Lowered, Cycles] : Time.Loops) {
    const For *L = S.Steps.loop(Lowered->Variable);
    if (L && L->Order == LoopKind::Serial && Cycles >= Most &&
        !is_contained(S.Tried, L->Variable)) {
      Hottest = L->Variable;
      Most = Cycles;
    }
  }
  return Hottest;
}

/// Adds \p Made to \p Into if it gains, or \p Opens. Returns its score.
double Search::weigh(const State &From, Site::Offer &Made, bool Opens,
                     std::list<State> &Into) {
  State Next{{std::move(Made.Steps), From.Notes},
             From.Tried,
             0,
             From.Opening,
             From.Grace,
             From.Openings + Opens};
  if (!is_contained(Next.Notes, Made.Note))
    Next.Notes.push_back(Made.Note);
  if (Opens) {
    Next.Opening = ++OpeningsMade;
    Next.Grace = 2;
  }
  if (!hasWorkLeft() || !evaluate(Next))
    return 0;
  constexpr double LeastGain = 1.04;
  double Score = scoreOf(Next, From.Focus);
  bool Gains = any_of(seq<unsigned>(Scenarios.size()), [&](unsigned In) {
    return LeastGain * scoreOf(Next, In) < scoreOf(From, In);
  });
  if (Gains || Opens || (Allowed.Force && From.Notes.empty()))
    Into.push_back(std::move(Next));
  return Score;
}

void Search::expand(State From, std::list<State> &Into) {
  Variable Hot = hottestLoop(From);
  if (!Hot)
    return;
  From.Grace -= From.Grace > 0;
  for (const auto &[Run, Opens] : Strategies) {
    // Openings add code that only large sizes repay.
    if (!hasWorkLeft() ||
        (Opens && (From.Focus || From.Openings == MaxOpenings)))
      continue;
    std::vector<Site::Offer> Offers;
    Run(Site(From.Steps, Hot, Target, Scenarios.front().In, Offers));
    SmallVector<double> Scores;
    double Best = scoreOf(From, From.Focus);
    for (Site::Offer &Each : Offers) {
      Scores.push_back(Each.IsVariant ? Scores.back()
                                      : weigh(From, Each, Opens, Into));
      Best = Scores.back() > 0 ? std::min(Best, Scores.back()) : Best;
    }
    constexpr double Near = 2.5;
    for (auto [Each, Score] : zip(Offers, Scores))
      if (Each.IsVariant && (Score < Near * Best || Allowed.Force))
        weigh(From, Each, Opens, Into);
  }
  From.Tried.push_back(Hot);
  Into.push_front(std::move(From));
}

/// Drops the plans that it finds to be illegal, or too large, on the way.
State *Search::bestLegal(std::list<State> &Among, unsigned Opening,
                         unsigned In) {
  while (true) {
    auto Best = Among.end();
    auto Rank = [&](const State &S) {
      return std::pair(Allowed.Force && S.Notes.empty(), scoreOf(S, In));
    };
    for (auto S = Among.begin(); S != Among.end(); ++S)
      if ((S->Grace ? S->Opening : 0) == Opening &&
          (S->IsProved || mayProve()) &&
          (Best == Among.end() || Rank(*S) < Rank(*Best)))
        Best = S;
    if (Best == Among.end() || Best->IsProved)
      return Best == Among.end() ? nullptr : &*Best;

    std::optional<Refusal> Why;
    if (rangeOf(Best->BufferBytes).High > Allowed.StackBytes &&
        Scenarios[In].ForBuffers(Best->BufferBytes) > double(Allowed.PoolBytes))
      Why = refuse(Reason::NeedsHeap);
    else if (Best->Cost->codeBytes() > Allowed.Code)
      Why = overBudget("the growth of the function's code",
                       uint64_t(Allowed.Code));
    else
      Why = Best->Steps.prove();
    Best->IsProved = !Why;
    if (!Why)
      continue;
    ++NumIllegal;
    if (Dump)
      *Dump << "refused: " << Best->Notes.back() << ": " << Why->message()
            << '\n';
    if (!Found.Obstacle && !Opening)
      Found.Obstacle = Why;
    Among.erase(Best);
  }
}

std::vector<State> Search::select(std::list<State> &Among) {
  SmallSetVector<unsigned, 4> Openings;
  Openings.insert(0);
  for (const State &S : Among)
    Openings.insert(S.Grace ? S.Opening : 0);

  std::vector<State> Beam;
  SmallPtrSet<const State *, 8> Taken;
  for (unsigned In : seq<unsigned>(Scenarios.size()))
    for (unsigned Opening :
         ArrayRef(Openings.getArrayRef()).take_front(In ? 1 : MaxBeam)) {
      State *S = bestLegal(Among, Opening, In);
      if (!S)
        continue;
      std::optional<Candidate> &Best = Found.Best[In];
      if (!S->Notes.empty() && (!Best || scoreOf(*S, In) < scoreOf(*Best, In)))
        Best = *S;
      if (!Taken.insert(S).second)
        continue;
      State &Kept = Beam.emplace_back(*S);
      Kept.Focus = In;
      // What an opening leaves of the other loops may yet be improved.
      constexpr double Close = 1.5;
      if (Kept.Grace == 1 && Best &&
          scoreOf(Kept, In) < Close * scoreOf(*Best, In))
        Kept.Grace = 2;
    }
  return Beam;
}

Findings Search::run() {
  evaluate(Found.Original);
  Found.Best.resize(Scenarios.size());
  std::vector<State> Beam = {State{Found.Original}};
  Beam.front().IsProved = true;
  for (unsigned Round = 0; Round < MaxRounds && !Beam.empty() && hasWorkLeft();
       ++Round) {
    std::list<State> Next;
    for (State &S : Beam)
      expand(std::move(S), Next);
    // A plan that is finished still sets the bar for those that are not.
    for (const std::optional<Candidate> &Best : Found.Best)
      if (Best && !Next.empty()) {
        State &Bar = Next.emplace_back(State{*Best});
        Bar.IsProved = true;
        for (const For *L : make_first_range(Best->Outcomes.front().Loops))
          Bar.Tried.push_back(L->Variable);
      }
    Beam = select(Next);
  }
  if (Order.exhausted())
    Found.Obstacle =
        overBudget("the work on dependences", Dependences::MaxOperations);
  else if (!hasWorkLeft())
    Found.Obstacle = overBudget("the work of planning", Allowed.Work);
  return std::move(Found);
}

Findings search(Candidate Original, const Machine &Target,
                ArrayRef<Scenario> Scenarios, const Limits &Allowed,
                raw_ostream *Dump) {
  TimeTraceScope Timer("nestfold search");
  return Search(std::move(Original), Target, Scenarios, Allowed, Dump).run();
}

} // namespace nestfold::schedule
