// In step k, only the columns beyond k can have updates pending. So each access
// is the update, an exchange of two rows, in an earlier column, or elsewhere.

#include "analysis/Bounds.h"
#include "report/Describe.h"
#include "schedule/delay/Elimination.h"
#include "schedule/extract/Rows.h"

#include "llvm/Analysis/AliasAnalysis.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/Instructions.h"

using namespace llvm;

namespace nestfold::delay {
namespace {

class Separator {
public:
  explicit Separator(Elimination &E)
      : E(E), Memory(E.Memory), Values(E.values()), Cells(E.Cells) {}

  std::optional<Refusal> run();

private:
  void findExchange(Loop &L);
  bool takeCell(const Access &A);
  bool takeEntry(const Access &A);
  bool takeOther(const Access &A);
  bool noteFootprint(const Access &A);
  bool readsAllEntries() const;
  void assumeSmall(const Polynomial &Bytes, const BasicBlock *Where);
  void assumeLayout();

  Elimination &E;
  const Accesses &Memory;
  Counters &Values;
  const Matrix &Cells;
  /// The accesses that may reach beyond column k.
  SmallPtrSet<const Instruction *, 8> Far;
  /// The range of the subscript that has the short stride.
  std::optional<Polynomial> Lowest, Highest;
  /// What the rows of a table must miss, as offsets from each base.
  MapVector<const Symbol *, Footprint> Others;
};

} // namespace

void Separator::findExchange(Loop &L) {
  SmallVector<StoreInst *, 2> Stores;
  for (const Access &A : Memory.all())
    if (A.Writes && L.contains(A.I))
      Stores.push_back(dyn_cast<StoreInst>(A.I));
  const DominatorTree &DT = Values.facts().DT;
  if (Stores.size() != 2 || !all_of(Stores, [&](StoreInst *Store) {
        return Store && DT.dominates(Store->getParent(), L.getLoopLatch());
      }))
    return;
  Assumptions Needs;
  std::optional<Polynomial> Count = assumeFullCourse(Values, L, Needs);
  Exchange Found{&L, {}};
  SmallVector<const Instruction *, 4> Members(Stores.begin(), Stores.end());
  for (unsigned Side : {0U, 1U}) {
    auto *Load = dyn_cast<LoadInst>(Stores[1 - Side]->getValueOperand());
    std::optional<Cell> At = Cells.cellOf(*Memory.of(*Stores[Side]), L);
    // What it loads may be stale, and so must only move.
    if (!At || !Load || !Load->hasOneUse() || !L.contains(Load) ||
        !DT.dominates(Load, Stores[Side]) ||
        Cells.cellOf(*Memory.of(*Load), L) != At)
      return;
    bool RowMoves = At->Row.isValid() ? At->Row.mentions([&](const Symbol &S) {
      return S.Depth >= L.getLoopDepth();
    })
                                      : L.contains(At->Pointer);
    if (RowMoves)
      return;
    Found.Rows[Side] = *At;
    Members.push_back(Load);
  }
  auto Line = Found.Rows[0].Column.along(Values.counter(L));
  if (!Count || !Line || Line->Slope != 1 ||
      Found.Rows[0].Column != Found.Rows[1].Column ||
      !Bounds(Values, L.getLoopPreheader())
           .provesNonNegative(E.step() + 1 - Line->Rest, Needs))
    return;
  Polynomial Last = Line->Rest + *Count;
  if (!Last.isValid() || !Last.isInvariant())
    return;
  // It starts no later than the first pending column, and ends no sooner than
  // the last.
  E.Needs.add(Needs);
  E.Needs.nonNegative(Last - E.LastColumn, Purpose::TripCount);
  E.Exchanges.push_back(Found);
  Far.insert(Members.begin(), Members.end());
}

/// Addresses wrap, while the guard computes in 64 bits.
void Separator::assumeSmall(const Polynomial &Bytes, const BasicBlock *Where) {
  int64_t Limit =
      maxIntN(std::min(Values.facts().DL.getPointerSizeInBits(), 53U));
  E.Needs.nonNegative(Limit - Bytes, Purpose::NoWrap, Where);
  E.Needs.nonNegative(Limit + Bytes, Purpose::NoWrap, Where);
}

bool Separator::takeCell(const Access &A) {
  std::optional<Cell> At = Cells.cellOf(A, E.outer());
  if (!At)
    return false;
  const BasicBlock *Block = A.I->getParent();
  Bounds Range(Values, Block);
  // The update must not write its own multiplier.
  int64_t Margin = A.I == E.Multiplier && E.MultiplierAddress;
  if (!Far.contains(A.I) &&
      !Range.provesNonNegative(E.step() - Margin - At->Column, E.Needs) &&
      !Range.provesNonNegative(At->Column - E.LastColumn - 1, E.Needs))
    return false;
  const Polynomial &Short = Cells.IsRowMajor ? At->Column : At->Row;
  std::optional<Polynomial> Low = Range.lowest(Short, E.Needs),
                            High = Range.highest(Short, E.Needs);
  if (!Low || !High)
    return false;
  Lowest = Values.symbols().min(Lowest.value_or(*Low), *Low);
  Highest = Values.symbols().max(Highest.value_or(*High), *High);
  assumeSmall(*A.Address - Polynomial(*A.base()), Block);
  E.DependsOnData |= At->Row.mentions(std::mem_fn(&Symbol::isOpaque));
  return Lowest->isValid() && Highest->isValid();
}

bool Separator::noteFootprint(const Access &A) {
  std::optional<Footprint> Own = Memory.footprintOf(A, E.Needs);
  if (!Own)
    return false;
  Polynomial Base(*A.base());
  Footprint Offsets{Own->Begin - Base, Own->End - Base};
  Footprint &Hull = Others.insert({A.base(), Offsets}).first->second;
  Hull = {Values.symbols().min(Hull.Begin, Offsets.Begin),
          Values.symbols().max(Hull.End, Offsets.End)};
  return (Hull.End - Hull.Begin).isValid();
}

/// The table only ever holds the rows that it started with.
bool Separator::takeEntry(const Access &A) {
  std::optional<Polynomial> Row = Cells.entryOf(A);
  if (!Row)
    return Cells.missesEntries(A) && noteFootprint(A);
  E.Needs.nonNegative(*Row, Purpose::InsideRow, A.I->getParent());
  E.Needs.nonNegative(E.LastRow - *Row, Purpose::InsideRow, A.I->getParent());
  for (const Access &Write : Memory.all())
    if (Write.Writes && !Cells.holds(Write) && !Cells.isInTable(Write))
      E.Needs.disjoint(Write, A);
  E.DependsOnData |= A.Writes;
  return noteFootprint(A) &&
         (!A.Writes || (Cells.isRowPointer(*A.I->getOperand(0)) &&
                        !E.outer().contains(A.I)));
}

bool Separator::takeOther(const Access &A) {
  if (!Cells.hasTable()) {
    for (const Access &Own : Memory.all())
      if (Far.contains(Own.I) && (A.Writes || Own.Writes))
        E.Needs.disjoint(Own, A);
    return true;
  }
  return !Memory.mayAlias(A, E.Store) || (A.base() && noteFootprint(A));
}

/// Whether the first step cannot finish its update without touching each entry,
/// even if it skips rows.
bool Separator::readsAllEntries() const {
  Polynomial Target = E.step() + 1 + Polynomial(Values.counter(E.Rows));
  if (none_of(Memory.all(), [&](const Access &A) {
        return Cells.entryOf(A) == Target &&
               (!E.MaySkipRows || Values.facts().DT.dominates(
                                      A.I->getParent(), E.Rows.getLoopLatch()));
      }))
    return false;
  const LoopInfo &LI = Values.facts().LI;
  SmallSetVector<const BasicBlock *, 16> Behind;
  SmallPtrSet<const BasicBlock *, 4> Witnesses;
  for (const Access &A : Memory.all()) {
    const BasicBlock *Block = A.I->getParent();
    std::optional<Polynomial> Row = Cells.entryOf(A);
    if (Row && Row == E.step())
      Witnesses.insert(Block);
    else if (const Loop *L = LI.getLoopFor(Block);
             Row && L->getHeader() == Block && L != &E.Steps &&
             Values.symbols().substitute(*Row, Values.counter(*L), 0) ==
                 E.step())
      Witnesses.insert(Block);
  }
  Behind.insert(E.MaySkipRows ? E.Rows.getLoopLatch() : E.Store.I->getParent());
  for (size_t Next = 0; Next < Behind.size(); ++Next) {
    if (Witnesses.contains(Behind[Next]))
      continue;
    if (Behind[Next] == E.Steps.getHeader())
      return false;
    for (const BasicBlock *From : predecessors(Behind[Next]))
      Behind.insert(From);
  }
  return true;
}

/// Cells with different subscripts must have different addresses.
void Separator::assumeLayout() {
  const Polynomial &Size = E.Store.Size;
  if (!Cells.hasTable()) {
    auto [Long, Short] = Cells.IsRowMajor
                             ? std::pair(Cells.RowStride, Cells.ColumnStride)
                             : std::pair(Cells.ColumnStride, Cells.RowStride);
    E.Needs.equal(Short, Size, Purpose::Stride);
    E.Needs.nonNegative(Long - (*Highest - *Lowest + 1) * Size,
                        Purpose::InsideRow);
    return;
  }
  extract::RowRanges Rows{
      {Cells.Origin, Cells.Origin + E.LastRow * Cells.RowStride},
      Cells.RowStride.constantTerm(),
      {Cells.Offset + *Lowest * Size, Cells.Offset + (*Highest + 1) * Size}};
  E.DisjointRows.push_back({Rows, Rows});
  for (auto &[Base, Hull] : Others) {
    assumeSmall(Hull.Begin, nullptr);
    assumeSmall(Hull.End, nullptr);
    Polynomial Start(*Base);
    E.DisjointRows.push_back(
        {Rows, {{}, 0, {Start + Hull.Begin, Start + Hull.End}}});
  }
  // The rows are compared with the fields only after the first step has begun.
  // Until then, their types must tell them apart.
  for (const Access &Write : Memory.all())
    for (const Access &Field : Memory.all())
      if (Write.Writes && !Field.Writes && Cells.holds(Write) &&
          extract::cannotRedirect(Write, Field, Values.facts().AA))
        E.Needs.checkedByCaller(Write, Field);
}

std::optional<Refusal> Separator::run() {
  Far.insert(E.Store.I);
  for (auto [V, Role] : E.Operands)
    if (Role == Elimination::Operand::Target ||
        Role == Elimination::Operand::Pivot)
      Far.insert(cast<Instruction>(V));
  for (Loop *L : E.Steps.getSubLoops())
    if (L->isInnermost())
      findExchange(*L);
  E.DependsOnData = !E.Exchanges.empty() || !E.Steps.getExitingBlock();

  // The log is applied before a call, and then closed. That is no loss if the
  // call is rare.
  for (Instruction *Effect : Memory.effects())
    if (!isa<CallInst>(Effect) ||
        Values.facts().LI.getLoopFor(Effect->getParent()) != &E.Steps ||
        Values.facts().DT.dominates(Effect, E.Store.I) ||
        Values.facts().DT.dominates(Effect,
                                    E.Steps.getLoopLatch()->getTerminator()))
      return refuseEffect(*Effect);

  for (const Access &A : Memory.all()) {
    E.Needs.add(A.Needs);
    if (!(Cells.holds(A)       ? takeCell(A)
          : Cells.isInTable(A) ? takeEntry(A)
                               : takeOther(A)))
      return refuse(Cells.holds(A) ? Reason::SameArray : Reason::MayOverlap,
                    describe(*E.Store.I), describe(*A.I));
  }
  if (Cells.hasTable() &&
      !(readsAllEntries() && (Cells.Element->isFloatingPointTy() ||
                              extract::cannotRedirect(E.Store, *Cells.EntryLoad,
                                                      Values.facts().AA))))
    return refuse(Reason::Uncheckable, "the table of rows");
  assumeLayout();
  return std::nullopt;
}

std::optional<Refusal> separatePending(Elimination &E) {
  return Separator(E).run();
}

} // namespace nestfold::delay
