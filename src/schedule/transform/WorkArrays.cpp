// An array that each iteration fills anew ties the iterations together for no
// reason. Here each iteration of a strip gets a copy, side by side in a buffer.
//
//   for i:                           w' = w, in every column
//     for j: w[j] = ...              for each strip: for i in it:
//     for j: ... = w[j]        =>      for j: w'[j][i] = ...
//                                      for j: ... = w'[j][i]
//                                    w = the last column of w'

#include "schedule/Cost.h"
#include "schedule/transform/Loops.h"
#include "schedule/transform/Proposal.h"
#include "schedule/transform/Storage.h"

#include "llvm/ADT/StringExtras.h"

using namespace llvm;

namespace nestfold {

/// Whether every iteration touches the same cells of the array that \p First
/// writes, and seems to write each before it reads it.
static bool looksLikeWorkArray(const Site &At, const Statement &First) {
  const Reference &Like = First.target();
  auto Moves = [&](const Polynomial &P) {
    return P.mentions(At.M.dim(At.Depth));
  };
  if (!Like.Source || !isLaneType(Like.Ty) ||
      any_of(drop_begin(First.Refs),
             [&](auto &Ref) { return isSameCell(Ref, Like); }))
    return false;
  return all_of(At.Loop, [&](const Statement &S) {
    return all_of(S.Refs, [&](const Reference &Ref) {
      return Ref.Of != Like.Of ||
             (Ref.Ty == Like.Ty && Ref.Extent == 1 && !Moves(Ref.Address) &&
              baseOf(Ref.Address)->Kind != Symbol::Row &&
              S.Predicates.empty() &&
              none_of(S.Where, [&](auto &All) { return any_of(All, Moves); }) &&
              none_of(At.M.boundsOf(ArrayRef(S.Path).drop_front(At.Depth + 1)),
                      Moves));
    });
  });
}

/// Copies the cells that \p Ref of \p S visits, in the iterations of \p Across.
/// Both sides are still \p Ref.
static Statement copyCells(const Site &At, const Statement &S,
                           const Reference &Ref, const Level &Across,
                           int64_t Time) {
  Model &M = At.M;
  Statement Copy{.Path = S.Path,
                 .OriginalTime = {Time},
                 .Where = S.Where,
                 .Predicates = {},
                 .Refs = {Ref, Ref},
                 .Nodes = {{Node::Read, Ref.Ty, nullptr, 1}},
                 .Origin = S.Origin};
  Copy.Path[At.Depth] = M.add(Across);
  for (unsigned Depth : seq(At.Depth + 1, S.depth())) {
    auto Needs = [&](const Polynomial &P) { return P.mentions(M.dim(Depth)); };
    Level L = *S.Path[Depth];
    if (!Needs(Ref.Address) &&
        none_of(S.Where, [&](auto &All) { return any_of(All, Needs); }) &&
        none_of(M.boundsOf(ArrayRef(S.Path).drop_front(Depth + 1)), Needs)) {
      L.Last = M.symbols().min(L.Last, L.First);
      L.Trips = 1;
    }
    L.StaysScalar = true;
    Copy.Path[Depth] = M.add(L);
  }
  return Copy;
}

namespace {
struct WorkArrays {
  SmallVector<const Array *, 2> All;
  /// The reads that may find what was there before the loop.
  SmallPtrSet<const Reference *, 4> ReadOld;
};
} // namespace

static WorkArrays findWorkArrays(const Site &At) {
  WorkArrays Found;
  auto PassesNothingOn = [&](const Array *Of) {
    for (const Statement &S : At.Loop)
      for (const Reference &Read : drop_begin(S.Refs)) {
        if (Read.Of != Of)
          continue;
        Dependences::Source From =
            At.Order.sourceOf(At.Loop, At.Depth, S, Read);
        if (From == Dependences::Source::EarlierIteration)
          return false;
        if (From == Dependences::Source::BeforeLoop)
          Found.ReadOld.insert(&Read);
      }
    return true;
  };
  SmallPtrSet<const Array *, 4> Seen;
  for (const Statement &S : At.Loop) {
    const Array *Of = S.target().Of;
    if (!Seen.contains(Of) && looksLikeWorkArray(At, S) && PassesNothingOn(Of))
      Found.All.push_back(Of);
    for (const Reference &Ref : S.Refs)
      Seen.insert(Ref.Of);
  }
  return Found;
}

std::optional<Proposal> separateWorkArrays(const Site &At) {
  constexpr int64_t VectorsPerStrip = 4, MinStrip = 16;
  Model &M = At.M;
  unsigned Depth = At.Depth;
  if (!At.ForLargeSizes || isInnermost(At.Loop, Depth) ||
      loopOf(At.Loop, Depth)->OverStrips)
    return std::nullopt;
  // In a loop over time, where no result moves, every array would look like
  // one.
  if (none_of(At.Loop, [&](auto &S) {
        return S.target().Address.mentions(M.dim(Depth));
      }))
    return std::nullopt;
  WorkArrays Work = findWorkArrays(At);
  if (Work.All.empty())
    return std::nullopt;

  const Level &Whole = *loopOf(At.Loop, Depth);
  int64_t Size = std::max(MinStrip, VectorsPerStrip * lanesFor(M, At.Loop));
  auto [Strips, Strip] = stripMine(M, Whole, Size, Depth, Depth + 1);
  Level FirstStrip = Whole, LastOne = Whole;
  FirstStrip.Last = M.symbols().min(Whole.Last, Whole.First + (Size - 1));
  FirstStrip.Trips = Strip.Trips;
  LastOne.First = M.symbols().max(Whole.First, Whole.Last);
  LastOne.Trips = 1;

  StatementList In, Out;
  for (const Statement &S : At.Loop)
    for (const Reference &Ref : S.Refs) {
      if (!is_contained(Work.All, Ref.Of))
        continue;
      if (&Ref == &S.target())
        Out.push_back(copyCells(At, S, Ref, LastOne, /*Time=*/INT32_MAX));
      else if (Work.ReadOld.contains(&Ref))
        In.push_back(copyCells(At, S, Ref, FirstStrip, /*Time=*/-1));
    }
  StatementList Body = rebuild(M, At.Loop, Depth, {M.add(Strips), M.add(Strip)},
                               M.var(Depth + 1));

  for (const Array *Of : Work.All) {
    SmallVector<PlacedCell> Moving;
    auto Move = [&](Statement &S, Reference &Ref, const Polynomial &Column) {
      if (Ref.Of != Of)
        return;
      Ref.Subscripts.push_back(Column);
      Moving.push_back({&S, &Ref});
    };
    for (Statement &S : In)
      Move(S, S.Refs[0], M.var(Depth) - Whole.First);
    for (Statement &S : Body)
      for (Reference &Ref : S.Refs)
        Move(S, Ref, M.var(Depth + 1) - Strip.First);
    for (Statement &S : Out)
      Move(S, S.Refs[1], Whole.Last - Whole.First - Strips.Last * Size);
    if (!moveToBuffer(M, Of->Name, Moving, Size))
      return std::nullopt;
  }
  Proposal P{std::move(In)};
  append_range(P.Chosen, concat<const Statement>(Body, Out));
  P.Description =
      "gave " + std::to_string(Size) + " iterations of loop " + labelOf(Whole) +
      " their own copies of " +
      join(map_range(Work.All, [](const Array *Of) { return Of->Name; }),
           " and ");
  // Filling the buffer takes as long as a strip, and longer from fresh pages.
  constexpr int64_t MinStrips = 4, MinCells = 16, MaxBytes = 8 << 20;
  requireTrips(M, At.Loop.front().Path, Depth, MinStrips * Size, P.Gains);
  for (const Statement &S : Out) {
    addConstraint(MaxBytes - *S.Refs[1].Of->Bytes, P.Gains);
    addConstraint(*S.Refs[1].Of->Bytes -
                      MinCells * Size * sizeOf(M, S.target()),
                  P.Gains);
  }
  return P;
}

} // namespace nestfold
