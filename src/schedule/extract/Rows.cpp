#include "schedule/extract/Rows.h"

#include "analysis/Bounds.h"
#include "report/Describe.h"
#include "schedule/extract/Entries.h"

#include "llvm/Analysis/AliasAnalysis.h"
#include "llvm/IR/DataLayout.h"
#include "llvm/IR/Instructions.h"
#include "llvm/IR/IntrinsicInst.h"

using namespace llvm;

namespace nestfold::extract {

static constexpr unsigned MaxRowChecks = 32;

void assumeInReach(const Draft &M, const Polynomial &Bytes, Assumptions &Into) {
  unsigned Bits = M.Values.facts().DL.getPointerSizeInBits();
  if (Bits >= 64)
    return;
  Into.nonNegative(maxIntN(Bits) - Bytes, Purpose::NoWrap);
  Into.nonNegative(maxIntN(Bits) + Bytes, Purpose::NoWrap);
}

namespace {

class RowSeparator {
public:
  RowSeparator(Draft &M, const Accesses &Memory, const Control &Flow,
               const ArrayMap &Arrays)
      : M(M), Memory(Memory), Flow(Flow), Arrays(Arrays),
        EntryBytes(M.Values.facts().DL.getPointerSize()) {}

  std::optional<Refusal> run();

private:
  std::optional<RowRanges> rangesOf(const Access &A);
  std::optional<RowRanges> hullOf(const Array &Of, bool OnlyWrites);
  std::optional<int64_t> walkOf(const Access &Write,
                                const RowRanges &Rows) const;
  bool separateFromField(const Access &Write, const Access &Field);
  bool separate(const Array &Written, const Array &Other);

  Draft &M;
  const Accesses &Memory;
  const Control &Flow;
  const ArrayMap &Arrays;
  const int64_t EntryBytes;
  DenseMap<const Access *, std::optional<RowRanges>> Ranges;
  /// The row of the writes that `M.RowsAndFields` is about.
  const Symbol *Walked = nullptr;
};

} // namespace

static void addPair(SmallVectorImpl<std::pair<RowRanges, RowRanges>> &Checks,
                    const RowRanges &A, const RowRanges &B) {
  if (!is_contained(Checks, std::pair(A, B)) &&
      !is_contained(Checks, std::pair(B, A)))
    Checks.push_back({A, B});
}

std::optional<RowRanges> RowSeparator::rangesOf(const Access &A) {
  auto [Cached, IsNew] = Ranges.try_emplace(&A);
  if (!IsNew)
    return Cached->second;
  const Symbol &Row = *A.base();
  if (Row.Kind != Symbol::Row) {
    if (std::optional<Footprint> Bytes = Memory.footprintOf(A, M.Needs))
      Cached->second = {{}, 0, *Bytes};
    return Cached->second;
  }
  const BasicBlock &Block = *A.I->getParent();
  Bounds Range(M.Values, &Block);
  Polynomial Offset = *A.Address - Polynomial(Row);
  auto Begin = Range.lowest(Offset, M.Needs);
  auto End = Range.highest(Offset + A.Size, M.Needs);
  std::optional<EntryRange> Entries = entriesOf(M, Memory, Flow, Row, Block);
  if (Begin && End && Entries && Entries->Step >= EntryBytes)
    Cached->second = {Entries->Ends, Entries->Step, {*Begin, *End}};
  return Cached->second;
}

/// Covers the accesses to \p Of.
std::optional<RowRanges> RowSeparator::hullOf(const Array &Of,
                                              bool OnlyWrites) {
  std::optional<RowRanges> Hull;
  SymbolTable &Symbols = M.symbols();
  Polynomial Base = Of.HasRows ? 0 : Polynomial(*Of.Base);
  for (auto [A, In] : Arrays) {
    if (In != &Of || (OnlyWrites && !A->Writes))
      continue;
    std::optional<RowRanges> Own = rangesOf(*A);
    if (!Own)
      return std::nullopt;
    if (Hull && Of.HasRows) {
      auto [Ends, Step] = join(Symbols, {Hull->Entries, Hull->EntryStep},
                               {Own->Entries, Own->EntryStep});
      Own->Entries = Ends;
      Own->EntryStep = Step;
    }
    if (Footprint &New = Own->Bytes; Hull)
      New = {Base + Symbols.min(Hull->Bytes.Begin - Base, New.Begin - Base),
             Base + Symbols.max(Hull->Bytes.End - Base, New.End - Base)};
    if (!(Own->Bytes.Begin + Own->Bytes.End).isValid() ||
        !(Own->Entries.Begin + Own->Entries.End).isValid() ||
        (Of.HasRows && Own->EntryStep < EntryBytes))
      return std::nullopt;
    Hull = Own;
  }
  return Hull;
}

/// The step from each entry that the nest reads for \p Write to the next, if it
/// is sure to go through them in turn.
std::optional<int64_t> RowSeparator::walkOf(const Access &Write,
                                            const RowRanges &Rows) const {
  const Symbol &Row = *Write.base();
  const auto &Load = *cast<Instruction>(Row.V);
  auto Moving = to_vector(
      make_filter_range(Row.Operands[0].terms(), [](const Polynomial::Term &T) {
        return !Polynomial(T).isInvariant();
      }));
  if (!Flow.runs(*Load.getParent()))
    return std::nullopt;
  const Reach &Way = Flow.reachOf(*Load.getParent());
  if (Way.Where != Condition{{}} || !Way.Tests.empty() || Moving.size() != 1 ||
      Moving[0].Factors.size() != 1 ||
      Moving[0].Factors[0]->Kind != Symbol::Counter ||
      std::abs(Moving[0].Coefficient) != Rows.EntryStep)
    return std::nullopt;
  return Moving[0].Coefficient;
}

/// A store that changed a field might end the nest before the end of its table.
/// So the guard may read an entry only once the rows before it have passed.
bool RowSeparator::separateFromField(const Access &Write, const Access &Field) {
  // No bound or condition is made of a row's address. And a program that reads
  // a field as another type than it has just stored there is undefined, as is
  // one that follows a pointer which it has made by floating-point arithmetic.
  // Either way the entries can be read; addresses still decide whether a
  // version runs.
  auto Tagged = [](const Access &A) {
    AAMDNodes Tags;
    Tags.TBAA = A.I->getMetadata(LLVMContext::MD_tbaa);
    return MemoryLocation::getBeforeOrAfter(A.Pointer, Tags);
  };
  const Value *Stored =
      isa<StoreInst>(Write.I) ? Write.I->getOperand(0) : nullptr;
  bool CannotPoint =
      Stored && Stored->getType()->isFloatingPointTy() &&
      isa<ConstantFP, BinaryOperator, UnaryOperator, IntrinsicInst>(Stored);
  if (!Field.Address->isInvariant() ||
      (CannotPoint && Field.I->getType()->isPointerTy()) ||
      M.Values.facts().AA.isNoAlias(Tagged(Write), Tagged(Field)))
    return true;
  std::optional<RowRanges> Rows = rangesOf(Write), Bytes = rangesOf(Field);
  std::optional<int64_t> Step = Rows ? walkOf(Write, *Rows) : std::nullopt;
  if (!Step || !Bytes ||
      (Walked && (Walked != Write.base() ||
                  M.RowsAndFields.front().first.Entries != Rows->Entries)))
    return false;
  Walked = Write.base();
  M.RowsDescend = *Step < 0;
  addPair(M.RowsAndFields, *Rows, *Bytes);
  return true;
}

bool RowSeparator::separate(const Array &Written, const Array &Other) {
  bool MayMeet = &Written == &Other;
  for (auto [Write, To] : Arrays)
    for (auto [A, Of] : Arrays) {
      if (To != &Written || Of != &Other || !Write->Writes ||
          !Memory.mayAlias(*Write, *A))
        continue;
      MayMeet = true;
      if (!Written.HasRows ||
          !M.Needs.Unchanged.contains(dyn_cast<LoadInst>(A->I)))
        continue;
      if (Other.HasRows || !separateFromField(*Write, *A))
        return false;
      M.Needs.checkedByCaller(*Write, *A);
    }
  if (!MayMeet && !Other.HasRows)
    return true;
  std::optional<RowRanges> All = hullOf(Other, /*OnlyWrites=*/false);
  std::optional<RowRanges> Writes = hullOf(Written, &Written != &Other);
  if (!Writes || !All)
    return false;
  if (MayMeet)
    addPair(M.DisjointRows, *Writes, *All);
  // A version may read entries that the program passes from one iteration to
  // the next.
  if (Other.HasRows && any_of(Arrays, [&](const auto &Each) {
        const Symbol &Row = *Each.first->base();
        return Each.second == &Other &&
               !any_of(Memory.all(), [&](const Access &A) {
                 return A.Address == Row.Operands[0];
               });
      }))
    addPair(M.DisjointRows, *Writes,
            {{}, 0, {All->Entries.Begin, All->Entries.End + EntryBytes}});
  return true;
}

std::optional<Refusal> RowSeparator::run() {
  MapVector<const Array *, const Access *> Users, Writers;
  for (auto [A, Of] : Arrays) {
    Users.insert({Of, A});
    if (A->Writes)
      Writers.insert({Of, A});
  }
  for (auto [Written, Write] : Writers)
    for (auto [Other, Use] : Users) {
      if ((Written->HasRows || Other->HasRows) && !separate(*Written, *Other))
        return refuse(Reason::MayOverlap, describe(*Write->I),
                      describe(*Use->I));
      if (M.DisjointRows.size() + M.RowsAndFields.size() > MaxRowChecks)
        return overBudget("the number of checks on rows", MaxRowChecks);
    }
  return std::nullopt;
}

std::optional<Refusal> separateRows(Draft &M, const Accesses &Memory,
                                    const Control &Flow,
                                    const ArrayMap &Arrays) {
  return RowSeparator(M, Memory, Flow, Arrays).run();
}

/// Makes \p Need a check on each entry. It takes each loop at its worst.
static bool addRowCheck(Draft &M, const Accesses &Memory, const Control &Flow,
                        const Inequality &Need, const Symbol &First) {
  const BasicBlock &Block = Need.Where && Flow.runs(*Need.Where)
                                ? *Need.Where
                                : *cast<Instruction>(First.V)->getParent();
  std::optional<EntryRange> Entries =
      Flow.runs(Block) ? entriesOf(M, Memory, Flow, First, Block)
                       : std::nullopt;
  if (!Entries || !Entries->Step)
    return false;
  auto *Check = find_if(M.RowChecks, [&](const RowCheck &Other) {
    return Other.Entries == Entries->Ends && Other.EntryStep == Entries->Step;
  });
  if (Check == M.RowChecks.end())
    Check = &M.RowChecks.emplace_back(RowCheck{Entries->Ends, Entries->Step});

  Polynomial Test = M.symbols().substitute(
      Need.Value, [&](const Symbol &S) -> std::optional<Polynomial> {
        if (S.Kind != Symbol::Row)
          return std::nullopt;
        std::optional<int64_t> Offset =
            (S.Operands[0] - First.Operands[0]).asConstant();
        if (!Offset || *Offset < 0 || *Offset >= Entries->Step ||
            !entriesOf(M, Memory, Flow, S, Block))
          return Polynomial::invalid();
        for (const RowCheck::Field &Known : Check->Fields)
          if (Known.Offset == *Offset && Known.Load->Unsigned == S.Unsigned &&
              Known.Load->V->getType() == S.V->getType())
            return Polynomial(*Known.Variable);
        Check->Fields.push_back(
            {&M.symbols().variable(0, S.Range), &S, *Offset});
        return Polynomial(*Check->Fields.back().Variable);
      });
  std::optional<Polynomial> Least =
      Bounds(M.Values, &Block).lowest(Test, M.Needs);
  if (Least && !is_contained(Check->Holds, *Least))
    Check->Holds.push_back(*Least);
  return Least.has_value();
}

std::optional<Refusal> planRowChecks(Draft &M, const Accesses &Memory,
                                     const Control &Flow) {
  for (size_t Next = 0; Next < M.Needs.Inequalities.size();) {
    Inequality Need = M.Needs.Inequalities[Next];
    // The field that comes first in its entry.
    const Symbol *First = nullptr;
    Need.Value.mentions([&](const Symbol &S) {
      if (S.Kind == Symbol::Row &&
          (!First ||
           (S.Operands[0] - First->Operands[0]).asConstant().value_or(0) < 0))
        First = &S;
      return false;
    });
    if (!First) {
      ++Next;
      continue;
    }
    if (!addRowCheck(M, Memory, Flow, Need, *First))
      return refuse(Reason::Uncheckable,
                    describe(*cast<Instruction>(First->V)));
    if (M.RowChecks.size() > MaxRowChecks)
      return overBudget("the number of checks on rows", MaxRowChecks);
    M.Needs.Inequalities.erase(M.Needs.Inequalities.begin() + Next);
  }
  return std::nullopt;
}

} // namespace nestfold::extract
