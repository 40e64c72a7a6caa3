// Cuts the iterations of a loop into pieces that are simpler than the whole.

#include "schedule/Cost.h"
#include "schedule/model/Tighten.h"
#include "schedule/transform/Loops.h"
#include "schedule/transform/Proposal.h"

using namespace llvm;

namespace nestfold {
namespace {

/// A loop in three pieces, of which the outer two may be missing.
struct Pieces {
  StatementList Before, Middle, After;

  StatementList joined() const {
    StatementList All = Before;
    append_range(All, Middle);
    append_range(All, After);
    return All;
  }
};

/// Takes the clamps out of polynomials, and notes where that is right.
class Unclamper {
public:
  Unclamper(Model &M, unsigned Depth) : M(M), Dim(M.dim(Depth)) {}

  /// Of each clamp on the loop's variable, keeps the arm that moves with it, or
  /// the other. `Needs` then says when the result is equal to \p P.
  Polynomial resolve(const Polynomial &P, bool KeepsMoving);

  Constraints Needs;

private:
  Model &M;
  const Symbol &Dim;
};

} // namespace

/// \p Middle lies within the loop, unless it is empty.
static Pieces cut(Model &M, Code Loop, const Level &Middle, double EdgeTrips) {
  const Level &Whole = *loopOf(Loop, Middle.Depth);
  Pieces Cut;
  Level Edge = Whole;
  Edge.Trips = EdgeTrips;
  if (Middle.First != Whole.First) {
    Edge.Last = M.symbols().min(Whole.Last, Middle.First - 1);
    Cut.Before = pieceOf(M, Loop, Edge);
  }
  Cut.Middle = pieceOf(M, Loop, Middle);
  if (Middle.Last != Whole.Last) {
    Edge.First = M.symbols().max(Middle.First, Middle.Last + 1);
    Edge.Last = Whole.Last;
    Cut.After = pieceOf(M, Loop, Edge);
  }
  return Cut;
}

Polynomial Unclamper::resolve(const Polynomial &P, bool KeepsMoving) {
  return M.symbols().substitute(
      P, [&](const Symbol &S) -> std::optional<Polynomial> {
        bool IsClamp = S.Kind == Symbol::Min || S.Kind == Symbol::Max ||
                       S.Kind == Symbol::Choice;
        if (!IsClamp)
          return std::nullopt;
        const Polynomial &A = S.Operands[S.Operands.size() - 2],
                         &B = S.Operands.back();
        if (A.mentions(Dim) == B.mentions(Dim))
          return std::nullopt;
        bool TakesA = A.mentions(Dim) == KeepsMoving;
        Polynomial Kept = resolve(TakesA ? A : B, KeepsMoving);
        const Polynomial &Dropped = TakesA ? B : A;
        if (S.Kind != Symbol::Choice)
          addConstraint(S.Kind == Symbol::Min ? Dropped - Kept : Kept - Dropped,
                        Needs);
        else if (Polynomial Test = resolve(S.Operands[0], KeepsMoving); TakesA)
          addConstraint(Test, Needs);
        else
          addConstraint(-Test - 1, Needs);
        return Kept;
      });
}

/// The conditions on the loop's variable under which the busiest statement
/// runs, such as a tap lying inside the image.
static Constraints conditionsOfHotStatement(const Site &At) {
  Constraints Best;
  ptrdiff_t MostAccesses = -1;
  for (Code Hot : hotLoopsOf(At.Loop, At.Depth))
    for (const Statement &S : Hot) {
      Constraints Conditions = S.Where.size() == 1 ? S.Where[0] : Constraints();
      erase_if(Conditions,
               [&](auto &P) { return !P.mentions(At.M.dim(At.Depth)); });
      ptrdiff_t Accesses =
          count_if(S.Refs, [](auto &Ref) { return !Ref.Of->isScalar(); });
      if (!Conditions.empty() && Accesses > MostAccesses) {
        Best = Conditions;
        MostAccesses = Accesses;
      }
    }
  return Best;
}

std::optional<Proposal> splitBorders(const Site &At) {
  constexpr double BorderTrips = 2;
  Model &M = At.M;
  Level Interior = *loopOf(At.Loop, At.Depth);
  Constraints Taken = conditionsOfHotStatement(At);
  StatementList Simple(At.Loop.begin(), At.Loop.end());
  DenseMap<const Level *, const Level *> Inner;
  for (auto [S, Old] : zip(Simple, At.Loop)) {
    Unclamper Clamps(M, At.Depth);
    for (Reference &Ref : S.Refs) {
      Ref.Address = Clamps.resolve(Ref.Address, /*KeepsMoving=*/true);
      for (Polynomial &Subscript : Ref.Subscripts)
        Subscript = Clamps.resolve(Subscript, /*KeepsMoving=*/true);
    }
    for (const Level *&L : drop_begin(S.Path, At.Depth + 1)) {
      Level Fixed = *L;
      Fixed.First = Clamps.resolve(L->First, /*KeepsMoving=*/false);
      Fixed.Last = Clamps.resolve(L->Last, /*KeepsMoving=*/false);
      L = Inner.try_emplace(L, M.add(Fixed)).first->second;
    }
    for (const Polynomial &P : Taken) {
      auto Denies = [&](const Constraints &All) {
        return is_contained(All, -P - 1);
      };
      if (any_of(S.Where, [&](auto &All) {
            return Denies(All) || is_contained(All, P);
          }))
        addConstraint(P, Clamps.Needs);
      erase_if(S.Where, Denies);
      for (Constraints &Alternative : S.Where)
        erase(Alternative, P);
    }
    // The interior is where they hold throughout the loops inside.
    for (const Polynomial &P : Clamps.Needs) {
      Polynomial Least = M.extreme(P, S.Path, At.Depth + 1, /*Greatest=*/false);
      if (!Least.mentions(M.dim(At.Depth)) || !restrictLoop(M, Interior, Least))
        return std::nullopt;
    }
  }
  erase_if(Simple, [](const Statement &S) { return S.Where.empty(); });
  if (Simple.empty() || Interior.count() == loopOf(At.Loop, At.Depth)->count())
    return std::nullopt;

  Pieces Cut = cut(M, At.Loop, Interior, BorderTrips);
  Cut.Middle = pieceOf(M, Simple, Interior);
  return Proposal{
      Cut.joined(), {}, "split the borders off loop " + labelOf(Interior)};
}

std::optional<Proposal> splitAtMeetingPoint(const Site &At) {
  Model &M = At.M;
  auto Point = isInnermost(At.Loop, At.Depth)
                   ? meetingPoint(M, At.Loop, At.Depth)
                   : std::nullopt;
  if (!Point)
    return std::nullopt;
  const Level &Whole = *loopOf(At.Loop, At.Depth);
  Proposal P{{},
             {},
             "split loop " + labelOf(Whole) +
                 " where it overwrites its own operand"};
  Polynomial Ahead = M.var(At.Depth) - *Point;
  for (const Constraints &Side :
       Condition{{-Ahead - 1}, {Ahead, -Ahead}, {Ahead - 1}}) {
    Level Piece = Whole;
    Piece.StaysScalar = Side.size() == 2;
    Piece.Trips = Piece.StaysScalar ? 1 : Whole.Trips / 2;
    if (!all_of(Side,
                [&](auto &Bound) { return restrictLoop(M, Piece, Bound); }))
      return std::nullopt;
    append_range(P.Chosen, pieceOf(M, At.Loop, Piece));
  }
  requireTrips(M, At.Loop.front().Path, At.Depth, 8 * lanesFor(M, At.Loop),
               P.Gains);
  return P;
}

/// Cuts each loop around the statement \p Hot of \p Body, from \p Depth on,
/// into the range that a whole \p Strip shares and what is left.
static StatementList cutRectangle(Model &M, Code Body, size_t Hot,
                                  unsigned Depth, const Level &Strip,
                                  int64_t Size) {
  if (Depth == Body[Hot].depth())
    return {Body.begin(), Body.end()};
  const Level &Whole = *Body[Hot].Path[Depth];
  auto IsOutside = [&](const Statement &S) { return !S.isInside(Whole); };
  Code Before = Body.take_while(IsOutside);
  Code Loop = Body.drop_front(Before.size()).take_until(IsOutside);

  Level Shared = Whole;
  const Symbol &Dim = M.dim(Strip.Depth);
  Polynomial End = Strip.First + (Size - 1);
  Shared.First =
      M.extreme(Whole.First, Dim, Strip.First, End, /*Greatest=*/true);
  Shared.Last =
      M.extreme(Whole.Last, Dim, Strip.First, End, /*Greatest=*/false);
  Pieces Cut = cut(M, Loop, Shared, double(Size) / 2);
  Cut.Middle =
      cutRectangle(M, Cut.Middle, Hot - Before.size(), Depth + 1, Strip, Size);

  StatementList Result(Before.begin(), Before.end());
  append_range(Result, Cut.joined());
  append_range(Result, Body.drop_front(Before.size() + Loop.size()));
  return Result;
}

std::optional<Proposal> splitTriangle(const Site &At) {
  // A multiple of the rows and the widths of most tiles.
  constexpr int64_t Size = 48;
  Model &M = At.M;
  const Statement &Hot = hotLoopsOf(At.Loop, At.Depth).front().front();
  if (!At.ForLargeSizes || Hot.depth() < At.Depth + 2)
    return std::nullopt;
  const auto *Found =
      find_if(drop_begin(Hot.Path, At.Depth), [&](const Level *L) {
        return any_of(Hot.Path, [&](const Level *Inner) {
          return Inner->First.mentions(M.dim(L->Depth)) ||
                 Inner->Last.mentions(M.dim(L->Depth));
        });
      });
  if (Found == Hot.Path.end())
    return std::nullopt;
  const Level &Slope = **Found;
  if (M.variesFrom(Slope.First, At.Depth) ||
      M.variesFrom(Slope.Last, At.Depth) ||
      M.variesFrom(Slope.When, At.Depth) ||
      hasScalarBetween(At.Loop, At.Depth, Slope.Depth) ||
      !all_of(At.Loop, [&](const Statement &S) { return S.isInside(Slope); }))
    return std::nullopt;

  // The loop over strips goes outermost; the rest keep their order.
  auto [Strips, Strip] = stripMine(M, Slope, Size, At.Depth, Slope.Depth + 1);
  StatementList Nest = rebuild(M, At.Loop, At.Depth, M.add(Strips), {});
  const Level *Within = M.add(Strip);
  for (Statement &S : Nest)
    S.Path[Strip.Depth] = Within;
  Proposal P{cutRectangle(M, Nest, &Hot - At.Loop.begin(), Strip.Depth + 1,
                          Strip, Size),
             {},
             "cut loop " + labelOf(Slope) +
                 " into strips, and those into rectangles"};
  requireTrips(M, Hot.Path, Slope.Depth, 3 * Size, P.Gains);
  return P;
}

} // namespace nestfold
