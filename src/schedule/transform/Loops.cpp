#include "schedule/transform/Loops.h"

using namespace llvm;

namespace nestfold {

namespace {
/// `Scale * x + Rest >= 0` for a lower bound, `Rest - Scale * x >= 0` for an
/// upper one.
struct Limit {
  int64_t Scale;
  Polynomial Rest;
};
} // namespace

/// The least that any of \p Limits leaves over.
static Polynomial tightest(Model &M, ArrayRef<Limit> Limits) {
  Polynomial Least = M.symbols().quotient(Limits[0].Rest, Limits[0].Scale);
  for (const Limit &L : Limits.drop_front())
    Least = M.symbols().min(Least, M.symbols().quotient(L.Rest, L.Scale));
  return Least;
}

std::optional<LoopBand> scan(Model &M, Constraints All, unsigned From,
                             ArrayRef<const Level *> Like) {
  constexpr size_t MaxConstraints = 48;
  LoopBand Result;
  for (const Level *L : Like)
    Result.Loops.push_back(*L);
  for (unsigned Index = Like.size(); Index-- > 0;) {
    SmallVector<Limit> Lower, Upper;
    Constraints Outer;
    for (const Polynomial &P : All) {
      std::optional<Polynomial::Line> Line = P.along(M.dim(From + Index));
      auto Slope = Line ? Line->Slope.asConstant() : std::nullopt;
      if (!Slope)
        return std::nullopt;
      if (*Slope == 0)
        addConstraint(P, Outer);
      else
        (*Slope > 0 ? Lower : Upper).push_back({std::abs(*Slope), Line->Rest});
      Result.Exact &= std::abs(*Slope) <= 1;
    }
    for (const Limit &Low : Lower)
      for (const Limit &High : Upper)
        addConstraint(Low.Rest * High.Scale + High.Rest * Low.Scale, Outer);
    erase_if(Outer, [](const Polynomial &P) { return P.asConstant() >= 0; });
    if (Lower.empty() || Upper.empty() || Outer.size() > MaxConstraints)
      return std::nullopt;

    Level &L = Result.Loops[Index];
    L.Depth = From + Index;
    L.First = -tightest(M, Lower);
    L.Last = tightest(M, Upper);
    L.When = Index == 0 ? Outer : Constraints();
    All = std::move(Outer);
  }
  return Result;
}

/// Replaces the variables from \p From by \p With, and moves those after them
/// by \p Shift.
static Polynomial renamed(Model &M, const Polynomial &P, unsigned From,
                          ArrayRef<Polynomial> With, int Shift) {
  if (!M.variesFrom(P, From))
    return P;
  return M.symbols().substitute(
      P, [&](const Symbol &S) -> std::optional<Polynomial> {
        if (S.Kind != Symbol::Variable || S.Depth <= From)
          return std::nullopt;
        unsigned Depth = S.Depth - 1;
        return Depth - From < With.size() ? With[Depth - From]
                                          : M.var(Depth + Shift);
      });
}

static SmallVector<Polynomial> variablesAfter(const Model &M, unsigned From,
                                              ArrayRef<unsigned> Order) {
  SmallVector<Polynomial> Variables(Order.size());
  for (auto [Index, Old] : enumerate(Order))
    Variables[Old - From] = M.var(From + Index);
  return Variables;
}

Polynomial reordered(Model &M, const Polynomial &P, unsigned From,
                     ArrayRef<unsigned> Order) {
  return renamed(M, P, From, variablesAfter(M, From, Order), 0);
}

std::optional<LoopBand> reorder(Model &M, ArrayRef<const Level *> Path,
                                unsigned From, ArrayRef<unsigned> Order) {
  for (auto [Index, Old] : enumerate(Order))
    if (Path[Old]->OverStrips &&
        (From + Index != Old || Index + 1 == Order.size()))
      return std::nullopt;
  Constraints All = M.boundsOf(Path.slice(From, Order.size()));
  for (Polynomial &P : All)
    P = reordered(M, P, From, Order);
  return scan(M, std::move(All), From,
              map_to_vector(Order, [&](unsigned Old) { return Path[Old]; }));
}

StatementList rebuild(Model &M, Code Group, unsigned From,
                      ArrayRef<const Level *> Loops,
                      ArrayRef<Polynomial> OldVariables) {
  unsigned To = From + OldVariables.size();
  int Shift = int(Loops.size()) - int(OldVariables.size());
  auto Rename = [&](const Polynomial &P) {
    return renamed(M, P, From, OldVariables, Shift);
  };
  DenseMap<const Level *, const Level *> Copies;
  auto CopyOf = [&](const Level *Old) {
    const Level *&Copy = Copies[Old];
    if (!Copy) {
      Level New = *Old;
      New.Depth += Shift;
      New.First = Rename(New.First);
      New.Last = Rename(New.Last);
      transform(New.When, New.When.begin(), Rename);
      New.Warm |= !Loops.empty() && Loops.back()->Warm;
      Copy = M.add(std::move(New));
    }
    return Copy;
  };

  StatementList Result(Group.begin(), Group.end());
  for (auto [S, Old] : zip(Result, Group)) {
    S.rewrite(Rename);
    S.Path.truncate(From);
    append_range(S.Path, Loops);
    append_range(S.Path, map_range(drop_begin(Old.Path, To), CopyOf));
    for (Reference &Ref : S.Refs) {
      if (!Ref.isPrivateTo(From))
        continue;
      assert(Ref.Subscripts.size() >= To);
      Ref.Subscripts.resize(Ref.Subscripts.size() + Shift);
      for (auto [Depth, Subscript] : enumerate(Ref.Subscripts))
        Subscript = M.var(Depth);
    }
  }
  return Result;
}

StatementList permute(Model &M, Code Group, unsigned From,
                      ArrayRef<unsigned> Order, const LoopBand &Reordered) {
  return rebuild(
      M, Group, From,
      map_to_vector(Reordered.Loops, [&](const Level &L) { return M.add(L); }),
      variablesAfter(M, From, Order));
}

StatementList pieceOf(Model &M, Code Loop, Level Piece) {
  unsigned Depth = Piece.Depth;
  StatementList Result =
      rebuild(M, Loop, Depth, M.add(std::move(Piece)), M.var(Depth));
  DenseMap<const Array *, const Array *> Own;
  for (Statement &S : Result)
    for (Reference &Ref : S.Refs) {
      if (!Ref.isPrivateTo(Depth))
        continue;
      const Array *&Scalar = Own[Ref.Of];
      if (!Scalar)
        Scalar = &M.Arrays.emplace_back(*Ref.Of);
      Ref.Of = Scalar;
    }
  return Result;
}

std::pair<Level, Level> stripMine(Model &M, const Level &L, int64_t Size,
                                  unsigned Depth, unsigned InnerDepth) {
  Level Strips = L, Within = L;
  Strips.Depth = Depth;
  Strips.First = 0;
  Strips.OverStrips = true;
  Strips.Last = M.symbols().quotient(L.Last - L.First, Size);
  Within.Depth = InnerDepth;
  Within.First = L.First + M.var(Depth) * Size;
  Within.Last = M.symbols().min(L.Last, Within.First + (Size - 1));
  Within.When.clear();
  Within.Trips = std::min(L.Trips, double(Size));
  Strips.Trips = L.Trips / Within.Trips;
  return {Strips, Within};
}

bool hasScalarBetween(Code Group, unsigned From, unsigned Last) {
  return any_of(Group, [&](const Statement &S) {
    return any_of(S.Refs, [&](const Reference &Ref) {
      return Ref.isPrivateTo(From) && !Ref.isPrivateTo(Last);
    });
  });
}

bool isWellFormed(Code Body) {
  auto AllAffine = [](ArrayRef<Polynomial> All) {
    return all_of(All, isAffine);
  };
  return all_of(Body, [&](const Statement &S) {
    return AllAffine(S.OriginalTime) && all_of(S.Where, AllAffine) &&
           all_of(S.Nodes, [](const Node &N) { return N.Index.isValid(); }) &&
           all_of(S.Path,
                  [&](const Level *L) {
                    return isAffine(L->First) && isAffine(L->Last) &&
                           AllAffine(L->When);
                  }) &&
           all_of(S.Refs, [&](const Reference &Ref) {
             return Ref.Address.isValid() && AllAffine(Ref.Subscripts);
           });
  });
}

} // namespace nestfold
