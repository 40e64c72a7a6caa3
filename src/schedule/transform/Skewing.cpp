// Lets sweeps follow each other closely, each a few rows or cells behind the
// one whose results it needs. The search takes the shortest lag that is legal.

#include "schedule/Cost.h"
#include "schedule/transform/Loops.h"
#include "schedule/transform/Proposal.h"

#include "llvm/Support/FormatVariadic.h"

using namespace llvm;

namespace nestfold {

static constexpr int64_t Lags[] = {0, 1, 2, 4};
/// With two sweeps a step, sixteen rows of each array are in use at once.
static constexpr int64_t StepsTogether = 8;

void proposeWavefronts(const Site &At, Proposals &Into) {
  constexpr int64_t Rows = 8;
  Model &M = At.M;
  unsigned Depth = At.Depth;
  ArrayRef<const Level *> Path = At.Loop.front().Path;
  if (Path.size() != Depth + 2 ||
      any_of(At.Loop, [&](const Statement &S) { return S.Path != Path; }) ||
      hasScalarBetween(At.Loop, Depth, Depth + 1) ||
      latencyOf(M, At.Loop, Depth + 1) == 0)
    return;

  auto [Strips, Row] = stripMine(M, *Path[Depth], Rows, Depth, Depth + 2);
  Row.StaysScalar = true;
  for (int64_t Lag : drop_begin(Lags)) {
    // One cell more, so that a row does not wait for the one just computed.
    Polynomial Column =
        M.var(Depth + 1) - (M.var(Depth + 2) - Row.First) * (Lag + 1);
    Constraints All = M.boundsOf(&Row);
    for (const Polynomial &P : M.boundsOf(Path[Depth + 1]))
      addConstraint(M.symbols().substitute(
                        P,
                        [&](const Symbol &S) -> std::optional<Polynomial> {
                          if (&S == &M.dim(Depth))
                            return M.var(Depth + 2);
                          return &S == &M.dim(Depth + 1) ? std::optional(Column)
                                                         : std::nullopt;
                        }),
                    All);
    std::optional<LoopBand> Front =
        scan(M, All, Depth + 1, {Path[Depth + 1], &Row});
    if (!Front)
      return;
    Proposal &P = Into.emplace_back(Proposal{
        rebuild(M, At.Loop, Depth,
                {M.add(Strips), M.add(Front->Loops[0]), M.add(Front->Loops[1])},
                {M.var(Depth + 2), Column})});
    P.Description =
        formatv("skewed loop {0}, so that {1} iterations of loop {2} "
                "run as a wavefront",
                labelOf(*Path[Depth + 1]), Rows, labelOf(*Path[Depth]));
    requireTrips(M, Path, Depth, Rows, P.Gains);
    requireTrips(M, Path, Depth + 1, 4 * Rows * (Lag + 1), P.Gains);
  }
}

/// Whether \p Part is a loop at \p Depth that writes each cell once.
static bool isSweep(const Model &M, Code Part, unsigned Depth) {
  return loopOf(Part, Depth) && all_of(Part, [&](const Statement &S) {
           return all_of(seq(Depth, S.depth()), [&](unsigned Inner) {
             return varies(M, S.target(), Inner);
           });
         });
}

/// Loops count from 0 wherever they start, so two would not be in line.
static StatementList countByRows(Model &M, Code Sweep, unsigned Depth) {
  Level Rows = *loopOf(Sweep, Depth);
  const Reference &Target = Sweep.back().target();
  Polynomial Shift =
      Target.Source ? Target.Subscripts.front() - M.var(Depth) : 0;
  if (!Shift.isInvariant())
    Shift = 0;
  Rows.First += Shift;
  Rows.Last += Shift;
  return rebuild(M, Sweep, Depth, M.add(Rows), M.var(Depth) - Shift);
}

/// Code that sets a border, as a sweep over that one row.
static std::optional<StatementList> asSweep(Model &M, Code Part, unsigned Depth,
                                            const Level &Like) {
  const Reference &Target = Part.back().target();
  if (!Target.Source || !Target.Subscripts.front().isInvariant() ||
      any_of(Part, [](const Statement &S) { return !S.Predicates.empty(); }))
    return std::nullopt;
  Level Row{Like.Source, Depth, Target.Subscripts.front(),
            Target.Subscripts.front()};
  Row.Trips = 1;
  return rebuild(M, Part, Depth, M.add(Row), {});
}

/// \p Body as sweeps of one depth that count by the rows which they write.
/// Empty if it is something else.
static StatementList sweepsOf(Model &M, Code Body, unsigned Depth) {
  const Statement &Deepest = *max_element(
      Body, [](auto &A, auto &B) { return A.depth() < B.depth(); });
  StatementList Sweeps;
  if (Deepest.depth() == Depth)
    return {};
  for (Code Part : partsOf(Body, Depth)) {
    bool IsBorder =
        all_of(Part, [&](auto &S) { return S.depth() < Deepest.depth(); });
    std::optional<StatementList> Sweep;
    if (IsBorder)
      Sweep = asSweep(M, Part, Depth, *Deepest.Path[Depth]);
    else if (isSweep(M, Part, Depth))
      Sweep = countByRows(M, Part, Depth);
    if (!Sweep)
      return {};
    append_range(Sweeps, *Sweep);
  }
  return Sweeps;
}

/// Interleaving pays for data that the second-level cache does not hold, in
/// rows long enough to vectorise.
static void requireLargeSweep(const Model &M, Code Sweeps, unsigned Depth,
                              Constraints &Gains) {
  constexpr int64_t MinBytes = 1 << 20, MinRow = 64;
  const Statement &S = hotLoopsOf(Sweeps, Depth).front().back();
  if (Polynomial Bytes = M.volume(S.Path, Depth) * sizeOf(M, S.target());
      Bytes.isValid())
    addConstraint(Bytes - MinBytes, Gains);
  requireTrips(M, S.Path, S.depth() - 1, MinRow, Gains);
}

/// Runs \p Sweeps a slice at a time, each \p Lag behind the one before. The new
/// loops start at \p From: \p Loops, one over slices, and \p Time if given.
static StatementList interleave(Model &M, ArrayRef<Code> Sweeps, unsigned From,
                                SmallVector<const Level *> Loops,
                                const Level *Time, int64_t Lag) {
  // A slice is a row, or as much of a lone loop as stays in the first cache.
  constexpr int64_t CellsPerSlice = 1024;
  unsigned Depth = From + (Time != nullptr);
  int64_t Slice =
      all_of(Sweeps, [&](Code Sweep) { return isInnermost(Sweep, Depth); })
          ? CellsPerSlice
          : 1;
  int64_t PerStep = Lag * int64_t(Sweeps.size());

  Level Front = *loopOf(Sweeps[0], Depth);
  Polynomial Origin = Front.First, End = Front.Last;
  for (Code Sweep : Sweeps) {
    Front.Trips = std::max(Front.Trips, loopOf(Sweep, Depth)->Trips);
    Origin = M.symbols().min(Origin, loopOf(Sweep, Depth)->First);
    End = M.symbols().max(End, loopOf(Sweep, Depth)->Last);
  }
  int64_t Steps = Time ? StepsTogether : 1;
  Front.Depth = From + Loops.size();
  Front.First = 0;
  Front.Last = M.symbols().quotient(End - Origin + PerStep * Steps, Slice);
  Front.When.clear();
  Front.Trips /= double(Slice);
  Loops.push_back(M.add(Front));

  Polynomial Start = Origin + M.var(Front.Depth) * Slice;
  SmallVector<Polynomial> OldVariables;
  if (Time) {
    Loops.push_back(Time);
    OldVariables.push_back(M.var(Time->Depth));
    Start = Start - (M.var(Time->Depth) - Time->First) * PerStep;
  }
  OldVariables.push_back(M.var(From + Loops.size()));

  StatementList Result;
  bool Warm = Time;
  for (Code Sweep : Sweeps) {
    Level Part = *loopOf(Sweep, Depth);
    Part.Depth = From + Loops.size();
    Part.First = M.symbols().max(Part.First, Start);
    Part.Last = M.symbols().min(Part.Last, Start + (Slice - 1));
    Part.Warm = std::exchange(Warm, Warm || Part.Trips > 1);
    Part.Trips /= Front.Trips;
    Loops.push_back(M.add(Part));
    append_range(Result, rebuild(M, Sweep, From, Loops, OldVariables));
    Loops.pop_back();
    Start += -Lag;
  }
  return Result;
}

void proposeTimeSkews(const Site &At, Proposals &Into) {
  Model &M = At.M;
  unsigned Depth = At.Depth;
  if (!At.ForLargeSizes || hasScalarBetween(At.Loop, Depth, Depth + 1))
    return;
  StatementList Body = sweepsOf(M, At.Loop, Depth + 1);
  auto IsTime = [&](const Statement &S) {
    const Level &L = *S.Path[Depth + 1];
    return !S.target().Address.mentions(M.dim(Depth)) &&
           !M.variesFrom(L.First, Depth) && !M.variesFrom(L.Last, Depth) &&
           !M.variesFrom(L.When, Depth);
  };
  if (Body.empty() || !all_of(Body, IsTime))
    return;
  // A loop that reads new data in each iteration is a reduction, not time.
  for (const Statement &S : At.Loop)
    for (const Reference &Ref : S.Refs)
      if (Ref.Address.mentions(M.dim(Depth)) &&
          M.variesFrom(Ref.Address, Depth + 1))
        return;

  const Level &Time = *loopOf(At.Loop, Depth);
  auto [Strips, Step] = stripMine(M, Time, StepsTogether, Depth, Depth + 2);
  Step.Trips = StepsTogether;
  Strips.Trips = Time.Trips / StepsTogether;
  for (int64_t Lag : Lags) {
    Proposal &P = Into.emplace_back(
        Proposal{interleave(M, partsOf(Body, Depth + 1), Depth, {M.add(Strips)},
                            M.add(Step), Lag)});
    P.Description = formatv(
        "skewed in time, so that {0} iterations of loop {1} share the cache",
        StepsTogether, labelOf(Time));
    requireTrips(M, At.Loop.front().Path, Depth, 2, P.Gains);
    requireLargeSweep(M, At.Loop, Depth + 1, P.Gains);
  }
}

static bool sharesArray(Code A, Code B) {
  auto BaseOf = [](const Reference &Ref) {
    return Ref.Source ? Ref.Of : nullptr;
  };
  for (const Statement &S : A)
    for (const Reference &Ref : S.Refs)
      for (const Statement &T : B)
        if (BaseOf(Ref) && is_contained(map_range(T.Refs, BaseOf), Ref.Of))
          return true;
  return false;
}

void proposeFusions(const Site &At, Proposals &Into) {
  StatementList Body = sweepsOf(At.M, At.Loop, At.Depth);
  SmallVector<Code> Sweeps = partsOf(Body, At.Depth);
  if (Sweeps.size() < 2)
    return;
  std::string Labels = labelOf(*loopOf(Sweeps[0], At.Depth));
  for (Code Sweep : drop_begin(Sweeps)) {
    if (!sharesArray(Sweep, Code(Body.data(), Sweep.begin())))
      return;
    Labels += (Sweep.end() == Code(Body).end() ? " and " : ", ") +
              labelOf(*loopOf(Sweep, At.Depth));
  }
  Constraints Gains;
  requireLargeSweep(At.M, At.Loop, At.Depth, Gains);

  for (int64_t Lag : Lags)
    Into.push_back({interleave(At.M, Sweeps, At.Depth, {}, nullptr, Lag),
                    {},
                    "fused loops " + Labels,
                    Gains});
}

} // namespace nestfold
