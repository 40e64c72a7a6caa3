#include "schedule/extract/Draft.h"

using namespace llvm;

namespace nestfold::extract {

SmallVector<Reference *, 3> Reference::phases() const {
  auto *Self = const_cast<Reference *>(this);
  SmallVector<Reference *, 3> All = {Self};
  append_range(All, make_pointer_range(Self->Later));
  return All;
}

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

Polynomial Draft::entriesToCheck() const {
  Polynomial Count;
  auto Add = [&](const Footprint &Entries, int64_t Step) {
    Count += symbols().quotient(Entries.End - Entries.Begin, Step) + 1;
  };
  SmallVector<RowRanges, 0> Seen;
  for (const auto &[First, Second] : DisjointRows)
    for (const RowRanges &Rows : {First, Second})
      if (Rows.isTable() && !is_contained(Seen, Rows))
        Add(Seen.emplace_back(Rows).Entries, Rows.EntryStep);
  for (const RowWalk &Walk : RowWalks)
    Count += (Walk.Last - Walk.First + 1) * int64_t(Walk.Checks.size());
  for (const IndexTable &Table : IndexTables)
    Add(Table.Entries, Table.EntryStep);
  return Count;
}

} // namespace nestfold::extract
