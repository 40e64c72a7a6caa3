// Loads, as fields that the scope reloads or as entries of a table.

#include "analysis/Lifter.h"

#include "llvm/Analysis/LoopInfo.h"

using namespace llvm;

namespace nestfold {

using MaybeLifted = Lifter::MaybeLifted;

/// LLVM may hoist one load of a pointer, and hoist another less far, or leave
/// it in the scope. One array must not look like two.
MaybeLifted Lifter::hoistedField(LoadInst &Load) {
  if (!(Values.checksPass() || Values.hasOpaques()) ||
      !Load.getType()->isPointerTy())
    return std::nullopt;
  LoadInst *Again =
      PointerReloads.try_emplace(Load.getPointerOperand(), &Load).first->second;
  MaybeLifted L = Again != &Load && Again->getType() == Load.getType()
                      ? definition(*Again)
                      : std::nullopt;
  if (L)
    L->Needs.equal(parameter(Load, /*Unsigned=*/true).Value, L->Value,
                   Purpose::Stride);
  return L;
}

/// Whether a check that leaves its loop compares \p Load, as one does the
/// length of a row.
static bool isLimitOfCheck(const LoadInst &Load, const LoopInfo &LI) {
  auto Exits = [&](const User *U) {
    const auto *Branch = dyn_cast<BranchInst>(U);
    const Loop *L = Branch ? LI.getLoopFor(Branch->getParent()) : nullptr;
    return L && L->isLoopExiting(Branch->getParent()) &&
           !L->isLoopLatch(Branch->getParent());
  };
  auto Checks = [&](const User *U) {
    return isa<ICmpInst>(U) && any_of(U->users(), Exits);
  };
  return any_of(Load.users(), [&](const User *U) {
    return Checks(U) || (isa<CastInst>(U) && any_of(U->users(), Checks));
  });
}

/// Whether \p V goes into an address, by a few linear steps. Bytes and other
/// narrow values are more likely data that is looked up in a table.
static bool isIndex(const Value &V, unsigned Steps = 0) {
  constexpr unsigned MaxSteps = 5, MaxUsers = 8;
  if (Steps > MaxSteps || V.hasNUsesOrMore(MaxUsers) ||
      V.getType()->getScalarSizeInBits() < 16)
    return false;
  return any_of(V.users(), [&](const User *U) {
    return isa<GetElementPtrInst>(U) ||
           (is_contained<unsigned>({Instruction::Add, Instruction::Sub,
                                    Instruction::Mul, Instruction::Shl,
                                    Instruction::SExt, Instruction::ZExt},
                                   cast<Instruction>(U)->getOpcode()) &&
            isIndex(*U, Steps + 1));
  });
}

MaybeLifted Lifter::load(LoadInst &Load, bool Unsigned) {
  if (!Load.isSimple() || StoredTo.contains(Load.getPointerOperand()))
    return std::nullopt;
  MaybeLifted From =
      read(*Load.getPointerOperand(), *Load.getParent(), Reading::Bits);
  if (!From || !baseOf(From->Value) ||
      (Values.hasOpaques() && !From->Value.isInvariant()))
    return std::nullopt;
  if (Values.checksPass() && !From->Value.isInvariant())
    if (MaybeLifted Usual = lengthOfFirstRow(Load, *From))
      return Usual;
  // A table that trades places with another is no row of a third.
  auto IsRow = [&](const Symbol &S) {
    return S.Kind == Symbol::Row &&
           !(isa<PHINode>(S.V) && &S == baseOf(From->Value) &&
             Load.getType()->isPointerTy());
  };
  if (!From->Value.isInvariant() &&
      (!(Load.getType()->isPointerTy() ||
         (Values.checksPass() &&
          (isLimitOfCheck(Load, Known.LI) || isIndex(Load)))) ||
       From->Value.mentions(IsRow)))
    return std::nullopt;
  const Symbol &S = Symbols.loaded(Load, From->Value, Unsigned,
                                   rangeOfType(Load.getType(), Unsigned));
  From->Needs.unchanged(Load);
  return Lifted{Polynomial(S), !Unsigned, Unsigned, From->Needs};
}

} // namespace nestfold
