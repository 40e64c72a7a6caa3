// A sum that is scattered over its results becomes one that gathers its terms.
//
//   for i: for j:              =>    for i: for k = i .. i + m:
//     C[i + j] += A[i] * B[j]          C[k] += A[i] * B[k - i]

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
  std::string Note = "gathered the sums of loop " + labelOf(*Hot.Variable);
  Plan P = At.From;
  isolate(P, Outer.Variable, Hot.Variable,
          allInside(P, Outer.Variable, Hot.Variable));
  reindex(P, Hot.Variable, Outer.index());
  At.offer(P, Note);

  // With a short window, all results but the borders have as many terms.
  permute(P, {Hot.Variable, Outer.Variable});
  reindex(P, Outer.Variable, -Hot.index());
  At.offer(std::move(P), Note + " one by one");
}

} // namespace nestfold::schedule
