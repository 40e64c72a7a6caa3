#include "schedule/ir/Simplify.h"
#include "schedule/ir/Verifier.h"
#include "schedule/steps/Text.h"

using namespace llvm;

namespace nestfold::schedule {

void fuse(Plan &P, ArrayRef<Variable> Loops) {
  Path To = P.begin(Loops.empty() ? nullptr : Loops.front());
  if (!P || Loops.size() == 1)
    return;
  Kernel &K = P.kernel();
  PathRef Outside = PathRef(To).drop_back();
  Block Siblings(Outside.empty() ? P.root() : BlockRef(Outside.back()->Body));
  size_t Start = find(Siblings, To.back()) - Siblings.begin();
  BlockRef Row = BlockRef(Siblings).drop_front(Start).take_front(Loops.size());
  if (!equal(Row, map_range(Loops, [&](Variable V) { return P.loop(V); })))
    return void(P.refuse("the loops do not stand in a row"));

  For Whole = cast<For>(*To.back());
  Whole.Body.clear();
  for (const For *L : loopsOf(Row)) {
    if (L->Order != LoopKind::Serial)
      return void(P.refuse("a loop has its kind already"));
    Whole.First = K.Symbols.min(Whole.First, L->First);
    Whole.Last = K.Symbols.max(Whole.Last, L->Last);
    append_range(Whole.Body,
                 under(K, {Whole.index() - L->First, L->Last - Whole.index()},
                       substitute(K, L->Body, *L->Variable, Whole.index())));
  }
  Block Fused = simplify(K, K.add(std::move(Whole)), domainOf(Outside));
  if (!isWithinBudget(Fused))
    return void(P.refuse("its bounds or subscripts have grown too large"));
  Siblings.erase(Row.begin(), Row.end());
  Siblings.insert(Siblings.begin() + Start, Fused.begin(), Fused.end());
  if (Outside.empty())
    P.commit(textOf("fuse", Loops), Plan::Change::Order, Siblings);
  else
    P.commit(textOf("fuse", Loops), Plan::Change::Order, Outside,
             K.withBody(*Outside.back(), Siblings));
}

} // namespace nestfold::schedule
