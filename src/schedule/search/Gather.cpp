// A sum that is scattered over its results becomes one that gathers its terms.
//
//   for i: for j = 0 .. m:     =>    for j = -m .. 0: for k:
//     C[i + j] += A[i] * B[j]          C[k] += A[k + j] * B[-j]

#include "schedule/search/Isolate.h"

using namespace llvm;

namespace nestfold::schedule {

void gatherSums(const Site &At) {
  if (At.Loops.size() < 2 || At.Body.size() != 1)
    return;
  const For &Outer = *At.Loops.end()[-2], &Hot = At.hot();
  const Statement &Sum = At.Body.front();
  const Access &Cell = Sum.target();
  std::optional<Polynomial> Stride = Cell.strideAlong(*Hot.Variable);
  if (!is_contained(make_pointee_range(Sum.Reads), Cell) || !Stride ||
      Stride->isZero() || Stride != Cell.strideAlong(*Outer.Variable))
    return;
  Plan P = At.From;
  isolate(P, Outer.Variable, Hot.Variable,
          allInside(P, Outer.Variable, Hot.Variable));
  reindex(P, Hot.Variable, Outer.index());
  permute(P, {Hot.Variable, Outer.Variable});
  reindex(P, Outer.Variable, -Hot.index());
  // The window is most likely shorter than the data, so it goes outside.
  permute(P, {Outer.Variable, Hot.Variable});
  At.offer(std::move(P), "gathered the sums of loop " + labelOf(*Hot.Variable));
}

} // namespace nestfold::schedule
