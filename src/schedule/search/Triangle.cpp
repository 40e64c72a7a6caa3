//   for i: for k = 0 .. i    =>    for each strip of i: for i in it:
//                                    for k = 0 .. the strip's first
//                                    for k = the rest

#include "schedule/search/Isolate.h"

using namespace llvm;

namespace nestfold::schedule {

void splitTriangle(const Site &At) {
  // A multiple of the rows and the widths of most tiles, and no more, since the
  // ragged edges are slow. Two loops make only one row of lanes.
  const int64_t Size = At.Loops.size() < 3              ? 8
                       : At.lanesFor(At.hot().Body) > 4 ? 48
                                                        : 24;
  auto Bounds = [](const For &Outer, const For *Inner) {
    return Inner->First.mentions(*Outer.Variable) ||
           Inner->Last.mentions(*Outer.Variable);
  };
  // A tile copes by itself with rows that differ in length.
  const auto *Found = find_if(At.Loops, [&](const For *Slope) {
    return any_of(At.Loops, [&](const For *Inner) {
      return Bounds(*Slope, Inner) &&
             stemOf(*Inner->Variable) != stemOf(*Slope->Variable) &&
             (At.isReduction(*Slope) || At.isReduction(*Inner));
    });
  });
  if (Found == At.Loops.end() || At.tripsOf(**Found) < 2 * Size)
    return;
  const For &Slope = **Found;

  Plan P = At.From;
  Polynomial First = originOf(P, Slope.Variable, Slope.Variable);
  Variable Strip = stripMine(P, Slope.Variable, Size, First);
  if (!P)
    return;
  // The strips go as far out as the loops around allow.
  auto KeepsApart = [&](const For &L) {
    return all_of(statementsOf(&L), [&](const Statement &S) {
      return all_of(S.accesses(), [&](const Access *A) {
        return A->isScalar() || !writes(L.Body, *A->Of) ||
               A->mentions(*L.Variable);
      });
    });
  };
  SmallVector<Variable> Order = {Strip};
  for (const auto *Inner = Found; Inner != At.Loops.begin(); --Inner) {
    const For &Outer = *Inner[-1];
    if (At.isReduction(Outer) || Bounds(Outer, &Slope) ||
        (Outer.onlyLoop() != *Inner &&
         (!is_contained(Outer.Body, *Inner) || !KeepsApart(Outer))))
      break;
    isolate(P, Outer.Variable, Strip, allInside(P, Outer.Variable, Strip));
    Order.insert(Order.begin() + 1, Outer.Variable);
  }
  permute(P, Order);

  Polynomial Start = First + Polynomial(*Strip) * Size;
  Range Whole{Start, Start + (Size - 1)};
  for (const For *L : At.Loops)
    if (const For *Now = P.loop(L->Variable); Now && Bounds(Slope, L))
      splitRange(
          P, L->Variable,
          {extreme(At.K.Symbols, Now->First, *Slope.Variable, Whole, true),
           extreme(At.K.Symbols, Now->Last, *Slope.Variable, Whole, false)});
  At.offer(std::move(P), "cut loop " + labelOf(*Slope.Variable) +
                             " into strips, and those into rectangles");
}

} // namespace nestfold::schedule
