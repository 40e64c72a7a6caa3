#include "schedule/delay/Matrix.h"

#include "schedule/extract/Arrays.h"

#include "llvm/Analysis/LoopInfo.h"
#include "llvm/IR/Instructions.h"

using namespace llvm;

namespace nestfold::delay {

/// Invalid unless \p Address rises evenly with \p Counter.
static Polynomial strideOf(const Polynomial &Address, const Symbol &Counter) {
  std::optional<Polynomial::Line> Line = Address.along(Counter);
  return Line && Line->Slope.isInvariant() && !Line->Slope.isZero() &&
                 Line->Slope.terms().back().Coefficient > 0
             ? Line->Slope
             : Polynomial::invalid();
}

std::optional<Matrix> Matrix::around(const Accesses &Memory,
                                     const Access &Store, const Cell &At,
                                     const Symbol &RowCounter,
                                     const Symbol &ColumnCounter) {
  const Symbol *Base = Store.base();
  if (!Base)
    return std::nullopt;
  Matrix M(Memory);
  M.Element = getLoadStoreType(Store.I);
  M.ColumnStride = strideOf(*Store.Address, ColumnCounter);
  Polynomial RowStart = *Store.Address - M.ColumnStride * At.Column;
  if (Base->isOpaque()) {
    auto *Load = dyn_cast<LoadInst>(Base->V);
    M.EntryLoad = Load ? Memory.of(*Load) : nullptr;
    if (!M.EntryLoad || !M.EntryLoad->Address || M.ColumnStride != Store.Size)
      return std::nullopt;
    M.Offset = RowStart - Polynomial(*Base);
    RowStart = *M.EntryLoad->Address;
  }
  M.RowStride = strideOf(RowStart, RowCounter);
  M.Origin = RowStart - M.RowStride * At.Row;
  // If nothing else tells, the inner loop most likely has the short stride.
  auto Rank = [&](const Polynomial &Stride, const Symbol &Counter) {
    return std::tuple(Stride != Store.Size, fieldOffsetOf(Stride),
                      -int(Counter.Depth));
  };
  M.IsRowMajor =
      Rank(M.ColumnStride, ColumnCounter) < Rank(M.RowStride, RowCounter);
  for (const Polynomial &P : {M.Origin, M.Offset})
    if (!P.isValid() || !P.isInvariant())
      return std::nullopt;
  if (M.hasTable() &&
      M.RowStride.asConstant().value_or(0) < M.EntryLoad->Size.constantTerm())
    return std::nullopt;
  return M;
}

bool Matrix::holds(const Access &A) const {
  const Symbol *Base = A.base();
  return Base && (hasTable() ? Base->isOpaque() && isRowPointer(*Base->V)
                             : Base == baseOf(Origin));
}

std::optional<Cell> Matrix::cellOf(const Access &A, const Loop &Steady) const {
  const DataLayout &DL = Memory->counters().facts().DL;
  if (!holds(A) || A.Size != int64_t(DL.getTypeStoreSize(Element)))
    return std::nullopt;
  if (hasTable()) {
    auto *Pointer = cast<Instruction>(A.base()->V);
    auto Column =
        (*A.Address - Polynomial(*A.base()) - Offset).dividedBy(ColumnStride);
    if (!Column)
      return std::nullopt;
    return Cell{isa<LoadInst>(Pointer) && Steady.contains(Pointer)
                    ? *entryOf(*Memory->of(*Pointer))
                    : Polynomial::invalid(),
                *Column, Pointer};
  }
  const Polynomial &Long = IsRowMajor ? RowStride : ColumnStride;
  Polynomial Bytes = *A.Address - Origin, Lines = extract::rowsIn(Bytes, Long);
  std::optional<Polynomial> Within =
      (Bytes - Lines * Long).dividedBy(IsRowMajor ? ColumnStride : RowStride);
  if (!Within || !Lines.isValid())
    return std::nullopt;
  return IsRowMajor ? Cell{Lines, *Within} : Cell{*Within, Lines};
}

Polynomial Matrix::addressOf(const Polynomial &Row,
                             const Polynomial &Column) const {
  Polynomial Start = Origin + Row * RowStride;
  if (hasTable())
    Start = Polynomial(Memory->counters().symbols().loaded(
                *EntryLoad->I, Start, /*Unsigned=*/true, {})) +
            Offset;
  return Start + Column * ColumnStride;
}

bool Matrix::isInTable(const Access &A) const {
  return hasTable() && A.base() == baseOf(Origin);
}

std::optional<Polynomial> Matrix::entryOf(const Access &A) const {
  if (!isInTable(A) || !isa<LoadInst, StoreInst>(A.I) ||
      getLoadStoreType(A.I) != EntryLoad->I->getType())
    return std::nullopt;
  return (*A.Address - Origin).dividedBy(RowStride);
}

bool Matrix::missesEntries(const Access &A) const {
  if (!isInTable(A) || !A.Size.asConstant())
    return false;
  Polynomial Bytes = *A.Address - Origin;
  int64_t Step = RowStride.constantTerm();
  int64_t Within = (Bytes.constantTerm() % Step + Step) % Step;
  return (Bytes - Within).dividedBy(Step) &&
         Within >= EntryLoad->Size.constantTerm() &&
         A.Size.constantTerm() <= Step - Within;
}

bool Matrix::isRowPointer(Value &V) const {
  constexpr size_t MaxChoices = 16;
  const Scope &Here = Memory->counters().scope();
  SmallSetVector<Value *, MaxChoices> Choices;
  Choices.insert(&V);
  for (size_t Next = 0; Next < Choices.size(); ++Next) {
    if (Next == MaxChoices || !Here.defines(Choices[Next]))
      return false;
    auto &I = *cast<Instruction>(Choices[Next]);
    if (isa<PHINode, SelectInst>(I)) {
      for (Value *Input : drop_begin(I.operand_values(), isa<SelectInst>(I)))
        Choices.insert(Input);
      continue;
    }
    const Access *Load = isa<LoadInst>(I) ? Memory->of(I) : nullptr;
    if (!Load || !entryOf(*Load))
      return false;
  }
  return true;
}

} // namespace nestfold::delay
