#include "schedule/Search.h"

#include "schedule/Cost.h"
#include "schedule/model/Tighten.h"
#include "schedule/transform/Loops.h"
#include "schedule/transform/Proposal.h"
#include "schedule/transform/Storage.h"

#include "llvm/Support/SaveAndRestore.h"

using namespace llvm;

namespace nestfold {
namespace {

class Search {
public:
  Search(Model &M, Dependences &Order, std::deque<Tile> &Tiles,
         SearchOptions Options)
      : M(M), Order(Order), Tiles(Tiles), Options(Options) {}

  Result<Version> run();

private:
  /// Statements in proposals, for one nest; past it, the search settles for
  /// what it has.
  static constexpr size_t MaxProposed = 20000;
  /// Proposals for one loop that are put to isl.
  static constexpr size_t MaxChecked = 8;
  /// A bound on code growth: each tile has up to three copies of its body.
  static constexpr unsigned MaxTiles = 4;

  Version planBody(Code Body, unsigned Depth);
  Version planLoop(Code Loop, unsigned Depth);
  void fuseSweeps(SmallVectorImpl<Version> &Parts, unsigned Depth);
  void trySplits(const Site &At, Version &Best);
  void tryProposals(const Site &At, Proposals &All, Version &Best);
  std::optional<Version> carryOut(Proposal &P, unsigned Depth);
  bool isAllowed(Code Body);
  bool beats(double Cost, const Version &Best, unsigned Depth) const;
  void findParallelLoops(Code Body, unsigned Depth, Version &Into);

  Model &M;
  Dependences &Order;
  std::deque<Tile> &Tiles;
  SearchOptions Options;
  size_t Proposed = 0;
  bool MaySplit = true;
  /// The least saving, in cycles for the whole nest, that is worth new code.
  double Floor = 0;
  /// What stopped the first proposal that would have gained.
  std::optional<Refusal> Obstacle;
};

} // namespace

static unsigned countTiles(Code Body) {
  SmallPtrSet<const Tile *, 4> Tiles;
  for (const Statement &S : Body)
    for (const Level *L : S.Path)
      if (L->Tiling)
        Tiles.insert(L->Tiling);
  return Tiles.size();
}

bool Version::hasTiles() const { return countTiles(Statements) > 0; }

static void append(Version &Whole, Version Part) {
  append_range(Whole.Statements, Part.Statements);
  for (const std::string &Step : Part.Steps)
    if (!is_contained(Whole.Steps, Step))
      Whole.Steps.push_back(Step);
  for (const Polynomial &Gain : Part.Gains)
    addConstraint(Gain, Whole.Gains);
}

/// How often the \p Depth loops around \p Body run it.
static double repetitionsOf(Code Body, unsigned Depth) {
  return weightOf(Body.front(), 0) / weightOf(Body.front(), Depth);
}

bool Search::beats(double Cost, const Version &Best, unsigned Depth) const {
  if (Options.Force && Best.Steps.empty())
    return true;
  double Current = costOf(M, Best.Statements, Depth);
  if (!Best.Steps.empty())
    return Cost < 0.95 * Current;
  // The model is rough, and leaving a loop alone cannot lose.
  return Cost < 0.8 * Current &&
         (Current - Cost) * repetitionsOf(Best.Statements, Depth) >= Floor;
}

bool Search::isAllowed(Code Body) {
  if (Interval Bytes = rangeOf(bytesOf(M, buffersOf(Body)));
      Bytes.High > Options.StackBytes &&
      std::max<Interval::Wide>(Bytes.Low, 1) > Options.PoolBytes) {
    Obstacle = Obstacle.value_or(refuse(Reason::NeedsHeap));
    return false;
  }
  return isWellFormed(Body);
}

/// Distributes the loop: what the chosen statements need goes before them, and
/// the rest after.
std::optional<Version> Search::carryOut(Proposal &P, unsigned Depth) {
  BitVector Needed(P.Others.size());
  SmallVector<const Statement *> Waiting(make_pointer_range(P.Chosen));
  while (!Waiting.empty()) {
    const Statement &Later = *Waiting.pop_back_val();
    for (auto [Index, S] : enumerate(P.Others))
      if (!Needed[Index] && Order.mustPrecede(S, Later, Depth)) {
        Needed.set(Index);
        Waiting.push_back(&S);
      }
  }
  StatementList Before, After;
  for (auto [Index, S] : enumerate(P.Others))
    (Needed[Index] ? Before : After).push_back(S);
  if (!expandSharedScalars(M, Depth, {&Before, &After}))
    return std::nullopt;
  for (StatementList *Part : {&Before, &After}) {
    *Part = separate(M, *Part, Depth);
    tightenLoops(M, *Part, Depth);
  }

  auto All = to_vector<0>(concat<const Statement>(Before, P.Chosen, After));
  if (!isAllowed(All))
    return std::nullopt;
  if (std::optional<Refusal> Illegal = Order.whyIllegal(All, Depth)) {

    Obstacle = Obstacle.value_or(*Illegal);
    return std::nullopt;
  }

  Version Main{
      promoteCells(M, P.Chosen, Depth,
                   [&](const auto &...Pair) { return Order.mayMeet(Pair...); }),
      {P.Description},
      P.Gains};
  if (!P.Others.empty())
    Main.Steps.insert(Main.Steps.begin(),
                      "distributed loop " + labelOf(*loopOf(P.Others, Depth)));
  double Cycles = costOf(M, Main.Statements, Depth) * repetitionsOf(All, Depth);
  SaveAndRestore Relative(Floor, Cycles / 8);
  Version Whole = planBody(Before, Depth), Rest = planBody(After, Depth);
  // A small size of some minor loop is no reason to give up the main one.
  for (Version *Minor : {&Whole, &Rest})
    if (costOf(M, Minor->Statements, Depth) * repetitionsOf(All, Depth) <
        Cycles)
      Minor->Gains.clear();
  append(Whole, std::move(Main));
  append(Whole, std::move(Rest));
  return Whole;
}

/// A loop under a condition on data may hardly ever run, and would have to once
/// it is moved out, or the condition has become a mask.
static bool skipsLoops(const Site &At, const Statement &S) {
  const Tile *T = tileOf(S);
  return any_of(S.Predicates, [&](Predicate P) {
    const Reference &Flag = S.Refs[P.Ref];
    bool IsBranch =
        Flag.Of->isScalar() && (!Flag.isPrivateTo(At.Depth) ||
                                (T && !spreadOf(At.M, *T, Flag).ByLane));
    return !IsBranch && !Flag.isPrivateTo(S.depth() - 1);
  });
}

/// Whether a tile takes its vectors apart in an inner loop, for no call that
/// would hide the cost. That loses even if its other loops gain.
static bool unravels(const Model &M, const Statement &S) {
  const Tile *T = tileOf(S);
  return T && S.depth() > T->LaneDepth + 1 && !runsInStep(M, *T, T->Wide, S) &&
         none_of(S.Nodes,
                 [](const Node &N) { return isa_and_present<CallBase>(N.V); });
}

void Search::tryProposals(const Site &At, Proposals &All, Version &Best) {
  // What a proposal leaves is likely to improve as the best so far did.
  double Improvement =
      costOf(M, Best.Statements, At.Depth) / costOf(M, At.Loop, At.Depth);
  SmallVector<std::pair<double, Proposal *>> Ranked;
  for (Proposal &P : All) {
    Proposed += P.Chosen.size() + P.Others.size();
    bool NeverPays = neverHold(P.Gains) || any_of(P.Chosen, [&](auto &S) {
                       return skipsLoops(At, S);
                     });
    if (!isWellFormed(P.Chosen))
      continue;
    auto Promoted = promoteCells(M, P.Chosen, At.Depth,
                                 [](const auto &...) { return false; });
    NeverPays |=
        any_of(Promoted, [&](const Statement &S) { return unravels(M, S); });
    if (NeverPays && !Options.Force)
      continue;
    Ranked.push_back({costOf(M, Promoted, At.Depth) +
                          Improvement * costOf(M, P.Others, At.Depth),
                      &P});
  }
  sort(Ranked);

  size_t Checked = 0;
  for (auto [Cost, P] : Ranked) {
    if (!beats(Cost, Best, At.Depth) || Checked == MaxChecked ||
        Order.exhausted())
      return;
    if (!isAllowed(P->Chosen))
      continue;
    ++Checked;
    std::optional<Version> Done = carryOut(*P, At.Depth);
    if (Done && countTiles(Done->Statements) <= MaxTiles &&
        beats(costOf(M, Done->Statements, At.Depth), Best, At.Depth)) {
      Best = std::move(*Done);
      return;
    }
  }
}

void Search::trySplits(const Site &At, Version &Best) {
  SaveAndRestore Once(MaySplit, false);
  for (auto *Split :
       {splitBorders, splitAtMeetingPoint, splitTriangle, separateWorkArrays}) {
    std::optional<Proposal> P = Split(At);
    if (!P || !isWellFormed(P->Chosen) ||
        P->Chosen.size() > Model::MaxStatements ||
        (!Options.Force && neverHold(P->Gains)))
      continue;
    // The borders take what time they take: improving them is not worth code.
    double Cycles =
        costOf(M, At.Loop, At.Depth) * repetitionsOf(At.Loop, At.Depth);
    SaveAndRestore Relative(Floor, Cycles / 64);
    Version Pieces{{}, {P->Description}, P->Gains};
    append(Pieces, planBody(P->Chosen, At.Depth));
    // Ragged pieces cost more than the model sees, and more code.
    constexpr double Surcharge = 1.15;
    if (countTiles(Pieces.Statements) <= MaxTiles &&
        beats(Surcharge * costOf(M, Pieces.Statements, At.Depth), Best,
              At.Depth) &&
        isAllowed(P->Chosen) && !Order.whyIllegal(P->Chosen, At.Depth))
      Best = std::move(Pieces);
  }
}

Version Search::planLoop(Code Loop, unsigned Depth) {
  if (costOf(M, Loop, Depth) * repetitionsOf(Loop, Depth) < Floor)
    return {{Loop.begin(), Loop.end()}};
  Version Best = planBody(Loop, Depth + 1);
  if (Proposed > MaxProposed || Order.exhausted())
    return Best;
  Site At{M, Order, Loop, Depth, Options.ForLargeSizes, Tiles};
  Proposals All;
  for (auto *Propose : {proposeTiles, proposeInterchanges, proposeWavefronts,
                        proposeTimeSkews, proposeMirrors})
    Propose(At, All);
  tryProposals(At, All, Best);
  if (MaySplit)
    trySplits(At, Best);
  return Best;
}

/// Tries the longest runs of loops that are otherwise left alone.
void Search::fuseSweeps(SmallVectorImpl<Version> &Parts, unsigned Depth) {

  for (size_t First = 0; First < Parts.size(); ++First)
    for (size_t Count = std::min(MaxFused, Parts.size() - First); Count > 1;
         --Count) {
      auto Run = MutableArrayRef(Parts).slice(First, Count);
      if (any_of(Run, [&](const Version &Part) {
            return !Part.Steps.empty() || !loopOf(Part.Statements, Depth);
          }))
        continue;
      Version Together;
      for (const Version &Part : Run)
        append(Together, Part);
      StatementList Loops = Together.Statements;
      Site At{M, Order, Loops, Depth, Options.ForLargeSizes, Tiles};
      Proposals All;
      proposeFusions(At, All);
      tryProposals(At, All, Together);
      if (!Together.Steps.empty()) {
        Parts[First] = std::move(Together);
        Parts.erase(Run.begin() + 1, Run.end());
        break;
      }
    }
}

Version Search::planBody(Code Body, unsigned Depth) {
  SmallVector<Version, 0> Parts;
  for (Code Part : partsOf(Body, Depth))
    Parts.push_back(loopOf(Part, Depth) ? planLoop(Part, Depth)
                                        : Version{{Part.front()}});
  if (MaySplit && Options.ForLargeSizes)
    fuseSweeps(Parts, Depth);
  Version Whole;
  for (Version &Part : Parts)
    append(Whole, std::move(Part));
  return Whole;
}

void Search::findParallelLoops(Code Body, unsigned Depth, Version &Into) {
  for (Code Part : partsOf(Body, Depth)) {
    const Level *L = loopOf(Part, Depth);
    if (!L || L->Tiling || L->StaysScalar)
      continue;
    if (!isInnermost(Part, Depth))
      findParallelLoops(Part, Depth + 1, Into);
    else if (Order.isParallel(Part, Depth))
      Into.Parallel.insert(L);
  }
}

Result<Version> Search::run() {
  if (!Options.Force)
    Floor = costOf(M, M.Statements, 0) / 64;
  Version Best = planBody(M.Statements, 0);
  if (!Best.Steps.empty())
    findParallelLoops(Best.Statements, 0, Best);
  if (Order.exhausted())
    return overBudget("the work on dependences", Dependences::MaxOperations);
  if (countTiles(Best.Statements) > 2 * MaxTiles)
    return overBudget("the number of tiles", 2 * MaxTiles);
  if (!Best.Steps.empty())
    return Best;
  return Obstacle.value_or(
      refuse(Reason::NoGain, "its loops are in a good order"));
}

Result<Version> findVersion(Model &M, Dependences &Order,
                            std::deque<Tile> &Tiles, SearchOptions Options) {
  return Search(M, Order, Tiles, Options).run();
}

} // namespace nestfold
