#include "schedule/steps/Text.h"

using namespace llvm;

namespace nestfold::schedule {

Variable stripMine(Plan &P, Variable Loop, int64_t Size,
                   const Polynomial &Origin) {
  Path To = P.begin(Loop);
  if (!P)
    return nullptr;
  if (Size < 1)
    return P.refuse("a strip has no iterations");
  SymbolTable &Symbols = P.kernel().Symbols;
  For Within = cast<For>(*To.back());
  For Strips(*P.fresh(*Loop), Symbols.quotient(Within.First - Origin, Size),
             Symbols.quotient(Within.Last - Origin, Size));
  Strips.Location = Within.Location;
  Polynomial Start = Origin + Strips.index() * Size;
  Within.First =
      Within.First == Origin ? Start : Symbols.max(Within.First, Start);
  Within.Last = Symbols.min(Within.Last, Start + (Size - 1));
  Strips.Body = {P.kernel().add(std::move(Within))};
  P.commit(textOf("stripMine", Loop, Size, Origin), Plan::Change::Shape, To,
           P.kernel().add(Strips));
  return Strips.Variable;
}

} // namespace nestfold::schedule
