// Lets sweeps follow each other closely, each a few rows behind the one whose
// results it needs, so that those are still in the cache.
//
//   for t:                          for each 8 steps: for r:
//     for i: B[i] = f(A[i + 1])  =>   for t in those steps:
//     for i: A[i] = g(B[i + 1])         B[r - 2*t] = ...;  A[r - 2*t - 1] = ...

#include "schedule/search/Isolate.h"

#include "llvm/Support/FormatVariadic.h"

using namespace llvm;

namespace nestfold::schedule {

static constexpr size_t MaxFused = 6;

/// The first subscript, after any that picks one of a few levels from a table.
/// With \p Axis 1, the next.
static Polynomial rowOf(const Access &A, size_t Axis = 0) {
  Axis += A.Of->TableRank && A.Subscripts[0].asConstant();
  return Axis < A.Subscripts.size() ? A.Subscripts[Axis] : 0;
}

/// The row of an array that \p N writes last.
static std::optional<Polynomial> rowOf(const Node &N, size_t Axis = 0) {
  SmallVector<Statement, 0> Body = statementsOf(&N);
  if (Body.empty() || Body.back().target().isScalar())
    return std::nullopt;
  return rowOf(Body.back().target(), Axis);
}

/// Whether \p N is a loop that writes each cell once.
static bool isSweep(const Node &N) {
  return isa<For>(N) && all_of(statementsOf(&N), [](const Statement &S) {
           return all_of(enumerate(S.Around), [&](const auto &Each) {
             const auto *L = dyn_cast<For>(Each.value());
             return !L ||
                    (L->Order == LoopKind::Serial &&
                     (S.target().mentions(*L->Variable) ||
                      privateDepth(S.Around, *S.target().Of) > Each.index()));
           });
         });
}

/// Whether \p N sets one row, such as a border.
static bool isBorder(const Node &N) {
  std::optional<Polynomial> Row = rowOf(N);
  return Row && Row->isInvariant();
}

/// The most rows by which two accesses to a written array differ.
static int64_t reachOf(BlockRef Sweeps, size_t Axis = 0) {
  constexpr int64_t MaxReach = 64;
  int64_t Reach = 0;
  for (const Statement &S : statementsOf(Sweeps))
    for (const Access *A : S.Reads)
      if (!A->isScalar() && !S.target().isScalar() && writes(Sweeps, *A->Of))
        if (Interval Gap = rangeOf(rowOf(*A, Axis) - rowOf(S.target(), Axis));
            Gap.within({-MaxReach, MaxReach}))
          Reach =
              std::max<int64_t>({Reach, int64_t(-Gap.Low), int64_t(Gap.High)});
  return std::max<int64_t>(
      Reach, any_of(Sweeps, [](auto *N) { return isBorder(*N); }));
}

/// Fuses \p Count children of \p Parent from number \p First on, each \p Lag
/// rows behind the one before, and all \p Skew rows later. Returns the fused
/// loop.
static Variable fuseRows(Plan &P, Variable Parent, BlockRef Siblings,
                         size_t First, size_t Count, int64_t Lag,
                         const Polynomial &Skew, const Symbol &Like) {
  SmallVector<Variable> Loops;
  for (auto [Number, N] : enumerate(Siblings.slice(First, Count))) {
    Polynomial Shift = Skew + int64_t(Number) * Lag;
    Polynomial Row = rowOf(*N).value_or(0);
    if (isBorder(*N)) {
      Loops.push_back(embed(P, Parent, First + Number, Row + Shift, Like));
      continue;
    }
    // Loops count from 0 wherever they start, so two would not be in line.
    const auto &L = cast<For>(*N);
    if ((Row - L.index()).isInvariant())
      Shift += Row - L.index();
    reindex(P, Loops.emplace_back(L.Variable), Shift);
  }
  fuse(P, Loops);
  return Loops.front();
}

/// Cuts a fused loop with no loop inside into slices that stay in the first
/// cache, and gives each sweep its own loop within a slice. Returns the loop
/// over slices. That of \p Step, if given, goes inside it.
static void slice(Plan &P, const Machine &Target, Variable Fused,
                  BlockRef Sweeps, Variable Step) {
  Variable Slices = stripMine(P, Fused, Target.Caches[0].Bytes / 32, 0);
  if (Step)
    permute(P, {Slices, Step});
  SmallVector<unsigned> Groups;
  for (auto [Number, N] : enumerate(Sweeps))
    Groups.append(statementsOf(N).size(), Number);
  distribute(P, Fused, Groups, 0);
}

/// Whether each iteration of \p L goes over the same cells. A loop that reads
/// new data in each is a reduction.
static bool isTime(const For &L) {
  return all_of(statementsOf(L.Body), [&](const Statement &S) {
    return !S.target().mentions(*L.Variable) &&
           none_of(domainOf(S.Around),
                   [&](auto &P) { return P.mentions(*L.Variable); }) &&
           none_of(S.Reads, [&](const Access *A) {
             return A->mentions(*L.Variable) &&
                    any_of(loopsOf(S.Around), [&](auto *Inner) {
                      return A->mentions(*Inner->Variable);
                    });
           });
  });
}

/// Cuts the second loop of each of \p Sweeps into blocks of \p Size, which lean
/// back from one sweep to the next, and takes the blocks outside \p Step.
static void blockSecondAxis(Plan &P, Variable Step, BlockRef Sweeps,
                            const Polynomial &StepsTaken, int64_t Size) {
  int64_t Lag = reachOf(Sweeps, 1);
  SmallVector<Variable> Blocks;
  for (auto [Number, N] : enumerate(Sweeps)) {
    const For *Rows = dyn_cast<For>(N),
              *Second = Rows ? Rows->onlyLoop() : nullptr;
    Polynomial Offset = Second ? rowOf(*N, 1).value_or(0) - Second->index() : 0;
    if (!Second || !Offset.isInvariant())
      return void(P.refuse("a sweep has no second axis"));
    reindex(P, Second->Variable,
            Offset +
                (StepsTaken * int64_t(Sweeps.size()) + int64_t(Number)) * Lag);
    Blocks.push_back(stripMine(P, Second->Variable, Size, 0));
    permute(P, {Blocks.back(), Rows->Variable});
  }
  fuse(P, Blocks);
  permute(P, {Blocks.front(), Step});
}

/// Lets \p Steps iterations of \p Time cross the grid together, in blocks of
/// \p BlockSize along its second axis unless that is zero.
static void skewInTime(const Site &At, const For &Time, const For &Sweep,
                       int64_t Steps, int64_t BlockSize) {
  Plan P = At.From;
  Variable Step = Time.Variable;
  Polynomial First = originOf(P, Step, Step);
  Variable Strip = stripMine(P, Step, Steps, First);
  if (!P)
    return;
  Polynomial StepsTaken = Time.index() - First - Polynomial(*Strip) * Steps;
  if (BlockSize)
    blockSecondAxis(P, Step, Time.Body, StepsTaken, BlockSize);
  int64_t Lag = reachOf(Time.Body);
  Variable Rows =
      fuseRows(P, Step, Time.Body, 0, Time.Body.size(), Lag,
               StepsTaken * (Lag * int64_t(Time.Body.size())), *Sweep.Variable);
  if (hasLoop(Sweep.Body))
    permute(P, {Rows, Step});
  else
    slice(P, At.Target, Rows, Time.Body, Step);
  At.offer(std::move(P),
           formatv("skewed in time, so that {0} iterations of loop {1} share "
                   "the cache{2}",
                   Steps, labelOf(*Step), BlockSize ? ", in blocks" : ""));
}

/// The more axes a grid has, the fewer of its sweeps fit in a cache.
static void skewInTime(const Site &At, const For &Time, const For &Sweep) {
  auto StepsFor = [&](int64_t Sweeps) {
    return std::max<int64_t>(Sweeps / int64_t(loopsOf(Time.Body).size()), 2);
  };
  const For *Second = Sweep.onlyLoop();
  if (!hasLoop(Sweep.Body))
    return skewInTime(At, Time, Sweep, StepsFor(64), 0);
  if (!Second || !hasLoop(Second->Body))
    return skewInTime(At, Time, Sweep, StepsFor(16), 0);
  for (int64_t BlockSize : {0, 32})
    skewInTime(At, Time, Sweep, StepsFor(8), BlockSize);
}

static void fuseRun(const Site &At, Variable Parent, BlockRef Siblings,
                    size_t First, size_t Count, const For &Sweep) {
  Plan P = At.From;
  BlockRef Run = Siblings.slice(First, Count);
  Variable Rows = fuseRows(P, Parent, Siblings, First, Count, reachOf(Run), 0,
                           *Sweep.Variable);
  if (!hasLoop(Sweep.Body))
    slice(P, At.Target, Rows, Run, nullptr);
  SmallVector<const For *> Loops = loopsOf(Run);
  std::string Note = "fused loops " + labelOf(*Loops.front()->Variable);
  for (const For *L : drop_begin(Loops))
    Note += (L == Loops.back() ? " and " : ", ") + labelOf(*L->Variable);
  At.offer(std::move(P), Note);
}

void fuseSweeps(const Site &At) {
  const auto *Found = find_if(At.To, [](const Node *N) { return isSweep(*N); });
  if (Found == At.To.end() || (Found != At.To.begin() && !isa<For>(Found[-1])))
    return;
  const auto &Sweep = cast<For>(**Found);
  const auto *Parent = Found == At.To.begin() ? nullptr : cast<For>(Found[-1]);
  BlockRef Siblings = Parent ? BlockRef(Parent->Body) : At.From.root();
  auto Joins = [&](const Node *N) {
    return isBorder(*N) ||
           (isSweep(*N) && hasLoop(N->Body) == hasLoop(Sweep.Body));
  };
  size_t Own = find(Siblings, &Sweep) - Siblings.begin(), First = Own,
         End = Own + 1;
  while (First > 0 && Joins(Siblings[First - 1]))
    --First;
  while (End < Siblings.size() && Joins(Siblings[End]))
    ++End;
  if (Parent && End - First == Siblings.size() && isTime(*Parent))
    skewInTime(At, *Parent, Sweep);

  Variable Around = Parent ? Parent->Variable : nullptr;
  if (End - First > MaxFused)
    First = std::min(Own, End - MaxFused);
  size_t Count = std::min(End - First, MaxFused);
  if (Count > 1)
    fuseRun(At, Around, Siblings, First, Count, Sweep);
  if (Count > 2)
    fuseRun(At, Around, Siblings, std::min(Own, End - 2), 2, Sweep);
}

} // namespace nestfold::schedule
