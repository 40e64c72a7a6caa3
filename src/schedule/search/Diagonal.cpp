//   for i: for j:            for each strip of i: for i in it:
//     where j != i: ...  =>    j before the strip;  j in it, with the test;
//                              j after it

#include "schedule/search/Isolate.h"

using namespace llvm;

namespace nestfold::schedule {

/// The loop with whose variable \p Branch compares that of the hot loop, and
/// the value that it takes for equal.
static std::pair<const For *, Polynomial> diagonalOf(const Site &At,
                                                     const If &Branch) {
  if (Branch.Where.size() != 2 || Branch.Where[0].size() != 1 ||
      Branch.Where[1].size() != 1 ||
      Branch.Where[0][0] + Branch.Where[1][0] != -2)
    return {};
  auto Line = (Branch.Where[0][0] + 1).along(*At.hot().Variable);
  if (!Line || (Line->Slope != 1 && Line->Slope != -1))
    return {};
  Polynomial Point = -Line->Rest * Line->Slope;
  for (const For *L : drop_end(At.Loops))
    if ((Point - L->index()).isInvariant())
      return {L, Point};
  return {};
}

void splitDiagonal(const Site &At) {
  for (const Statement &S : At.Body)
    for (const Node *N : drop_begin(S.Around, At.depthOf(At.hot()) + 1)) {
      if (!isa<If>(N))
        break;
      auto [Rows, Point] = diagonalOf(At, cast<If>(*N));
      if (!Rows)
        continue;
      int64_t Size = At.lanesFor(At.hot().Body);
      Plan P = At.From;
      Polynomial First = originOf(P, Rows->Variable, Rows->Variable);
      Variable Strip = stripMine(P, Rows->Variable, Size, First);
      if (!P || Size == 1)
        return;
      Polynomial Start =
          Point - Rows->index() + First + Polynomial(*Strip) * Size;
      splitRange(P, At.hot().Variable, {Start, Start + (Size - 1)});
      return At.offer(std::move(P), "split the diagonal off loop " +
                                        labelOf(*At.hot().Variable));
    }
}

} // namespace nestfold::schedule
