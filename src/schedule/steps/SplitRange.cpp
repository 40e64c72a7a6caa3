#include "schedule/ir/Simplify.h"
#include "schedule/steps/Text.h"

using namespace llvm;

namespace nestfold::schedule {

Pieces splitRange(Plan &P, Variable Loop, const Range &Middle) {
  Path To = P.begin(Loop);
  if (!P)
    return {};
  Kernel &K = P.kernel();
  const auto &Whole = cast<For>(*To.back());
  Constraints Known = domainOf(PathRef(To).drop_back());
  Block All;
  auto Add = [&](const Polynomial &First, const Polynomial &Last,
                 bool KeepsNames) -> Variable {
    For Piece = Whole;
    Piece.First = K.Symbols.max(Whole.First, First);
    Piece.Last = K.Symbols.min(Whole.Last, Last);
    Block Nodes = simplify(K, K.add(std::move(Piece)), Known);
    if (!KeepsNames)
      Nodes = P.renamed(Nodes);
    append_range(All, Nodes);
    const Node *Top = Nodes.empty() ? nullptr : Nodes.front();
    while (isa_and_nonnull<If>(Top))
      Top = Top->Body.front();
    return Top ? cast<For>(Top)->Variable : nullptr;
  };
  Pieces Made;
  if (Middle.First != Whole.First)
    Made.Before = Add(Whole.First, Middle.First - 1, false);
  Made.Middle = Add(Middle.First, Middle.Last, true);
  if (Middle.Last != Whole.Last)
    Made.After =
        Add(K.Symbols.max(Middle.First, Middle.Last + 1), Whole.Last, false);
  P.commit(textOf("splitRange", Loop, Middle.First, Middle.Last),
           Plan::Change::Shape, To, All);
  return Made;
}

} // namespace nestfold::schedule
