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
    Polynomial Column = M.var(Depth + 1) - (M.var(Depth + 2) - Row.First) * (Lag + 1);
    Constraints All = M.boundsOf(&Row);
    for (const Polynomial &P : M.boundsOf(Path[Depth + 1]))
      addConstraint(
          M.symbols().substitute(P, [&](const Symbol &S) -> std::optional<Polynomial> {
            if (&S == &M.dim(Depth))
              return M.var(Depth + 2);
            return &S == &M.dim(Depth + 1) ? std::optional(Column) : std::nullopt;
          }),
          All);
    std::optional<Band> Front = scan(M, All, Depth + 1, {Path[Depth + 1], &Row});
    if (!Front)
      return;
    Proposal &P = Into.emplace_back(Proposal{rebuild(
        M, At.Loop, Depth,
        {M.add(Strips), M.add(Front->Loops[0]), M.add(Front->Loops[1])},
        {M.var(Depth + 2), Column})});
    P.Description = formatv("skewed loop {0}, so that {1} iterations of loop {2} "
                            "run as a wavefront",
                            labelOf(*Path[Depth + 1]), Rows, labelOf(*Path[Depth]));
    requireTrips(M, Path, Depth, Rows, P.Gains);
    requireTrips(M, Path, Depth + 1, 4 * Rows * (Lag + 1), P.Gains);
  }
}

/// Whether each of \p Sweeps is a nest that writes every cell once.
static bool areSweeps(const Model &M, ArrayRef<Code> Sweeps, unsigned Depth) {
  return all_of(Sweeps, [&](Code Sweep) {
    const Statement &Front = Sweep.front();
    return loopOf(Sweep, Depth) && Front.depth() == Sweeps[0].front().depth() &&
           all_of(Sweep, [&](const Statement &S) {
             return S.Path == Front.Path &&
                    all_of(seq(Depth, S.depth()), [&](unsigned Inner) {
                      return varies(M, S.target(), Inner);
                    });
           });
  });
}

/// Interleaving pays for data that the second-level cache does not hold, in
/// rows long enough to vectorise.
static void requireLargeSweep(const Model &M, const Statement &S, unsigned Depth,
                              Constraints &Gains) {
  constexpr int64_t MinBytes = 1 << 20, MinRow = 64;
  Polynomial Bytes = sizeOf(M, S.target());
  for (const Level *L : drop_begin(S.Path, Depth))
    Bytes = Bytes * M.upperBound(L->count(), ArrayRef(S.Path).take_front(L->Depth));
  if (Bytes.isValid())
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
  int64_t Slice = isInnermost(Sweeps[0], Depth) ? CellsPerSlice : 1;
  int64_t PerStep = Lag * int64_t(Sweeps.size());

  Level Front = *loopOf(Sweeps[0], Depth);
  Polynomial Origin = Front.First, End = Front.Last;
  for (Code Sweep : Sweeps) {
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
  for (Code Sweep : Sweeps) {
    Level Part = *loopOf(Sweep, Depth);
    Part.Depth = From + Loops.size();
    Part.First = M.symbols().max(Part.First, Start);
    Part.Last = M.symbols().min(Part.Last, Start + (Slice - 1));
    Part.Trips = double(Slice);
    Part.Warm = Time || !Result.empty();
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
  SmallVector<Code> Sweeps = partsOf(At.Loop, Depth + 1);
  auto IsTime = [&](const Statement &S) {
    const Level &L = *S.Path[Depth + 1];
    return !S.target().Address.mentions(M.dim(Depth)) &&
           !M.variesFrom(L.First, Depth) && !M.variesFrom(L.Last, Depth) &&
           !M.variesFrom(L.When, Depth);
  };
  if (!areSweeps(M, Sweeps, Depth + 1) || !all_of(At.Loop, IsTime) ||
      hasScalarBetween(At.Loop, Depth, Depth + 1))
    return;
  // A loop that reads new data in each iteration is a reduction, not time.
  for (const Statement &S : At.Loop)
    for (const Reference &Ref : S.Refs)
      if (Ref.Address.mentions(M.dim(Depth)) && M.variesFrom(Ref.Address, Depth + 1))
        return;

  const Level &Time = *loopOf(At.Loop, Depth);
  auto [Strips, Step] = stripMine(M, Time, StepsTogether, Depth, Depth + 2);
  Step.Trips = StepsTogether;
  Strips.Trips = Time.Trips / StepsTogether;
  for (int64_t Lag : Lags) {
    Proposal &P = Into.emplace_back(Proposal{
        interleave(M, Sweeps, Depth, {M.add(Strips)}, M.add(Step), Lag)});
    P.Description =
        formatv("skewed in time, so that {0} iterations of loop {1} share the cache",
                StepsTogether, labelOf(Time));
    requireTrips(M, At.Loop.front().Path, Depth, 2, P.Gains);
    requireLargeSweep(M, At.Loop.back(), Depth + 1, P.Gains);
  }
}

static bool sharesArray(Code A, Code B) {
  auto BaseOf = [](const Reference &Ref) { return Ref.Source ? Ref.Of : nullptr; };
  for (const Statement &S : A)
    for (const Reference &Ref : S.Refs)
      for (const Statement &T : B)
        if (BaseOf(Ref) && is_contained(map_range(T.Refs, BaseOf), Ref.Of))
          return true;
  return false;
}

void proposeFusions(const Site &At, Proposals &Into) {
  SmallVector<Code> Sweeps = partsOf(At.Loop, At.Depth);
  if (Sweeps.size() < 2 || !areSweeps(At.M, Sweeps, At.Depth))
    return;
  std::string Labels = labelOf(*loopOf(Sweeps[0], At.Depth));
  for (Code Sweep : drop_begin(Sweeps)) {
    if (!sharesArray(Sweep, Code(At.Loop.begin(), Sweep.begin())))
      return;
    Labels += (Sweep.end() == At.Loop.end() ? " and " : ", ") +
              labelOf(*loopOf(Sweep, At.Depth));
  }
  for (int64_t Lag : Lags) {
    Proposal &P = Into.emplace_back(
        Proposal{interleave(At.M, Sweeps, At.Depth, {}, nullptr, Lag)});
    P.Description = "fused loops " + Labels;
    requireLargeSweep(At.M, At.Loop.back(), At.Depth, P.Gains);
  }
}

} // namespace nestfold
