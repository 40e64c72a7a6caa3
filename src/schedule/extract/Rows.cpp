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

void assumeInReach(const Draft &M, const Polynomial &Bytes, Assumptions &Into) {
  unsigned Bits = M.Values.facts().DL.getPointerSizeInBits();
  if (Bits >= 64)
    return;
  Into.nonNegative(maxIntN(Bits) - Bytes, Purpose::NoWrap);
  Into.nonNegative(maxIntN(Bits) + Bytes, Purpose::NoWrap);
}

bool cannotRedirect(const Access &Write, const Access &Field, AAResults &AA) {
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
  return (CannotPoint && Field.I->getType()->isPointerTy()) ||
         AA.isNoAlias(Tagged(Write), Tagged(Field));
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
  bool separateFromField(const Access &Write, const Access &Field);
  bool separate(const Array &Written, const Array &Other);

  Draft &M;
  const Accesses &Memory;
  const Control &Flow;
  const ArrayMap &Arrays;
  const int64_t EntryBytes;
  DenseMap<const Access *, std::optional<RowRanges>> Ranges;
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
  if (Begin && End && Entries &&
      (Entries->Step >= EntryBytes || Row.Operands[0].isInvariant()))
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
        !(Own->Entries.Begin + Own->Entries.End).isValid())
      return std::nullopt;
    Hull = Own;
  }
  if (!Hull || !Of.HasRows)
    return Hull;
  // One entry alone has no step.
  if (Hull->Entries.Begin == Hull->Entries.End)
    Hull->EntryStep = EntryBytes;
  return Hull->EntryStep < EntryBytes ? std::nullopt : Hull;
}

/// A store that changed a field might end the nest before the end of its table.
/// So that is checked for each row, as a check of the nest's own would be.
bool RowSeparator::separateFromField(const Access &Write, const Access &Field) {
  bool Decides = Field.Address->isInvariant() ||
                 any_of(M.Needs.Inequalities, [&](const Inequality &Need) {
                   return Need.Why == Purpose::ChecksPass &&
                          Need.Value.mentions([&](const Symbol &S) {
                            return S.Kind == Symbol::Row &&
                                   S.Operands[0] == *Field.Address;
                          });
                 });
  // Then the entries can be read. Addresses still decide whether a version
  // runs.
  if (!Decides || cannotRedirect(Write, Field, M.Values.facts().AA))
    return true;
  std::optional<RowRanges> Rows = rangesOf(Write), Bytes = rangesOf(Field);
  if (!Rows || !Bytes)
    return false;
  const Symbol &Row = *Write.base();
  Polynomial Begin = Polynomial(Row) + Rows->Bytes.Begin,
             End = Polynomial(Row) + Rows->Bytes.End;
  const BasicBlock *Read = cast<Instruction>(Row.V)->getParent();
  M.Needs.nonNegative(
      M.symbols().max(Begin - Bytes->Bytes.End, Bytes->Bytes.Begin - End),
      Purpose::ChecksPass, Flow.runs(*Read) ? Read : Write.I->getParent());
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
          !M.Needs.onMemory().Unchanged.contains(dyn_cast<LoadInst>(A->I)))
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
                 return A.Address == Row.Operands[0] &&
                        M.Needs.onMemory().Unchanged.contains(
                            dyn_cast<LoadInst>(A.I));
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
      if (M.DisjointRows.size() > Draft::MaxRowChecks)
        return overBudget("the number of checks on rows", Draft::MaxRowChecks);
    }
  return std::nullopt;
}

std::optional<Refusal> separateRows(Draft &M, const Accesses &Memory,
                                    const Control &Flow,
                                    const ArrayMap &Arrays) {
  if (M.Values.facts().F.hasFnAttribute(DisjointRowsAttribute))
    return std::nullopt;
  return RowSeparator(M, Memory, Flow, Arrays).run();
}

} // namespace nestfold::extract
