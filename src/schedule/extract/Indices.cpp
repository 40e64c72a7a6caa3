#include "schedule/extract/Indices.h"

#include "analysis/Bounds.h"
#include "analysis/GuardPlan.h"
#include "schedule/extract/Entries.h"

#include "llvm/IR/Instructions.h"

using namespace llvm;

namespace nestfold::extract {

static bool isEntry(const Symbol &S) { return S.Kind == Symbol::Row; }

bool isIndexed(const Access &A) {
  return (*A.Address - Polynomial(*A.base())).mentions(isEntry);
}

/// Null if the guard cannot read the entries that \p Block finds \p Load at.
static IndexTable *tableOf(Draft &M, const Accesses &Memory,
                           const Control &Flow, const Symbol &Load,
                           const BasicBlock &Block) {
  constexpr size_t MaxTables = 16;
  std::optional<EntryRange> Entries =
      Load.isPointer() ? std::nullopt : entriesOf(M, Memory, Flow, Load, Block);
  if (!Entries || !Entries->Step)
    return nullptr;
  for (IndexTable &Known : M.IndexTables)
    if (Known.Load == &Load && Known.Entries == Entries->Ends)
      return &Known;
  if (M.IndexTables.size() == MaxTables)
    return nullptr;
  return &M.IndexTables.emplace_back(IndexTable{
      &Load, Entries->Ends, Entries->Step, &M.symbols().variable(0, Load.Range),
      &M.symbols().variable(0, Load.Range)});
}

static std::optional<Footprint> indexedFootprint(Draft &M,
                                                 const Accesses &Memory,
                                                 const Control &Flow,
                                                 const Access &A) {
  const BasicBlock &Block = *A.I->getParent();
  SymbolTable &Symbols = M.symbols();
  // Each entry is taken to be the lowest at first, and then either extreme.
  SmallMapVector<const Symbol *, const Symbol *, 2> Extremes;
  Polynomial Base(*A.base());
  Polynomial Offset = Symbols.substitute(
      *A.Address - Base, [&](const Symbol &S) -> std::optional<Polynomial> {
        if (!isEntry(S))
          return std::nullopt;
        const IndexTable *Table = tableOf(M, Memory, Flow, S, Block);
        if (!Table)
          return Polynomial::invalid();
        Extremes[Table->Lowest] = Table->Highest;
        return Polynomial(*Table->Lowest);
      });
  if (!Offset.isValid())
    return std::nullopt;
  Assumptions Needs;
  Bounds Range(M.Values, &Block);
  std::optional<Polynomial> Begin = Range.lowest(Offset, Needs);
  std::optional<Polynomial> End = Range.highest(Offset + A.Size, Needs);
  if (!Begin || !End)
    return std::nullopt;
  for (const Symbol *Lowest : make_first_range(Extremes))
    if (!Begin->along(*Lowest) || !End->along(*Lowest) ||
        any_of(Needs.Inequalities,
               [&](auto &Need) { return Need.Value.mentions(*Lowest); }))
      return std::nullopt;
  for (auto [Lowest, Highest] : Extremes) {
    Begin = Symbols.min(
        *Begin, Symbols.substitute(*Begin, *Lowest, Polynomial(*Highest)));
    End = Symbols.max(*End,
                      Symbols.substitute(*End, *Lowest, Polynomial(*Highest)));
  }
  M.Needs.add(Needs);
  return Footprint{Base + *Begin, Base + *End};
}

bool separateIndexed(Draft &M, const Accesses &Memory, const Control &Flow,
                     const Access &Write, const Access &Indexed) {
  if (!Memory.mayAlias(Write, Indexed))
    return true;
  std::optional<Footprint> Written = Memory.footprintOf(Write, M.Needs);
  std::optional<Footprint> Read = indexedFootprint(M, Memory, Flow, Indexed);
  if (!Written || !Read)
    return false;
  Polynomial Gap =
      M.symbols().max(Written->Begin - Read->End, Read->Begin - Written->End);
  if (!is_contained(M.IndexChecks, Gap))
    M.IndexChecks.push_back(Gap);
  return Gap.isValid() && M.IndexChecks.size() <= GuardPlan::MaxOverlapChecks;
}

void assumeNeighbours(Draft &M, const Accesses &Memory, const Control &Flow) {
  SymbolTable &Symbols = M.symbols();
  for (Statement &S : M.Body) {
    const CountedLoop *L = S.Path.empty() ? nullptr : S.Path.back();
    if (!L || !L->Source || !L->Last.isInvariant())
      continue;
    const Symbol &Counter = M.Values.counter(*L->Source);
    auto WalksAlong = [&](const Array *Of) {
      return any_of(M.Body, [&](const Statement &Other) {
        return any_of(Other.Refs, [&](const Reference &Ref) {
          auto Line = Ref.Of == Of ? Ref.Subscripts.back().along(Counter)
                                   : std::nullopt;
          return Line && Line->Slope == 1;
        });
      });
    };
    auto Replace = [&](const Symbol &Load,
                       const BasicBlock &Block) -> std::optional<Polynomial> {
      auto Entry =
          isEntry(Load) ? Load.Operands[0].along(Counter) : std::nullopt;
      IndexTable *Table = Entry && Entry->Rest.isInvariant()
                              ? tableOf(M, Memory, Flow, Load, Block)
                              : nullptr;
      if (!Table || Entry->Slope != Table->EntryStep ||
          Table->Entries !=
              Footprint{Entry->Rest, Entry->Rest + L->Last * Entry->Slope})
        return std::nullopt;
      if (!Table->Shift)
        Table->Shift =
            &Symbols.variable(0, {-IndexTable::MaxShift, IndexTable::MaxShift});
      Polynomial Number(Counter), Own(Load);
      return Symbols.choice(
          Number - IndexTable::Margin,
          Symbols.choice(L->Last - IndexTable::Margin - Number,
                         Number + Polynomial(*Table->Shift), Own),
          Own);
    };
    for (Reference &Ref : S.Refs)
      if (Ref.Source && Ref.Later.empty() && isIndexed(*Ref.Source) &&
          WalksAlong(Ref.Of))
        Ref.Subscripts.back() =
            Symbols.substitute(Ref.Subscripts.back(), [&](const Symbol &Load) {
              return Replace(Load, *Ref.Source->I->getParent());
            });
  }
}

} // namespace nestfold::extract
