#include "schedule/extract/Rows.h"

#include "analysis/Bounds.h"
#include "report/Describe.h"

#include "llvm/IR/Instructions.h"
#include "llvm/Support/CheckedArithmetic.h"

using namespace llvm;

namespace nestfold::extract {

/// The guard reads the entries from \p First to \p Last. That is safe if the
/// nest is sure to read two entries of the table that enclose them.
static bool assumeReadable(Draft &M, const Accesses &Memory,
                           const Control &Flow, const Polynomial &First,
                           const Polynomial &Last) {
  auto IsCompound = [](const Symbol &S) {
    return S.Depth && S.Kind != Symbol::Counter;
  };
  const Access *Best = nullptr;
  std::optional<Footprint> Read;
  for (const Access &Entry : Memory.all()) {
    const BasicBlock &Block = *Entry.I->getParent();
    if (Entry.base() != baseOf(First) || !Flow.runs(Block) ||
        Flow.reachOf(Block).Where != Condition{{}} ||
        !Flow.reachOf(Block).Tests.empty() ||
        Entry.Address->mentions(IsCompound) ||
        any_of(Flow.pathOf(Block), [&](const CountedLoop *L) {
          return L->Last.mentions(IsCompound);
        }))
      continue;
    std::optional<Footprint> Bytes = Memory.footprintOf(Entry, M.Needs);
    if (Bytes && (!Best || Bytes->End - Entry.Size == Last)) {
      Best = &Entry;
      Read = Bytes;
    }
  }
  if (!Best)
    return false;
  M.Needs.nonNegative(First - Read->Begin, Purpose::InsideRow);
  M.Needs.nonNegative(Read->End - Last - M.Values.facts().DL.getPointerSize(),
                      Purpose::InsideRow);
  return true;
}

/// A number that divides \p P, whatever its symbols are.
static int64_t granuleOf(const Polynomial &P) {
  int64_t Granule = 0;
  for (const Polynomial::Term &T : P.terms()) {
    int64_t Part = T.Coefficient;
    if (T.Factors.size() == 1 && T.Factors[0]->selects()) {
      auto Arms = ArrayRef(T.Factors[0]->Operands).take_back(2);
      Part = checkedMul(Part, std::gcd(granuleOf(Arms[0]), granuleOf(Arms[1])))
                 .value_or(Part);
    }
    Granule = std::gcd(Granule, Part);
  }
  return Granule;
}

void assumeInReach(const Draft &M, const Polynomial &Bytes, Assumptions &Into) {
  unsigned Bits = M.Values.facts().DL.getPointerSizeInBits();
  if (Bits >= 64)
    return;
  Into.nonNegative(maxIntN(Bits) - Bytes, Purpose::NoWrap);
  Into.nonNegative(maxIntN(Bits) + Bytes, Purpose::NoWrap);
}

static std::optional<RowRanges> rowsOf(Draft &M, const Accesses &Memory,
                                       const Control &Flow, const Access &A) {
  const Symbol *Row = A.base();
  if (Row->Kind != Symbol::Row) {
    std::optional<Footprint> Bytes = Memory.footprintOf(A, M.Needs);
    return Bytes ? std::optional(RowRanges{&A, nullptr, {}, 0, *Bytes})
                 : std::nullopt;
  }
  Bounds Range(M.Values, A.I->getParent());
  Polynomial Offset = *A.Address - Polynomial(*Row);
  auto First = Range.lowest(Row->Operands[0], M.Needs);
  auto Last = Range.highest(Row->Operands[0], M.Needs);
  auto Begin = Range.lowest(Offset, M.Needs);
  auto End = Range.highest(Offset + A.Size, M.Needs);
  if (!First || !Last || !Begin || !End)
    return std::nullopt;
  // A bound need not be an entry itself, as for rows[i / 2].
  int64_t Step = granuleOf(Row->Operands[0] - *First);
  if (Step < int64_t(M.Values.facts().DL.getPointerSize()) ||
      !assumeReadable(M, Memory, Flow, *First, *Last))
    return std::nullopt;
  return RowRanges{&A, Row, {*First, *Last}, Step, {*Begin, *End}};
}

static bool isSame(const RowRanges &A, const RowRanges &B) {
  return A.Entries == B.Entries && A.EntryStep == B.EntryStep &&
         A.Bytes == B.Bytes;
}

/// The step from each entry that the nest reads for \p Rows to the next, if it
/// is sure to go through them in turn.
static std::optional<int64_t> walkOf(const RowRanges &Rows,
                                     const Control &Flow) {
  const Reach &Way = Flow.reachOf(*cast<Instruction>(Rows.Row->V)->getParent());
  auto Moving = to_vector(make_filter_range(
      Rows.Row->Operands[0].terms(),
      [](const Polynomial::Term &T) { return !Polynomial(T).isInvariant(); }));
  if (Way.Where != Condition{{}} || !Way.Tests.empty() || Moving.size() != 1 ||
      Moving[0].Factors.size() != 1 ||
      Moving[0].Factors[0]->Kind != Symbol::Counter ||
      std::abs(Moving[0].Coefficient) != Rows.EntryStep)
    return std::nullopt;
  return Moving[0].Coefficient;
}

/// A store that changed a field might end the nest before the end of its table.
/// So the guard may read an entry only once the rows before it have passed.
static bool separateFromField(Draft &M, const Control &Flow,
                              const RowRanges &Rows) {
  if (!Flow.runs(*cast<Instruction>(Rows.Row->V)->getParent()))
    return false;
  std::optional<int64_t> Step = walkOf(Rows, Flow);
  if (!Step || any_of(make_first_range(M.RowsAndFields), [&](auto &Other) {
        return Other.Row != Rows.Row || Other.Entries != Rows.Entries;
      }))
    return false;
  M.RowsDescend = *Step < 0;
  return true;
}

/// No bound or condition is made of a row's address. So the nest then reads the
/// same entries, whatever it overwrites.
static bool reloadsOnlyRows(const Draft &M, const Accesses &Memory) {
  return all_of(M.Needs.Unchanged, [&](const LoadInst *Load) {
    const Access *A = Memory.of(*Load);
    return A && A->Address && !A->Address->isInvariant();
  });
}

std::optional<Refusal> separateRows(Draft &M, const Accesses &Memory,
                                    const Control &Flow, const Access &Write,
                                    const Access &Other) {
  constexpr unsigned MaxRowChecks = 16;
  std::optional<RowRanges> X = rowsOf(M, Memory, Flow, Write),
                           Y = rowsOf(M, Memory, Flow, Other);
  bool IsField = X && Y && X->Row && !Y->Row &&
                 M.Needs.Unchanged.contains(dyn_cast<LoadInst>(Other.I));
  bool Walks = IsField && separateFromField(M, Flow, *X);
  if (!X || !Y || (IsField && !Walks && !reloadsOnlyRows(M, Memory)))
    return refuse(Reason::MayOverlap, describe(*Write.I), describe(*Other.I));
  if (IsField)
    M.Needs.checkedByCaller(Write, Other);

  auto &Checks = Walks ? M.RowsAndFields : M.DisjointRows;
  if (none_of(Checks, [&](const auto &Pair) {
        return (isSame(Pair.first, *X) && isSame(Pair.second, *Y)) ||
               (isSame(Pair.first, *Y) && isSame(Pair.second, *X));
      }))
    Checks.push_back({*X, *Y});
  for (const RowRanges &Rows : {*X, *Y})
    for (const Polynomial &End : {Rows.Bytes.Begin, Rows.Bytes.End})
      assumeInReach(M, Rows.Row ? End : End - Polynomial(*Rows.Source->base()),
                    M.Needs);
  if (Checks.size() > MaxRowChecks)
    return overBudget("the number of checks on rows", MaxRowChecks);
  return std::nullopt;
}

} // namespace nestfold::extract
