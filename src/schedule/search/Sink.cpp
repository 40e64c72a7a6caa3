// A loop on whose variable a deeper loop starts or ends cannot run in lanes
// round that one. One level further in, it can be interchanged with it.
//
//   for j: for i > j:                      for i: for j < i:
//     for k = j .. i: s += X[k][j]   =>      for k = j .. i: s += X[k][j]
//     X[i][j] = s                            X[i][j] = s

#include "schedule/search/Isolate.h"

using namespace llvm;

namespace nestfold::schedule {

void sinkTriangle(const Site &At) {
  if (At.Loops.size() < 3)
    return;
  const For &Outer = *At.Loops.end()[-3], &Middle = *At.Loops.end()[-2];
  const For &Hot = At.hot();
  auto WalksDownColumn = [&](const Statement &S) {
    return any_of(S.accesses(), [&](const Access *A) {
      return motionOf(At.K, *A, *Outer.Variable) == Motion::Forward &&
             motionOf(At.K, *A, *Hot.Variable) == Motion::Scattered;
    });
  };
  if (!(Hot.First.mentions(*Outer.Variable) ||
        Hot.Last.mentions(*Outer.Variable)) ||
      none_of(At.Body, WalksDownColumn))
    return;
  Plan P = At.From;
  std::string Note = isolate(P, Outer.Variable, Middle.Variable,
                             allInside(P, Outer.Variable, Middle.Variable));
  permute(P, {Middle.Variable, Outer.Variable});
  At.offer(std::move(P), Note + "interchanged loops " +
                             labelOf(*Outer.Variable) + " and " +
                             labelOf(*Middle.Variable));
}

} // namespace nestfold::schedule
