//   for x: for k: A[max(x + k, 0)]    =>    x near the edge: as it was
//                                           the interior: A[x + k]

#include "schedule/ir/Simplify.h"
#include "schedule/search/Strategy.h"

using namespace llvm;

namespace nestfold::schedule {

/// Of each clamp on \p Loop in \p P, keeps the arm that moves with it, or else
/// the other. Adds to \p Needs when the result is equal to \p P.
static Polynomial unclamp(const Site &At, const Polynomial &P,
                          const Symbol &Loop, bool KeepsMoving,
                          Constraints &Needs) {
  return At.K.Symbols.substitute(
      P, [&](const Symbol &S) -> std::optional<Polynomial> {
        if (!S.selects())
          return std::nullopt;
        const Polynomial &A = S.Operands[S.Operands.size() - 2],
                         &B = S.Operands.back();
        bool TakesA = A.mentions(Loop) == KeepsMoving;
        auto IsLoaded = [&](const Symbol &Part) { return Part.isLoaded(); };
        if (S.Kind == Symbol::Choice && S.Operands[0].mentions(Loop) &&
            (rangeOf(A - B).within({-1, 1}) || (A - B).mentions(IsLoaded)))
          TakesA = At.inTheMiddle(S.Operands[0]) >= 0;
        else if (A.mentions(Loop) == B.mentions(Loop))
          return std::nullopt;
        Polynomial Kept = unclamp(At, TakesA ? A : B, Loop, KeepsMoving, Needs);
        const Polynomial &Dropped = TakesA ? B : A;
        if (S.Kind != Symbol::Choice) {
          addConstraint(S.Kind == Symbol::Min ? Dropped - Kept : Kept - Dropped,
                        Needs);
        } else {
          Polynomial Test =
              unclamp(At, S.Operands[0], Loop, KeepsMoving, Needs);
          addConstraint(TakesA ? Test : -Test - 1, Needs);
        }
        return Kept;
      });
}

/// Where in \p L nothing around or in \p S is clamped or skipped.
static std::optional<Range> interiorOf(const Site &At, const For &L,
                                       const Statement &S) {
  SymbolTable &Symbols = At.K.Symbols;
  Constraints Needs;
  SmallVector<For, 0> Inner;
  for (const Node *N : drop_begin(S.Around, At.depthOf(L) + 1)) {
    if (const auto *Loop = dyn_cast<For>(N))
      Inner.emplace_back(*Loop->Variable,
                         unclamp(At, Loop->First, *L.Variable, false, Needs),
                         unclamp(At, Loop->Last, *L.Variable, false, Needs));
    else if (!Inner.empty() || &L == &At.hot())
      addDomain(*N, Needs);
  }
  for (const Access *A : S.accesses())
    for (const Polynomial &Subscript : A->Subscripts)
      unclamp(At, Subscript, *L.Variable, /*KeepsMoving=*/true, Needs);

  Range Interior{L.First, L.Last};
  Path Loops(make_pointer_range(Inner));
  for (const Polynomial &P : Needs)
    if (P.mentions(*L.Variable) &&
        !restrictRange(Symbols, Interior, *L.Variable,
                       extreme(At.K, P, Loops, /*Greatest=*/false)))
      return std::nullopt;
  return Interior;
}

void splitBorders(const Site &At) {
  const Statement &Busiest = *max_element(At.Body, [](auto &A, auto &B) {
    auto InMemory = [](const Access *Place) { return !Place->isScalar(); };
    return count_if(A.accesses(), InMemory) < count_if(B.accesses(), InMemory);
  });
  for (const For *L : At.Loops) {
    std::optional<Range> Interior = interiorOf(At, *L, Busiest);
    if (!Interior ||
        (Interior->First == L->First && Interior->Last == L->Last) ||
        any_of(At.Loops, [&](const For *Strip) {
          return Strip != L && stemOf(*Strip->Variable) == stemOf(*L->Variable);
        }))
      continue;
    Plan P = At.From;
    splitRange(P, L->Variable, *Interior);
    At.offer(std::move(P),
             "split the borders off loop " + labelOf(*L->Variable));
  }
}

} // namespace nestfold::schedule
