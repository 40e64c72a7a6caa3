#include "schedule/model/Tighten.h"

using namespace llvm;

namespace nestfold {

bool follows(const Polynomial &P, const Constraints &Given) {
  auto IsGiven = [&](const Polynomial &Part) {
    return Part.asConstant() >= 0 ||
           any_of(Given, [&](const Polynomial &Known) {
             return (Part - Known).asConstant() >= 0;
           });
  };
  Constraints Parts;
  addConstraint(P, Parts);
  return IsGiven(P) || all_of(Parts, IsGiven);
}

bool restrictLoop(Model &M, Level &L, const Polynomial &P) {
  std::optional<Polynomial::Line> Line = P.along(M.dim(L.Depth));
  std::optional<int64_t> Slope = Line ? Line->Slope.asConstant() : std::nullopt;
  if (!Slope)
    return false;
  if (*Slope == 0) {
    addConstraint(P, L.When);
    return true;
  }
  SymbolTable &Symbols = M.symbols();
  Polynomial Room = Symbols.quotient(Line->Rest, std::abs(*Slope));
  Polynomial Bound =
      *Slope > 0 ? Symbols.max(L.First, -Room) : Symbols.min(L.Last, Room);
  if (!Bound.isValid())
    return false;
  (*Slope > 0 ? L.First : L.Last) = Bound;
  return true;
}

/// A rotated loop has a guard that only says that it runs.
static void dropImpliedConditions(const Model &M, Statement &S) {
  Constraints Given = M.boundsOf(S.Path);
  for (const Level *L : S.Path)
    addConstraint(L->Last - L->First, Given);
  for (Constraints &Alternative : S.Where)
    erase_if(Alternative, [&](auto &P) { return follows(P, Given); });
  if (is_contained(S.Where, Constraints()))
    S.Where = {{}};
}

void tightenLoops(Model &M, MutableArrayRef<Statement> Body, unsigned Depth) {
  for (Statement &S : Body)
    dropImpliedConditions(M, S);
  for (Code Part : partsOf(Body, Depth)) {
    const Level *Old = loopOf(Part, Depth);
    if (!Old)
      continue;
    Level New = *Old;
    for (const Polynomial &P : Part.front().Where.front()) {
      auto Requires = [&](const Statement &S) {
        return all_of(S.Where, [&](auto &All) { return follows(P, All); });
      };
      if (!M.variesFrom(P, Depth + 1) && all_of(Part, Requires))
        restrictLoop(M, New, P);
    }
    auto Inside = Body.slice(Part.begin() - Body.begin(), Part.size());
    const Level *Tight = M.add(std::move(New));
    for (Statement &S : Inside)
      S.Path[Depth] = Tight;
    tightenLoops(M, Inside, Depth + 1);
  }
}

} // namespace nestfold
