#include "schedule/steps/Text.h"

using namespace llvm;

namespace nestfold::schedule {

void parallelize(Plan &P, Variable Loop, unsigned Runs,
                 const Polynomial &Surplus) {
  Path To = P.begin(Loop);
  if (!P)
    return;
  For L = cast<For>(*To.back());
  bool IsNested = false;
  walk(L.Body, [&](const Node &N, PathRef) {
    IsNested |= isa<For>(N) && cast<For>(N).Order == LoopKind::Threads;
  });
  if (IsNested || any_of(loopsOf(To), [](const For *Each) {
        return Each->Order != LoopKind::Serial;
      }))
    return void(P.refuse("a loop has its kind already"));
  if (!Runs || !hasLoop(L.Body))
    return void(P.refuse("a thread would have no loop to run"));
  for (const Statement &S : statementsOf(L.Body, To))
    if (S.target().isScalar() &&
        privateDepth(S.Around, *S.target().Of) < To.size())
      return void(P.refuse("its iterations share a scalar"));

  L.Order = LoopKind::Threads;
  L.Width = Runs;
  L.Surplus = Surplus;
  P.requireParallel(Loop);
  P.commit(textOf("parallelize", Loop, Runs, Surplus), Plan::Change::Shape, To,
           P.kernel().add(std::move(L)));
}

} // namespace nestfold::schedule
