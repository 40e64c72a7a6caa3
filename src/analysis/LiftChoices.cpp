// Values that are one of two others.

#include "analysis/Lifter.h"

#include "llvm/IR/Dominators.h"
#include "llvm/IR/IntrinsicInst.h"

using namespace llvm;

namespace nestfold {

using MaybeLifted = Lifter::MaybeLifted;

MaybeLifted Lifter::extremum(CallInst &Call, Block &Where) {
  auto *Extremum = dyn_cast<MinMaxIntrinsic>(&Call);
  if (!Extremum)
    return std::nullopt;
  bool Signed = Extremum->isSigned();
  // Before the scope, an unsigned limit may well have its top bit set.
  if (!Signed && !Here.defines(&Call))
    return std::nullopt;
  Reading As = Signed ? Reading::Signed : Reading::Unsigned;
  MaybeLifted A = read(*Extremum->getLHS(), Where, As);
  MaybeLifted B = A ? read(*Extremum->getRHS(), Where, As) : std::nullopt;
  if (!B)
    return B;
  A->Needs.add(B->Needs);
  return Lifted{ICmpInst::isLT(Extremum->getPredicate())
                    ? Symbols.min(A->Value, B->Value)
                    : Symbols.max(A->Value, B->Value),
                Signed, !Signed, A->Needs};
}

MaybeLifted Lifter::choose(Value &Condition, Block &Where, MaybeLifted IfTrue,
                           MaybeLifted IfFalse, Type *Ty) {
  if (!IfTrue || !IfFalse)
    return std::nullopt;
  Lifted L{{},
           IfTrue->IsSigned && IfFalse->IsSigned,
           IfTrue->IsUnsigned && IfFalse->IsUnsigned,
           IfTrue->Needs};
  L.Needs.add(IfFalse->Needs);
  std::optional<Comparison> Test = compare(Condition, Where, L.Needs);
  // The choice becomes opaque itself, since only one of its arms has been run.
  if (!Test ||
      any_of(
          ArrayRef{&Test->Difference, &IfTrue->Value, &IfFalse->Value},
          [](auto *P) { return P->mentions(std::mem_fn(&Symbol::isOpaque)); }))
    return std::nullopt;
  const Polynomial &D = Test->Difference;
  Polynomial A = IfTrue->Value, B = IfFalse->Value;
  if (Test->Kind == Comparison::Zero)
    std::swap(A, B);
  // If the arms agree where the difference is zero, one of them will do. So it
  // is for two loads from addresses that agree there.
  const Symbol *X = A.asSymbol(), *Y = B.asSymbol();
  bool AreLoads = X && Y && X->isLoaded() && Y->isLoaded() &&
                  isa<LoadInst>(X->V) && isa<LoadInst>(Y->V) &&
                  X->V->getType() == Y->V->getType() &&
                  X->Unsigned == Y->Unsigned;
  if (Test->Kind != Comparison::NonNegative && AreLoads &&
      (X->Operands[0] - Y->Operands[0]).dividedBy(D)) {
    L.Value = A;
    return L;
  }
  // A polynomial is evaluated whole, with the entries in both of its arms.
  auto ReadsAlone = [&](const Polynomial &Arm, const Polynomial &Other) {
    return Arm.mentions([&](const Symbol &S) {
      return S.Kind == Symbol::Row && isa<LoadInst>(S.V) &&
             !Other.mentions(S) &&
             !Known.DT.dominates(cast<LoadInst>(S.V)->getParent(), &Where);
    });
  };
  if (ReadsAlone(A, B) || ReadsAlone(B, A) ||
      (Ty->isPointerTy() && baseOf(A) != baseOf(B)))
    return std::nullopt;
  if (Test->Kind != Comparison::NonNegative && (A - B).dividedBy(D)) {
    L.Value = A;
    return L;
  }
  // A size is seldom the -1 that stands for "all the rest".
  if (const Symbol *Size = (D - 1).asSymbol();
      Test->Kind != Comparison::NonNegative && Size && D.isInvariant() &&
      !(A - B).isInvariant()) {
    L.Needs.nonNegative(Polynomial(*Size), Purpose::TripCount,
                        Here.placeOf(Where));
    L.Value = A;
    return L;
  }
  // A row's stride stays a factor, so that the choice becomes part of that
  // row's subscript.
  Polynomial Origin, Unit = 1;
  if (Polynomial Gap = A - B; Gap.isInvariant() && !Gap.asConstant() &&
                              !D.isInvariant() && Values.checksPass()) {
    Origin = std::exchange(B, 0);
    Unit = Gap;
    A = 1;
  }
  L.Value =
      Origin + Unit * (Test->Kind == Comparison::NonNegative
                           ? Symbols.choice(D, A, B)
                           : Symbols.choice(D - 1, A, Symbols.choice(D, B, A)));
  return L;
}

} // namespace nestfold
