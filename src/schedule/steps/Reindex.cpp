#include "schedule/steps/Text.h"

using namespace llvm;

namespace nestfold::schedule {

void reindex(Plan &P, Variable Loop, const Polynomial &Offset) {
  Path To = P.begin(Loop);
  if (!P || Offset.isZero())
    return;
  Kernel &K = P.kernel();
  For L = cast<For>(*To.back());
  L.First += Offset;
  L.Last += Offset;
  L.Body = substitute(K, L.Body, *Loop, L.index() - Offset);
  P.commit(textOf("reindex", Loop, Offset), Plan::Change::Shape, To,
           K.add(std::move(L)));
}

} // namespace nestfold::schedule
