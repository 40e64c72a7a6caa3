#include "schedule/extract/Draft.h"

using namespace llvm;

namespace nestfold::extract {

void Statement::rewrite(function_ref<Polynomial(const Polynomial &)> Change) {
  for (Constraints &Alternative : Where)
    for (Polynomial &P : Alternative)
      P = Change(P);
  for (Reference &Ref : Refs) {
    Ref.Address = Change(Ref.Address);
    for (Polynomial &P : Ref.Subscripts)
      P = Change(P);
  }
  for (Node &N : Nodes)
    N.Index = Change(N.Index);
}

bool writes(Statements Body, const Array *Of) {
  return any_of(Body, [&](auto &S) { return S.target().Of == Of; });
}

Draft::Draft(Counters &Values) : Values(Values) {
  // A memset adds a loop.
  for (unsigned Depth = 0; Depth <= MaxDepth; ++Depth)
    Dims.push_back(&symbols().variable(Depth + 1));
}

bool Draft::variesFrom(const Polynomial &P, unsigned Depth) const {
  return P.mentions([&](const Symbol &S) {
    return S.Kind == Symbol::Variable && S.Depth > Depth;
  });
}

Polynomial Draft::countOf(const RowRanges &Rows) const {
  if (!Rows.Row)
    return 1;
  return symbols().quotient(Rows.Entries.End - Rows.Entries.Begin,
                            Rows.EntryStep) +
         1;
}

} // namespace nestfold::extract
