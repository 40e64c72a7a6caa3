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

/// The first subscript, after any that picks one of a few levels.
/// With \p Axis 1, the next.
static Polynomial rowOf(const Access &A, size_t Axis = 0) {
  Axis += A.Of->HasLevels;
  return Axis < A.Subscripts.size() ? A.Subscripts[Axis] : 0;
}

static const Access *lastWriteOf(const Node &N) {
  const Access *Last = nullptr;
  for (const Statement &S : statementsOf(&N))
    Last = S.target().isScalar() ? Last : &S.target();
  return Last;
}

/// The row of an array that \p N writes last.
static std::optional<Polynomial> rowOf(const Node &N, size_t Axis = 0) {
  const Access *Last = lastWriteOf(N);
  return Last ? std::optional(rowOf(*Last, Axis)) : std::nullopt;
}

/// Whether \p N is a loop that writes each cell once. It may also sum them up.
static bool isSweep(const Node &N) {
  return isa<For>(N) && lastWriteOf(N) &&
         all_of(statementsOf(&N), [](const Statement &S) {
           return all_of(enumerate(S.Around), [&](const auto &Each) {
             const auto *L = dyn_cast<For>(Each.value());
             return !L ||
                    (L->Order == LoopKind::Serial &&
                     (S.target().mentions(*L->Variable) ||
                      (S.target().isScalar() &&
                       S.Assignment->Folds != Folding::No) ||
                      privateDepth(S.Around, *S.target().Of) > Each.index()));
           });
         });
}

/// Whether \p N only prepares scalars, such as the strength of a source.
static bool isPreparation(const Node &N) {
  return isa<Alloc, Assign>(N) && !lastWriteOf(N);
}

/// Whether \p N sets one row, such as a border.
static bool isBorder(const Node &N) {
  std::optional<Polynomial> Row = rowOf(N);
  return Row && Row->isInvariant();
}

/// By how many rows \p Later must stay behind \p Earlier, if they share any.
static std::optional<int64_t> lagBetween(const Node &Earlier, const Node &Later,
                                         size_t Axis) {
  constexpr int64_t MaxReach = 64;
  Polynomial Apart =
      rowOf(Earlier, Axis).value_or(0) - rowOf(Later, Axis).value_or(0);
  std::optional<int64_t> Lag;
  SmallVector<Statement, 0> Followers = statementsOf(&Later);
  for (const Statement &First : statementsOf(&Earlier))
    for (const Statement &Second : Followers)
      for (const Access *A : First.accesses())
        for (const Access *B : Second.accesses()) {
          if (A->Of != B->Of || A->isScalar() ||
              (A != &First.target() && B != &Second.target()))
            continue;
          if (Interval Gap = rangeOf(rowOf(*B, Axis) - rowOf(*A, Axis) + Apart);
              Gap.within({-MaxReach, MaxReach}))
            Lag = std::max(Lag.value_or(-MaxReach), int64_t(Gap.High));
        }
  return Lag;
}

namespace {

/// The least distances, along one axis, at which sweeps can follow each other.
struct Lags {
  /// Of each sweep behind the first.
  SmallVector<int64_t> Sweep;
  /// Of each step in time behind the one before.
  int64_t Step = 0;

  explicit Lags(BlockRef Sweeps, size_t Axis = 0) : Sweep(Sweeps.size()) {
    for (bool InNextStep : {false, true})
      for (auto [B, Later] : enumerate(Sweeps))
        for (auto [A, Earlier] :
             enumerate(InNextStep ? Sweeps : Sweeps.take_front(B)))
          if (std::optional<int64_t> Lag = lagBetween(*Earlier, *Later, Axis)) {
            int64_t &Own = InNextStep ? Step : Sweep[B];
            Own = std::max(Own, Sweep[A] + *Lag - (InNextStep ? Sweep[B] : 0));
          }
  }
};

} // namespace

/// Fuses \p Count children of \p Parent from number \p First on, after \p
/// StepsTaken steps in time. Returns the fused loop.
static Variable fuseRows(Plan &P, Variable Parent, BlockRef Siblings,
                         size_t First, size_t Count,
                         const Polynomial &StepsTaken, const Symbol &Like) {
  SmallVector<Variable> Loops;
  Lags Behind(Siblings.slice(First, Count));
  for (auto [Number, N] : enumerate(Siblings.slice(First, Count))) {
    Polynomial Shift = StepsTaken * Behind.Step + Behind.Sweep[Number];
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
  Lags Behind(Sweeps, 1);
  SmallVector<Variable> Blocks;
  for (auto [Number, N] : enumerate(Sweeps)) {
    const For *Rows = dyn_cast<For>(N),
              *Second = Rows ? Rows->onlyLoop() : nullptr;
    Polynomial Offset = Second ? rowOf(*N, 1).value_or(0) - Second->index() : 0;
    if (!Second || !Offset.isInvariant())
      return void(P.refuse("a sweep has no second axis"));
    reindex(P, Second->Variable,
            Offset + StepsTaken * Behind.Step + Behind.Sweep[Number]);
    Blocks.push_back(stripMine(P, Second->Variable, Size, 0));
    permute(P, {Blocks.back(), Rows->Variable});
  }
  fuse(P, Blocks);
  permute(P, {Blocks.front(), Step});
}

/// Lets \p Steps iterations of \p Time cross the grid together, in blocks of
/// \p BlockSize along its second axis unless that is zero.
static void skewInTime(const Site &At, Plan P, const For &Time,
                       const For &Sweep, int64_t Steps, int64_t BlockSize) {
  Variable Step = Time.Variable;
  Polynomial First = originOf(P, Step, Step);
  Variable Strip = stripMine(P, Step, Steps, First);
  if (!P || !P.loop(Step))
    return;
  // The scalars of all the steps in a strip are computed first.
  Group Taken;
  for (const Node *N : P.loop(Step)->Body)
    Taken.resize(Taken.size() + statementsOf(N).size(), !isPreparation(*N));
  isolate(P, Step, Sweep.Variable, Taken);
  if (!P || !P.loop(Step))
    return;
  BlockRef Sweeps = P.loop(Step)->Body;
  Polynomial StepsTaken = Time.index() - First - Polynomial(*Strip) * Steps;
  if (BlockSize)
    blockSecondAxis(P, Step, Sweeps, StepsTaken, BlockSize);
  Variable Rows =
      fuseRows(P, Step, Sweeps, 0, Sweeps.size(), StepsTaken, *Sweep.Variable);
  if (hasLoop(Sweep.Body))
    permute(P, {Rows, Step});
  else
    slice(P, At.Target, Rows, Sweeps, Step);
  At.offer(std::move(P),
           formatv("skewed in time, so that {0} iterations of loop {1} share "
                   "the cache{2}",
                   Steps, labelOf(*Step), BlockSize ? ", in blocks" : ""));
}

/// Gives each row that a loop in \p Time sets, such as the top and the bottom
/// border, a loop of its own.
static void separateBorders(Plan &P, const For &Time) {
  for (unsigned Child : reverse(seq<unsigned>(Time.Body.size()))) {
    const Node *N = Time.Body[Child];
    if (!isBorder(*N))
      continue;
    SmallVector<Polynomial> Rows;
    SmallVector<unsigned> Groups;
    for (const Statement &S : statementsOf(N)) {
      if (!is_contained(Rows, rowOf(S.target())))
        Rows.push_back(rowOf(S.target()));
      Groups.push_back(find(Rows, rowOf(S.target())) - Rows.begin());
    }
    if (Rows.size() > 1)
      distribute(P,
                 isa<For>(N)
                     ? cast<For>(N)->Variable
                     : embed(P, Time.Variable, Child, 0, *Time.Variable),
                 Groups, 0);
  }
}

/// The bytes that \p Sweeps have for each cell of their grid.
static int64_t cellBytes(const Kernel &K, BlockRef Sweeps) {
  SmallPtrSet<const Array *, 8> Seen;
  int64_t Bytes = 0;
  for (const Statement &S : statementsOf(Sweeps))
    for (const Access *A : S.accesses())
      if (A->Subscripts.size() > 1 && Seen.insert(A->Of).second)
        Bytes += K.sizeOf(A->Ty);
  return std::max<int64_t>(Bytes, 1);
}

/// The more axes a grid has, the fewer of its rows fit in a cache.
static void skewInTime(const Site &At, const For &Loop, const For &Sweep) {
  Plan P = At.From;
  separateBorders(P, Loop);
  if (!P)
    return;
  const For &Time = *P.loop(Loop.Variable);
  auto Offer = [&, Lag = Lags(Time.Body).Step](int64_t Rows,
                                               int64_t BlockSize) {
    skewInTime(At, P, Time, Sweep,
               std::max<int64_t>(Rows / std::max<int64_t>(Lag, 1), 2),
               BlockSize);
  };
  const For *Second = Sweep.onlyLoop();
  if (!hasLoop(Sweep.Body))
    return Offer(64, 0);
  if (Second && hasLoop(Second->Body)) {
    Offer(8, 0);
    return Offer(8, 32);
  }
  constexpr int64_t Rows = 32;
  Offer(Rows / 2, 0);
  Offer(Rows, int64_t(bit_floor(uint64_t(At.Target.Caches[1].Bytes / 2 / Rows /
                                         cellBytes(At.K, Time.Body)))));
}

static void fuseRun(const Site &At, Variable Parent, BlockRef Siblings,
                    size_t First, size_t Count, const For &Sweep) {
  Plan P = At.From;
  BlockRef Run = Siblings.slice(First, Count);
  Variable Rows =
      fuseRows(P, Parent, Siblings, First, Count, 0, *Sweep.Variable);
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
    // A loop down a column of the grid sets a border too.
    return isBorder(*N) ||
           (isSweep(*N) &&
            (hasLoop(N->Body) == hasLoop(Sweep.Body) ||
             (hasLoop(Sweep.Body) && lastWriteOf(*N)->Subscripts.size() > 1)));
  };
  size_t Own = find(Siblings, &Sweep) - Siblings.begin(), First = Own,
         End = Own + 1;
  while (First > 0 && Joins(Siblings[First - 1]))
    --First;
  while (End < Siblings.size() && Joins(Siblings[End]))
    ++End;
  // Steps that have been cut into strips are skewed already.
  if (Parent && isTime(*Parent) &&
      none_of(At.Loops,
              [&](const For *Strip) {
                return Strip != Parent &&
                       stemOf(*Strip->Variable) == stemOf(*Parent->Variable);
              }) &&
      all_of(Siblings,
             [&](const Node *N) { return Joins(N) || isPreparation(*N); }))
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
