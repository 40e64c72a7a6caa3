#include "flatten/FlatValues.h"

#include "analysis/Bounds.h"

#include "llvm/Analysis/LoopInfo.h"
#include "llvm/IR/IntrinsicInst.h"

using namespace llvm;

namespace nestfold {

/// Whether it is worth a guess that \p RowStep is \p Step times a row's length.
static bool mayBeWholeRow(const Polynomial &RowStep, const Polynomial &Step,
                          bool IsAddress) {
  if (RowStep.isZero() || Step.isZero() ||
      (RowStep.terms().back().Coefficient > 0) !=
          (Step.terms().back().Coefficient > 0))
    return false;
  if (std::optional<Polynomial> Pitch = RowStep.dividedBy(Step))
    return Pitch->asConstant().value_or(2) >= 2;
  // Strides in bytes, as in an array descriptor, unless they are transposed.
  return IsAddress && !RowStep.asConstant() && !Step.dividedBy(RowStep);
}

bool FlatValues::continuesRow(const Polynomial &RowStep, const Polynomial &Step,
                              const Polynomial &Length, bool IsAddress,
                              FlatValue &Flat) {
  if (RowStep == Step * Length)
    return true;
  const BasicBlock *Where = Flat.I->getParent();
  Bounds Here(Values, Where);
  Polynomial Outer = Here.simplified(RowStep, Flat.Needs);
  Polynomial Inner = Here.simplified(Step, Flat.Needs);
  Polynomial Count = Here.simplified(Length, Flat.Needs);
  Polynomial Gap = Outer - Inner * Count;
  if (Gap.isZero())
    return true;
  if (!Gap.isValid() || !mayBeWholeRow(Outer, Inner, IsAddress))
    return false;
  if (std::optional<Polynomial> Elements = Gap.dividedBy(Inner))
    Gap = *Elements;

  Assumptions Ignored;
  Here.assume(Count - 1);
  if (Here.provesNonNegative(Gap - 1, Ignored) ||
      Here.provesNonNegative(-Gap - 1, Ignored))
    return false;
  Flat.Needs.equal(Gap, 0, Purpose::NoGaps, Where);
  return true;
}

/// \p Steps has one entry for each loop, outermost first.
bool FlatValues::continuesRows(ArrayRef<Polynomial> Steps, bool IsAddress,
                               FlatValue &Flat) {
  for (size_t Depth = 1; Depth < Steps.size(); ++Depth) {
    size_t Guesses = Flat.Needs.Inequalities.size();
    if (!continuesRow(Steps[Depth - 1], Steps[Depth], Lengths[Depth], IsAddress,
                      Flat))
      return false;
    Flat.GuessesOuterStride |=
        Depth == 1 && Flat.Needs.Inequalities.size() > Guesses;
  }
  return true;
}

/// How \p P moves with each loop round \p I. What is left of it is its start.
std::optional<SmallVector<Polynomial, 4>>
FlatValues::takeSteps(Polynomial &P, const Instruction &I) {
  SmallVector<Polynomial, 4> Steps;
  for (const Band::Level &At : Loops.levels()) {
    if (!At.L->contains(&I))
      break;
    std::optional<Polynomial::Line> Line = P.along(Values.counter(*At.L));
    if (!Line || !Line->Slope.isInvariant())
      return std::nullopt;
    Steps.push_back(Line->Slope);
    P = Line->Rest;
  }
  return P.isInvariant() ? std::optional(Steps) : std::nullopt;
}

/// How many bytes from \p Address on the loads and stores through it cover.
static int64_t elementSize(const Value &Address, const DataLayout &DL) {
  int64_t Size = 0;
  for (const User *U : Address.users()) {
    APInt Offset(DL.getIndexTypeSizeInBits(Address.getType()), 0);
    const auto *Member = dyn_cast<GetElementPtrInst>(U);
    if (getLoadStorePointerOperand(U) == &Address)
      Size = std::max<int64_t>(
          Size, DL.getTypeAllocSize(getLoadStoreType(U)).getKnownMinValue());
    else if (Member && Member->accumulateConstantOffset(DL, Offset) &&
             Offset.isIntN(16) && !Member->hasAllZeroIndices())
      Size = std::max(Size, Offset.getSExtValue() + elementSize(*Member, DL));
  }
  return Size;
}

/// Where every stride comes from a descriptor, an array without gaps has the
/// size of an element as its least. The vectoriser needs to know that.
void FlatValues::guessDenseElements(MutableArrayRef<Polynomial> Steps,
                                    FlatValue &Flat) {
  Polynomial &Step = Steps.back();
  if (!Flat.I->getType()->isPointerTy() || Step.terms().size() != 1 ||
      Step.asConstant() || Steps[Steps.size() - 2].dividedBy(Step) ||
      Step.dividedBy(Steps[Steps.size() - 2]))
    return;
  int64_t Size = elementSize(*Flat.I, Values.facts().DL);
  int64_t Scale = Step.terms()[0].Coefficient;
  if (Size == 0 || Size % Scale != 0)
    return;
  Polynomial Dense = Scale > 0 ? Size : -Size;
  Flat.Needs.equal(Step, Dense, Purpose::NoGaps, Flat.I->getParent());
  Step = Dense;
}

/// `j < limit - i*m` compares two values that are not flat, but their
/// difference is.
std::optional<Polynomial> FlatValues::liftComparison(FlatValue &Flat) {
  const BasicBlock *Where = Flat.I->getParent();
  std::optional<Comparison> Test =
      Values.comparisonOf(*Flat.I, *Where, Flat.Needs);
  if (!Test)
    return std::nullopt;
  int64_t Limit = -Test->Difference.constantTerm();
  Polynomial Sum = Test->Difference + Limit;
  unsigned Bits =
      Values.facts().DL.getTypeSizeInBits(Flat.I->getOperand(0)->getType());
  Interval Type = Interval::ofType(Bits, false);
  if (!rangeOf(Sum).within(Type) || !Interval::of(Limit).within(Type)) {
    Bits = 64;
    Flat.Needs.fitsWord(Sum, Where);
  }
  Flat.Compared = {Test->Kind, Limit, Bits};
  return Sum;
}

/// The code behind a row will run once, with the values of the last row.
Polynomial FlatValues::inLastRow(const Polynomial &P, FlatValue &Flat) {
  Polynomial Last = P;
  for (auto [At, Length] : zip(Loops.outerLevels(), Lengths))
    Last = Values.symbols().substitute(Last, Values.counter(*At.L), Length - 1);
  Flat.Needs.computable(Last, Flat.I->getParent());
  return Last;
}

std::optional<FlatValue> FlatValues::of(Instruction &I) {
  FlatValue Flat{&I, {}, {}};
  // A phi in the exit block is outside the scope, and has one input.
  Value &Inside = Values.scope().defines(&I) ? I : *I.getOperand(0);
  std::optional<Polynomial> Rest =
      isa<ICmpInst>(I)
          ? liftComparison(Flat)
          : Values.valueOf(Inside, *I.getParent(), Reading::Bits, Flat.Needs);
  if (!Rest || (I.getType()->isPointerTy() && !baseOf(*Rest)))
    return std::nullopt;

  if (Loops.followsRow(*I.getParent()))
    Rest = inLastRow(*Rest, Flat);
  Flat.Start = *Rest;
  if (Flat.Start.isInvariant())
    return Flat;
  auto Steps = Loops.repeats(I) ? takeSteps(Flat.Start, I) : std::nullopt;
  if (!Steps)
    return std::nullopt;
  guessDenseElements(*Steps, Flat);
  if (!continuesRows(*Steps, I.getType()->isPointerTy(), Flat))
    return std::nullopt;
  Flat.Step = Steps->back();
  return Flat;
}

std::optional<MergedCall> FlatValues::ofRowCall(MemIntrinsic &Call) {
  const BasicBlock &Where = *Call.getParent();
  FlatValue Flat{&Call, {}, {}};
  Value &Length = *Call.getLength();
  std::optional<Polynomial> Row =
      Values.valueOf(Length, Where, Reading::Unsigned, Flat.Needs);
  // All rows lie in one object, so a type as wide as an index holds their size.
  if (!Row || !Row->isInvariant() ||
      Length.getType() !=
          Values.facts().DL.getIndexType(Call.getRawDest()->getType()))
    return std::nullopt;

  MergedCall Merged{&Call};
  for (Value *Pointer : drop_end(Call.args(), isa<MemSetInst>(Call) ? 3 : 2)) {
    std::optional<Polynomial> Start =
        Values.valueOf(*Pointer, Where, Reading::Bits, Flat.Needs);
    auto Steps =
        Start && baseOf(*Start) ? takeSteps(*Start, Call) : std::nullopt;
    if (!Steps || !continuesRow(Steps->back(), 1, *Row, true, Flat) ||
        !continuesRows(*Steps, true, Flat))
      return std::nullopt;
    Merged.Starts.push_back(*Start);
    Merged.Bytes = *Row;
    for (const Polynomial &Count : Lengths.take_front(Steps->size()))
      Merged.Bytes = Merged.Bytes * Count;
  }
  Merged.Needs = std::move(Flat.Needs);
  return Merged.Bytes.isValid() ? std::optional(Merged) : std::nullopt;
}

} // namespace nestfold
