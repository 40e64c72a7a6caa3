#include "schedule/steps/Text.h"

using namespace llvm;

namespace nestfold::schedule {

Variable embed(Plan &P, Variable Parent, unsigned Child,
               const Polynomial &Index, const Symbol &Like) {
  Path To = Parent ? P.begin(Parent) : Path();
  if (!P)
    return nullptr;
  BlockRef Siblings = Parent ? BlockRef(To.back()->Body) : P.root();
  if (Child >= Siblings.size() || isa<Alloc>(Siblings[Child]))
    return P.refuse("there is no such statement");
  To.push_back(Siblings[Child]);
  const For *Once =
      P.kernel().add(For(*P.fresh(Like), Index, Index, To.back()));
  P.commit(textOf("embed", Parent, Child, Index, &Like), Plan::Change::Shape,
           To, Once);
  return Once->Variable;
}

} // namespace nestfold::schedule
