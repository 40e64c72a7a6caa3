// A table that is filled while its columns are read cannot be packed ahead.

#include "schedule/search/Strategy.h"

using namespace llvm;

namespace nestfold::schedule {

void mirrorColumns(const Site &At) {
  // Filling the copy takes two loops, so a third must pay for it.
  if (At.Loops.size() < 3)
    return;
  const For &Outermost = *At.Loops.front();
  const Symbol &Inner = *At.hot().Variable;
  SmallVector<Statement, 0> All = statementsOf(Outermost.Body);
  for (auto [Number, S] : enumerate(All))
    for (auto [Place, Read] : enumerate(S.Reads)) {
      if (!S.isInside(At.hot()) || Read->Subscripts.size() != 2 ||
          !Read->Subscripts[0].mentions(Inner) ||
          Read->Subscripts[1].mentions(Inner) ||
          !writes(Outermost.Body, *Read->Of))
        continue;
      Plan P = At.From;
      mirror(P, Outermost.Variable, {unsigned(Number), unsigned(Place + 1)});
      At.offer(std::move(P), "kept a transposed copy of " + labelOf(*Read->Of) +
                                 " for loop " + labelOf(Inner));
    }
}

} // namespace nestfold::schedule
