// A pivot loop, whose iteration k reads row k and column k of the table that it
// updates, cannot be blocked as it stands. Each of its steps overwrites what
// the next one needs. With copies of those rows and columns it can:
//
//   for k: for i: for j:                 for each strip of k:
//     D[i][j] = f(D[i][k], D[k][j])  =>    the strip's rows, saving each pivot
//                                          the other rows, likewise by columns
//                                          what is left: products of the copies

#include "schedule/search/Isolate.h"

using namespace llvm;

namespace nestfold::schedule {

/// The loop in \p Within that was made from the same loop as \p Like.
static Variable findLike(const Plan &P, Variable Within, const Symbol &Like) {
  Variable Found = nullptr;
  if (const For *L = P.loop(Within))
    walk(L, [&](const Node &N, PathRef) {
      if (!Found && isa<For>(N) &&
          stemOf(*cast<For>(N).Variable) == stemOf(Like))
        Found = cast<For>(N).Variable;
    });
  return Found;
}

/// Copies each read of the table in \p Piece that does not move with that loop.
/// Returns the buffers.
static SmallVector<const Array *> savePivots(Plan &P, Variable Piece,
                                             const Array &Table) {
  SmallVector<const Array *> Saved;
  for (unsigned Place = 1; P && P.loop(Piece); ++Place) {
    Statement S = statementsOf(P.loop(Piece)->Body).front();
    if (Place > S.Reads.size())
      break;
    const Access &Read = *S.Reads[Place - 1];
    if (Read.Of != &Table || Read.mentions(*Piece))
      continue;
    SmallVector<Variable> Layout;
    for (const For *L : loopsOf(S.Around))
      if (Read.mentions(*L->Variable))
        Layout.push_back(L->Variable);
    pack(P, Piece, {0, Place}, Layout);
    if (P)
      Saved.push_back(
          statementsOf(P.loop(Piece)->Body).front().Reads[Place - 1]->Of);
  }
  return Saved;
}

/// Splits \p Loop, in the pivot loop \p Pivots, at \p Pivot and at the ends of
/// \p Strip, and moves what lies outside the strip out of the pivot loop.
/// Returns the two pivot loops that this makes.
static SmallVector<Variable> takeOutside(Plan &P, Variable Pivots,
                                         Variable Loop, const Polynomial &Pivot,
                                         const Range &Strip,
                                         const Array &Table) {
  Pieces Sides = splitRange(P, Loop, {Pivot, Pivot});
  SmallVector<const Array *> Saved = savePivots(P, Sides.Before, Table);
  append_range(Saved, savePivots(P, Sides.After, Table));
  if (!P || !P.loop(Sides.Before) || !P.loop(Sides.After)) {
    P.refuse("the pivot lies at an end of the loop");
    return {};
  }
  Variable Before =
      splitRange(P, Sides.Before, {Strip.First, P.loop(Sides.Before)->Last})
          .Before;
  Variable After =
      splitRange(P, Sides.After, {P.loop(Sides.After)->First, Strip.Last})
          .After;
  for (const Array *Copy : Saved)
    expand(P, Pivots, *Copy);
  if (!P || !P.loop(Before) || !P.loop(After)) {
    P.refuse("nothing lies outside the strip");
    return {};
  }
  auto Groups =
      map_to_vector(statementsOf(P.loop(Pivots)), [&](const Statement &S) {
        return S.isInside(*P.loop(Before))  ? 1U
               : S.isInside(*P.loop(After)) ? 2U
                                            : 0U;
      });
  return to_vector(drop_begin(distribute(P, Pivots, Groups, 0)));
}

void blockPivots(const Site &At) {
  constexpr int64_t Size = 16;
  if (At.Loops.size() < 3 || At.Body.size() != 1)
    return;
  const For &Steps = *At.Loops.end()[-3], &Rows = *At.Loops.end()[-2],
            &Columns = At.hot();
  const Statement &S = At.Body.front();
  // Where each of the two loops reaches the pivot.
  auto PivotOf = [&](const For &L) -> std::optional<Polynomial> {
    for (const Access *Read : S.Reads)
      if (std::optional<Polynomial> Point = whereTheyMeet(S.target(), *Read, L);
          Point && (*Point - Steps.index()).isInvariant())
        return Point;
    return std::nullopt;
  };
  std::optional<Polynomial> Row = PivotOf(Rows), Column = PivotOf(Columns);
  if (!Row || !Column || Steps.onlyLoop() != &Rows ||
      Rows.onlyLoop() != &Columns || !Rows.trips().isInvariant() ||
      !Columns.trips().isInvariant())
    return;

  Plan P = At.From;
  Variable Strip = stripMine(P, Steps.Variable, Size, Steps.First);
  if (!P)
    return;
  auto StripOf = [&](const Polynomial &Pivot) {
    Polynomial First =
        Pivot - Steps.index() + Steps.First + Polynomial(*Strip) * Size;
    return Range{First, First + (Size - 1)};
  };
  const Array &Table = *S.target().Of;
  for (Variable Pivots : takeOutside(P, Steps.Variable, Rows.Variable, *Row,
                                     StripOf(*Row), Table))
    if (Pivots)
      takeOutside(P, Pivots, findLike(P, Pivots, *Columns.Variable),
                  *Column - Steps.index() + Polynomial(*Pivots),
                  StripOf(*Column), Table);
  At.offer(std::move(P), "blocked loop " + labelOf(*Steps.Variable) +
                             ", with copies of its pivots");
}

} // namespace nestfold::schedule
