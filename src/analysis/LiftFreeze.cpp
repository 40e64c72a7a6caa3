// A freeze gives back its operand unless that is poison, so reading through one
// takes for granted that no flag on the way to it is broken.

#include "analysis/Lifter.h"

#include "compat/Containers.h"

#include "llvm/Analysis/ValueTracking.h"

using namespace llvm;

namespace nestfold {

/// Assumes that \p I and its operands fit their types, read \p As.
bool Lifter::assumeNoWrap(Instruction &I, Reading As, Assumptions &Into) {
  Block &Where = Here.defines(&I) ? *I.getParent() : Here.before();
  for (Value *Operand : I.operands()) {
    MaybeLifted Bits = read(*Operand, Where, Reading::Bits);
    MaybeLifted Exact = read(*Operand, Where, As);
    if (!Bits || !Exact || Bits->Value != Exact->Value)
      return false;
    Into.add(Exact->Needs);
  }
  MaybeLifted Whole = read(I, Where, Reading::Bits);
  // An opaque symbol says nothing about its operands.
  if (const Symbol *S = Whole ? Whole->Value.asSymbol() : nullptr;
      !Whole || (S && S->V == &I))
    return false;
  Polynomial Before = Whole->Value;
  Whole = narrowed(Whole, bitsOf(I.getType()), As, Where);
  Into.add(Whole->Needs);
  return Whole->Value == Before;
}

bool Lifter::assumeFlagsHold(Instruction &I, Assumptions &Into) {
  if (!I.hasPoisonGeneratingAnnotations())
    return true;
  if (!isa<OverflowingBinaryOperator, TruncInst>(I))
    return false;
  return (!I.hasNoSignedWrap() || assumeNoWrap(I, Reading::Signed, Into)) &&
         (!I.hasNoUnsignedWrap() || assumeNoWrap(I, Reading::Unsigned, Into));
}

/// A cycle through a phi holds by induction.
bool Lifter::assumeNotPoison(FreezeInst &Freeze, Assumptions &Into) {
  constexpr size_t MaxSources = 32;
  SmallSetVector<Value *, 16> Sources;
  Sources.insert(Freeze.getOperand(0));
  for (size_t Next = 0; Next < Sources.size(); ++Next) {
    Value *V = Sources[Next];
    // Only what is fixed before the scope can lean on a branch before it.
    Instruction *Entry =
        Here.defines(V) ? nullptr : Here.before().getTerminator();
    if (isGuaranteedNotToBeUndefOrPoison(V, &Known.AC, Entry, &Known.DT))
      continue;
    // A nest that is written anew may settle what is undefined as it likes.
    if (Entry && Values.checksPass() && Here.defines(&Freeze) &&
        isGuaranteedNotToBePoison(V, &Known.AC, Entry, &Known.DT))
      continue;
    auto *I = dyn_cast<Instruction>(V);
    if (!I || Sources.size() > MaxSources || (Entry && isa<PHINode>(I)) ||
        I->mayReadFromMemory() ||
        canCreateUndefOrPoison(cast<Operator>(I),
                               /*ConsiderFlagsAndMetadata=*/false) ||
        !assumeFlagsHold(*I, Into))
      return false;
    insertAll(Sources, I->operands());
  }
  return true;
}

Lifter::MaybeLifted Lifter::frozen(FreezeInst &Freeze) {
  MaybeLifted L =
      read(*Freeze.getOperand(0), *Freeze.getParent(), Reading::Bits);
  return L && assumeNotPoison(Freeze, L->Needs) ? L : std::nullopt;
}

} // namespace nestfold
