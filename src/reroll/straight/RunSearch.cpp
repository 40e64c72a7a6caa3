#include "reroll/straight/RunSearch.h"

#include "form/LoopMarks.h"
#include "reroll/straight/Regularize.h"
#include "reroll/straight/Rows.h"
#include "reroll/straight/RunSize.h"

#include "llvm/ADT/BitVector.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/IR/Dominators.h"

using namespace llvm;

namespace nestfold::straight {

/// The budget of steps to compare, for a function and for each instruction.
constexpr uint64_t BaseBudget = 100000, BudgetPerInstruction = 100;
/// Each round rolls runs that do not touch, or one more level of them.
constexpr unsigned MostRounds = 5;
/// Dominators are computed anew after each run.
constexpr unsigned MostRuns = 500;
/// Where a copy starts is tried at so many steps from each end of a repeat.
constexpr unsigned MostPhases = 8;

namespace {

class RunSearch {
public:
  RunSearch(const Facts &Known, SearchOptions Options, SearchResult &Outcome)
      : Known(Known), Options(Options), Outcome(Outcome),
        Remaining(Outcome.Budget) {}

  /// Rolls until nothing more is found.
  void roll(bool AnyCallee);

private:
  Match match(Window Where);
  void spend(uint64_t Work);
  std::unique_ptr<Run> longestRun(Window Limit);
  bool propose(const Run &R);
  void proposeShorter(const Run &R);
  bool scan(const Repeat &Stretch, unsigned Phase);
  std::optional<unsigned> scanPhases(const Repeat &Stretch);
  void findCandidates();
  bool isLeftAlone(const Candidate &C);
  bool rollBest();

  const Facts &Known;
  SearchOptions Options;
  SearchResult &Outcome;
  uint64_t Remaining;
  std::optional<Listing> Code;
  std::vector<Candidate> Candidates;
  /// The headers of loops that are left for rerolling.
  SmallPtrSet<const BasicBlock *, 4> Unrolled;
};

} // namespace

Match RunSearch::match(Window Where) {
  if (Outcome.RanOut || Where.Copies < 2)
    return {};
  Match Attempt = matchRun(*Code, Where, Known);
  spend(Attempt.Work);
  return Attempt;
}

void RunSearch::spend(uint64_t Work) {
  Remaining -= std::min(Remaining, Work);
  Outcome.RanOut = !Remaining;
}

/// The window grows in stages, so that a short run costs little in a long
/// repeat. It starts with enough copies to show what is carried.
std::unique_ptr<Run> RunSearch::longestRun(Window Limit) {
  Window Tried = Limit;
  Tried.Copies = std::min(Limit.Copies, 2 * OldestValue);
  std::unique_ptr<Run> Best;
  while (Tried.Copies > (Best ? Best->Where.Copies : 1)) {
    Match Attempt = match(Tried);
    if (Attempt.Found)
      Best = std::move(Attempt.Found);
    else
      Limit.Copies = Attempt.Usable;
    Tried.Copies = std::min(Limit.Copies, 8 * Tried.Copies);
  }
  return Best;
}

static bool isTable(const PatternNode &N) {
  return N.Rule && N.Rule->Kind == Series::Table;
}

/// Returns whether \p R is so regular that no other view of it can be better.
bool RunSearch::propose(const Run &R) {
  bool IsPlain = none_of(R.Found.Nodes, [](const PatternNode &N) {
    return (N.Rule && N.Rule->Kind != Series::Linear) || ageOf(N) > 1;
  });
  int Saved = bytesSaved(R, *Code);
  Candidates.push_back({R.Where, Saved,
                        rate(Saved, *Code, R.Where.Begin, R.Where.end()),
                        IsPlain});
  return IsPlain;
}

/// One odd copy at an end can cost a table, or a long line of carried values.
void RunSearch::proposeShorter(const Run &R) {
  auto [Begin, Period, Copies] = R.Where;
  SmallVector<Window> Parts = {{Begin + Period, Period, Copies - 1},
                               {Begin, Period, Copies - 1},
                               {Begin + Period, Period, Copies - 2}};
  for (const PatternNode &N : R.Found.Nodes)
    if (unsigned Linear = isTable(N) ? N.Rule->LinearPrefix : 0; Linear > 3) {
      Parts.push_back({Begin, Period, Linear});
      Parts.push_back({Begin + Linear * Period, Period, Copies - Linear});
      break;
    }
  for (Window Part : Parts)
    if (Match Shorter = match(Part); Shorter.Found)
      propose(*Shorter.Found);
}

/// Returns whether one run has as many copies as \p Stretch has room for.
bool RunSearch::scan(const Repeat &Stretch, unsigned Phase) {
  unsigned Period = Stretch.Period;
  for (unsigned Begin = Stretch.Begin + Phase;
       Begin + 2 * Period <= Stretch.End && !Outcome.RanOut;) {
    std::unique_ptr<Run> R =
        longestRun({Begin, Period, (Stretch.End - Begin) / Period});
    if (!R) {
      Begin += Period;
      continue;
    }
    if (!propose(*R))
      proposeShorter(*R);
    if (R->Where.Copies == (Stretch.End - Stretch.Begin) / Period)
      return true;
    // A short run may have taken the first copy of a longer one.
    Begin = R->Where.end() - (R->Where.Copies < 4 ? Period : 0);
  }
  return false;
}

/// The code around a run can look like a part of a copy, so a repeat does not
/// say where copies start. Returns a phase at which one run fills it.
std::optional<unsigned> RunSearch::scanPhases(const Repeat &Stretch) {
  unsigned Spare = (Stretch.End - Stretch.Begin) % Stretch.Period;
  bool FillsFromStart = scan(Stretch, 0);
  if (Spare && scan(Stretch, Spare))
    return Spare;
  if (FillsFromStart)
    return 0;
  for (unsigned Phase = 1; Phase < Stretch.Period; ++Phase)
    if (Phase != Spare &&
        std::min(Phase, AbsoluteDifference(Phase, Spare)) < MostPhases &&
        scan(Stretch, Phase))
      return Phase;
  return std::nullopt;
}

void RunSearch::findCandidates() {
  Candidates.clear();
  // The phase that a shorter period has found in the same steps.
  DenseMap<std::pair<unsigned, unsigned>, unsigned> Phases;
  for (const Repeat &Stretch : Code->repeats()) {
    auto [Begin, End, Period] = Stretch;
    if (bytesOfSteps(*Code, Begin + Period, End) < LoopBytes + 2)
      continue;
    if (auto Seen = Phases.find({Begin, End}); Seen != Phases.end())
      scan(Stretch, Seen->second);
    else if (std::optional<unsigned> Phase = scanPhases(Stretch))
      Phases[{Begin, End}] = *Phase;
  }
  creditRows(Candidates, *Code);
  erase_if(Candidates, [&](auto &C) { return C.Rating < Options.Wanted; });
  sort(Candidates, [](const Candidate &A, const Candidate &B) {
    return std::tie(B.Saved, A.Where) < std::tie(A.Saved, B.Where);
  });
}

bool RunSearch::isLeftAlone(const Candidate &C) {
  BasicBlock *Block = (*Code)[C.Where.Begin].getParent();
  const Loop *L = Known.LI.getLoopFor(Block);
  if (L && (isOptedOut(*L) || hasTransformPragma(*L) ||
            Unrolled.contains(L->getHeader())))
    return true;
  if (!Options.BeforeRerolling || !C.IsPlain)
    return false;
  auto IsOurs = [](const Loop *L) {
    return findOptionMDForLoop(L, RolledMark);
  };
  // A chain of tests beside a loop may be its remainder.
  if (!L)
    return Block != (*Code)[C.Where.end()].getParent() &&
           !all_of(Known.LI, IsOurs);
  if (!L->isInnermost() || IsOurs(L))
    return false;
  ArrayRef<Instruction *> Work = Code->slice(C.Where.Begin, C.Where.end());
  size_t Size = 0;
  for (const BasicBlock *Part : L->blocks())
    Size += Part->size();
  if (2 * Work.size() < Size || none_of(Work, IsaPred<GetElementPtrInst>))
    return false;
  Unrolled.insert(L->getHeader());
  return true;
}

bool RunSearch::rollBest() {
  SmallVector<Candidate> Chosen;
  // Runs that only touch wait for the next round, since a loop needs the step
  // after it. Until then they keep worse runs out of their place.
  BitVector Taken(Code->size() + 1), Touched(Code->size() + 1);
  for (const Candidate &C : Candidates) {
    unsigned Begin = C.Where.Begin, End = C.Where.end();
    if (Taken.find_first_in(Begin, End) >= 0)
      continue;
    Taken.set(Begin, End);
    if (Touched.find_first_in(Begin, End + 1) >= 0 || isLeftAlone(C))
      continue;
    Touched.set(Begin, End + 1);
    Chosen.push_back(C);
  }
  bool Changed = false;
  for (const Candidate &C : Chosen) {
    if (Outcome.Runs.size() == MostRuns)
      break;
    // An earlier loop may have replaced operands of this run.
    Match Again = matchRun(*Code, C.Where, Known);
    if (!Again.Found)
      continue;
    Outcome.Runs.push_back({(*Code)[C.Where.Begin].getDebugLoc(),
                            C.Where.Copies, C.Saved, C.Rating});
    emitLoop(*Again.Found, *Code, Outcome.Tables, Options.Trace);
    Known.DT.recalculate(Known.F);
    Changed = true;
  }
  if (Changed) {
    Known.LI.releaseMemory();
    Known.LI.analyze(Known.DT);
  }
  return Changed;
}

void RunSearch::roll(bool AnyCallee) {
  for (unsigned Round = 0; Round < MostRounds && !Outcome.RanOut; ++Round) {
    Code.emplace(Known.F, AnyCallee);
    findCandidates();
    if (!rollBest())
      return;
  }
}

SearchResult rollRuns(const Facts &Known, SearchOptions Options) {
  SearchResult Outcome;
  Outcome.Budget =
      BaseBudget + BudgetPerInstruction * Known.F.getInstructionCount();
  RunSearch Search(Known, Options, Outcome);
  joinRotations(Known.F);
  completeChains(Known.F);
  Search.roll(/*AnyCallee=*/false);
  sinkToUsers(Known);
  Search.roll(/*AnyCallee=*/true);
  return Outcome;
}

} // namespace nestfold::straight
