#include "schedule/steps/Scan.h"
#include "schedule/steps/Text.h"

#include "llvm/IR/DataLayout.h"

using namespace llvm;

namespace nestfold::schedule {

void expand(Plan &P, Variable Loop, const Array &Local) {
  Path To = P.begin(Loop);
  if (!P)
    return;
  Kernel &K = P.kernel();
  size_t Depth = To.size() - 1;
  // The pieces of a loop each declare the array anew, so take the first.
  Path Owner;
  walk(To.back(), [&](const Node &N, PathRef Around) {
    if (Owner.empty() && isa<Alloc>(N) && cast<Alloc>(N).Of == &Local)
      Owner = Path(Around);
  });
  if (Owner.empty())
    return void(P.refuse("the loop declares no such array"));
  Owner.insert(Owner.begin(), To.begin(), To.end() - 1);

  SmallVector<Polynomial> Subscripts, Sizes;
  for (const For *L : loopsOf(PathRef(Owner).drop_front(Depth))) {
    std::optional<Window> Values = windowOf(K, L->index(), Owner, Depth);
    if (!Values)
      return void(P.refuse("a loop's trips have no bound"));
    Subscripts.push_back(L->index() - Values->Origin);
    Sizes.push_back(Values->Size);
  }
  Array Larger = makeBuffer(P, Local.Name, Local.Element, Sizes);
  if (!Local.isScalar()) {
    // Each cell of the new axes holds the whole of the old buffer.
    int64_t Cell = Larger.Strides.back().constantTerm();
    for (Polynomial &Bytes :
         concat<Polynomial>(Larger.Strides, MutableArrayRef(Larger.Bytes)))
      Bytes = *Bytes.dividedBy(Cell) * Local.Bytes;
    append_range(Larger.Strides, Local.Strides);
  }
  const Array &Buffer = K.add(std::move(Larger));

  Block Body = Owner.back()->Body;
  erase_if(Body, [&](const Node *N) { return declares(N, Local); });
  Body = redirect(K, Body, [&](const Access &A) -> std::optional<Access> {
    if (A.Of != &Local)
      return std::nullopt;
    Access Cell = cellOf(K, Buffer, Subscripts);
    append_range(Cell.Subscripts, A.Subscripts);
    return Cell;
  });
  Block With = replace(K, To.back(), PathRef(Owner).drop_front(Depth),
                       K.withBody(*Owner.back(), Body));
  With.insert(With.begin(), K.add(Alloc(Buffer)));
  // Accesses meet where they met before, so the original times still hold.
  P.commit(textOf("expand", Loop, StringRef(Local.Name)), Plan::Change::Shape,
           To, With);
}

} // namespace nestfold::schedule
