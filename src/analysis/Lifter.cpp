#include "analysis/Lifter.h"

#include "compat/IR.h"

#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/ConstantRange.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/PatternMatch.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace llvm;

namespace nestfold {

using MaybeLifted = Lifter::MaybeLifted;

/// Bounds the use of the stack on long chains of operations.
static constexpr unsigned MaxRecursion = 200;
/// A type narrower than this may well use its top bit as a value bit.
static constexpr unsigned FullWidth = 32;

Lifter::Lifter(Counters &Values)
    : Values(Values), Here(Values.scope()), Known(Values.facts()),
      Symbols(Values.symbols()) {
  for (BasicBlock *Block : Here.blocks())
    for (Instruction &I : *Block)
      if (auto *Store = dyn_cast<StoreInst>(&I))
        StoredTo.insert(Store->getPointerOperand());
      else if (auto *Load = dyn_cast<LoadInst>(&I);
               Load && Load->getType()->isPointerTy())
        PointerReloads.try_emplace(Load->getPointerOperand(), Load);
}

/// 0 for a type that we do not read.
unsigned Lifter::bitsOf(Type *Ty) const {
  if (Ty->isPointerTy()) {
    unsigned Bits = Known.DL.getPointerTypeSizeInBits(Ty);
    bool Plain = Ty->getPointerAddressSpace() == 0 &&
                 Bits == Known.DL.getIndexTypeSizeInBits(Ty);
    return Plain && Bits <= 64 ? Bits : 0;
  }
  unsigned Bits = Ty->isIntegerTy() ? Ty->getIntegerBitWidth() : 0;
  return Bits > 1 && Bits <= 64 ? Bits : 0;
}

static void inferExactness(Lifted &L, unsigned Bits) {
  Interval Range = rangeOf(L.Value);
  L.IsSigned |= Range.within(Interval::ofType(Bits, false));
  L.IsUnsigned |= Range.within(Interval::ofType(Bits, true));
  L.IsUnsigned |= L.IsSigned && Range.Low >= 0;
}

void Lifter::makeExact(Lifted &L, unsigned Bits, Reading As, Block &Where) {
  bool Unsigned = As == Reading::Unsigned;
  if (As == Reading::Bits || (Unsigned ? L.IsUnsigned : L.IsSigned))
    return;
  // A bound short of the limit of 64 bits leaves room to compute with it.
  Interval Type = Interval::ofType(std::min(Bits, 62U), Unsigned);
  if (std::optional<int64_t> Constant = L.Value.asConstant();
      Constant && Bits < 64) {
    uint64_t Low = *Constant & maskTrailingOnes<uint64_t>(Bits);
    L = {Unsigned ? int64_t(Low) : SignExtend64(Low, Bits), false, false,
         L.Needs};
    return inferExactness(L, Bits);
  }
  // The other reading, if it is exact, already bounds one side.
  if (Unsigned || !L.IsUnsigned)
    L.Needs.nonNegative(L.Value - int64_t(Type.Low), Purpose::NoWrap,
                        Here.placeOf(Where));
  if (!Unsigned || !L.IsSigned)
    L.Needs.nonNegative(int64_t(Type.High) - L.Value, Purpose::NoWrap,
                        Here.placeOf(Where));
  (Unsigned ? L.IsUnsigned : L.IsSigned) = true;
}

MaybeLifted Lifter::read(Value &V, Block &User, Reading As) {
  unsigned Bits = bitsOf(V.getType());
  if (!Bits)
    return std::nullopt;
  MaybeLifted L = definition(V);
  if (!L)
    return L;
  if (const Symbol *S = L->Value.asSymbol();
      S && As == Reading::Unsigned && Bits < FullWidth && !L->IsUnsigned) {
    if (S->Kind == Symbol::Parameter && S->V == &V)
      return parameter(V, /*Unsigned=*/true);
    if (auto *Load = dyn_cast<LoadInst>(&V))
      L = load(*Load, /*Unsigned=*/true);
  }
  if (!L || (Here.defines(&V) &&
             !finishLoops(*L, *cast<Instruction>(V).getParent(), User)))
    return std::nullopt;
  postponeNeeds(*L, User);
  makeExact(*L, Bits, As, User);
  return L;
}

/// An invariant that a hoisted value needs only matters where the value is
/// used, and more may be known there.
void Lifter::postponeNeeds(Lifted &L, Block &User) {
  if (!Here.contains(&User))
    return;
  auto AlwaysPrecedes = [&](Block *Where) {
    const Loop *Home = Known.LI.getLoopFor(Where);
    return (!Home || Home->contains(&User)) && Known.DT.dominates(Where, &User);
  };
  for (Inequality &Need : L.Needs.Inequalities)
    if (Need.Value.isInvariant() && (!Need.Where || AlwaysPrecedes(Need.Where)))
      Need.Where = &User;
}

MaybeLifted Lifter::definition(Value &V) {
  if (auto Cached = Definitions.find(&V); Cached != Definitions.end())
    return Cached->second;
  SaveAndRestore Deeper(Recursion, Recursion + 1);
  if (++Steps > Counters::MaxSteps || Recursion > MaxRecursion ||
      !Open.insert(&V).second)
    return std::nullopt;
  MaybeLifted L = compute(V);
  Open.erase(&V);
  Journal.push_back(&V);
  if (L && (!L->Value.isValid() || L->Needs.Inequalities.size() > 64))
    L.reset();
  if (!L && !Here.defines(&V) && !isa<ConstantInt, UndefValue>(V))
    L = parameter(V, V.getType()->isPointerTy());
  if (!L && Here.defines(&V) && Values.hasOpaques())
    L = opaque(cast<Instruction>(V));
  if (L)
    inferExactness(*L, bitsOf(V.getType()));
  return Definitions[&V] = L;
}

MaybeLifted Lifter::compute(Value &V) {
  if (auto *Constant = dyn_cast<ConstantInt>(&V))
    return Lifted{Constant->getSExtValue()};
  auto *Op = dyn_cast<Operator>(&V);
  if (!Op)
    return std::nullopt;
  if (!Here.defines(&V)) {
    if (auto *Hoisted = dyn_cast<LoadInst>(&V))
      return hoistedField(*Hoisted);
    // Only take a parameter apart if that takes little for granted.
    auto *Phi = dyn_cast<PHINode>(&V);
    MaybeLifted L = Phi ? outerCounter(*Phi) : operation(*Op, Here.before());
    return L && L->Value.terms().size() <= 8 ? L : std::nullopt;
  }
  if (auto *Phi = dyn_cast<PHINode>(&V))
    return phi(*Phi);
  if (auto *Freeze = dyn_cast<FreezeInst>(&V))
    return frozen(*Freeze);
  if (auto *Load = dyn_cast<LoadInst>(&V))
    return load(*Load, V.getType()->isPointerTy());
  return operation(*Op, *cast<Instruction>(V).getParent());
}

/// A 64-bit pointer is held in a signed word, so its range is that of one.
Interval Lifter::rangeOfType(Type *Ty, bool Unsigned) const {
  unsigned Bits = bitsOf(Ty);
  return Interval::ofType(Bits, Unsigned && Bits < 64);
}

Lifted Lifter::parameter(Value &V, bool Unsigned) {
  Interval Range = rangeOfType(V.getType(), Unsigned);
  if (V.getType()->isIntegerTy() && !Unsigned) {
    ConstantRange Bounds = computeConstantRange(&V, /*ForSigned=*/true);
    if (!Bounds.isEmptySet())
      Range = {Bounds.getSignedMin().getSExtValue(),
               Bounds.getSignedMax().getSExtValue()};
  }
  return {Polynomial(Symbols.parameter(V, Unsigned, Range)), !Unsigned,
          Unsigned};
}

MaybeLifted Lifter::operation(Operator &Op, Block &Where) {
  switch (Op.getOpcode()) {
  case Instruction::Add:
  case Instruction::Sub:
  case Instruction::Mul:
  case Instruction::Shl:
  case Instruction::Or:
  case Instruction::Xor:
    return arithmetic(Op, Where);
  case Instruction::AShr:
  case Instruction::LShr:
  case Instruction::SDiv:
  case Instruction::UDiv:
    return division(Op, Where);
  case Instruction::SRem:
  case Instruction::URem:
    return remainder(Op, Where);
  case Instruction::And:
    return mask(Op, Where);
  case Instruction::SExt:
  case Instruction::ZExt:
  case Instruction::Trunc:
  case Instruction::PtrToInt:
    return conversion(Op, Where);
  case Instruction::GetElementPtr:
    return address(cast<GEPOperator>(Op), Where);
  case Instruction::Call:
    return extremum(cast<CallInst>(Op), Where);
  case Instruction::Select:
    if (!Here.defines(&Op))
      return std::nullopt;
    return choose(*Op.getOperand(0), Where,
                  read(*Op.getOperand(1), Where, Reading::Bits),
                  read(*Op.getOperand(2), Where, Reading::Bits), Op.getType());
  default:
    return std::nullopt;
  }
}

/// Whether \p P is 0 or 1.
static bool isBit(const Polynomial &P) {
  return rangeOf(P).within({0, 1}) || P.mentions([&](const Symbol &S) {
    if (S.Kind != Symbol::Quotient)
      return false;
    Polynomial Parity = S.Operands[0] - Polynomial(S) * 2;
    return S.Operands[1] == 2 && (P == Parity || P == 1 - Parity);
  });
}

MaybeLifted Lifter::arithmetic(Operator &Op, Block &Where) {
  MaybeLifted A = read(*Op.getOperand(0), Where, Reading::Bits);
  MaybeLifted B =
      A ? read(*Op.getOperand(1), Where, Reading::Bits) : std::nullopt;
  if (!B)
    return std::nullopt;
  auto *Flags = dyn_cast<OverflowingBinaryOperator>(&Op);
  bool NoSignedWrap = Flags && Flags->hasNoSignedWrap();
  bool NoUnsignedWrap = Flags && Flags->hasNoUnsignedWrap();
  std::optional<int64_t> Constant = B->Value.asConstant();
  Polynomial Value;
  switch (Op.getOpcode()) {
  case Instruction::Or:
    if (!cast<PossiblyDisjointInst>(Op).isDisjoint())
      return std::nullopt;
    NoSignedWrap = NoUnsignedWrap = true;
    [[fallthrough]];
  case Instruction::Add:
    Value = A->Value + B->Value;
    break;
  case Instruction::Sub:
    Value = A->Value - B->Value;
    break;
  case Instruction::Mul:
    Value = A->Value * B->Value;
    break;
  case Instruction::Shl:
    if (!Constant)
      return shiftByParameter(std::move(*A), *Op.getOperand(1));
    if (*Constant < 0 || *Constant > 62 || *Constant >= bitsOf(Op.getType()))
      return std::nullopt;
    Value = A->Value * (int64_t(1) << *Constant);
    break;
  default:
    // Flipping all the bits that may be set is a subtraction.
    if (Constant != -1 && !(Constant == 1 && isBit(A->Value)))
      return std::nullopt;
    NoSignedWrap = true;
    Value = *Constant - A->Value;
  }
  A->Needs.add(B->Needs);
  return Lifted{Value, NoSignedWrap && A->IsSigned && B->IsSigned,
                NoUnsignedWrap && A->IsUnsigned && B->IsUnsigned, A->Needs};
}

/// `i << k` is `i * (1 << k)`, if the program has that power at hand.
MaybeLifted Lifter::shiftByParameter(Lifted L, Value &Amount) {
  using namespace PatternMatch;
  constexpr unsigned MaxUsers = 32;
  if (L.Value.asConstant() || !isa<Argument, Instruction>(Amount) ||
      Amount.hasNUsesOrMore(MaxUsers))
    return std::nullopt;
  // With nsw, the power is poison where the shift by the same amount is not.
  bool MayReachSign = computeConstantRange(&Amount, /*ForSigned=*/false)
                          .getUnsignedMax()
                          .uge(bitsOf(Amount.getType()) - 1);
  Instruction *Power = nullptr;
  for (User *U : Amount.users())
    if (auto *Shift = cast<Instruction>(U);
        match(Shift, m_Shl(m_One(), m_Value())) &&
        !(MayReachSign && Shift->hasNoSignedWrap()) &&
        Known.DT.dominates(Shift,
                           Power ? Power : Here.before().getTerminator()))
      Power = Shift;
  if (!Power)
    return std::nullopt;
  return Lifted{L.Value * parameter(*Power, /*Unsigned=*/false).Value, false,
                false, L.Needs};
}

/// Whether \p Mask more likely widens a value than makes it wrap on purpose.
static bool widens(const APInt &Mask, const Operator &And, const LoopInfo &LI) {
  auto Exits = [&](const User *U) {
    const auto *Branch = dyn_cast<BranchInst>(U);
    const Loop *L = Branch ? LI.getLoopFor(Branch->getParent()) : nullptr;
    return L && L->isLoopExiting(Branch->getParent());
  };
  if (Mask == UINT8_MAX || Mask == UINT16_MAX)
    return any_of(And.users(), [&](const User *U) {
      return isa<ICmpInst>(U) && any_of(U->users(), Exits);
    });
  return Mask.isMask() && Mask.countr_one() >= FullWidth - 1;
}

/// The low \p Bits of \p L, extended again.
MaybeLifted Lifter::narrowed(MaybeLifted L, unsigned Bits, Reading As,
                             Block &Where) {
  if (L) {
    L->IsSigned = L->IsUnsigned = false;
    makeExact(*L, Bits, As, Where);
  }
  return L;
}

/// A mask that stands for an extension. It may leave out low bits that are zero
/// anyway.
MaybeLifted Lifter::mask(Operator &Op, Block &Where) {
  auto *Constant = dyn_cast<ConstantInt>(Op.getOperand(1));
  if (!Constant || Constant->isZero())
    return std::nullopt;
  APInt Mask = Constant->getValue();
  if (Mask.isOne() && Values.checksPass() && Here.defines(&Op)) {
    MaybeLifted L = read(*Op.getOperand(0), Where, Reading::Bits);
    return L ? Lifted{L->Value - Symbols.quotient(L->Value, 2) * 2, true, true,
                      L->Needs}
             : L;
  }
  unsigned Zeros = Mask.countr_zero();
  Mask.setLowBits(Zeros);
  if (Zeros >= FullWidth || !widens(Mask, Op, Known.LI))
    return std::nullopt;
  MaybeLifted L = read(*Op.getOperand(0), Where, Reading::Bits);
  // Before the scope, only a row of an outer loop is worth taking apart.
  if (!L || !L->Value.dividedBy(int64_t(1) << Zeros) ||
      !(Here.defines(&Op) ||
        L->Value.mentions([&](const Symbol &S) { return isOuterCounter(S); })))
    return std::nullopt;
  return narrowed(L, Mask.countr_one(), Reading::Unsigned, Where);
}

MaybeLifted Lifter::conversion(Operator &Op, Block &Where) {
  Value &From = *Op.getOperand(0);
  if (From.getType()->isIntegerTy(1) && Here.defines(&Op) &&
      Values.checksPass())
    return choose(From, Where,
                  Lifted{Op.getOpcode() == Instruction::SExt ? -1 : 1, true},
                  Lifted{0, true}, Op.getType());
  if (Op.getOpcode() == Instruction::SExt) {
    MaybeLifted L = read(From, Where, Reading::Signed);
    return L ? Lifted{L->Value, true, false, L->Needs} : L;
  }
  MaybeLifted L = read(From, Where, Reading::Bits);
  if (!L)
    return L;
  if (Op.getOpcode() == Instruction::ZExt) {
    auto *Extension = dyn_cast<PossiblyNonNegInst>(&Op);
    if (!(L->IsSigned && Extension && Extension->hasNonNeg()))
      L = read(From, Where, Reading::Unsigned);
    return L ? Lifted{L->Value, true, true, L->Needs} : L;
  }
  if (Op.getOpcode() == Instruction::PtrToInt) {
    // The difference of two pointers is a count, and no base for an address.
    if (!Here.defines(&Op) || bitsOf(From.getType()) != bitsOf(Op.getType()))
      return std::nullopt;
    return Lifted{L->Value, false, false, L->Needs};
  }
  auto *Trunc = dyn_cast<TruncInst>(&Op);
  bool Signed = Trunc && Trunc->hasNoSignedWrap() && L->IsSigned;
  bool Unsigned = Trunc && Trunc->hasNoUnsignedWrap() && L->IsUnsigned;
  if (!Here.defines(&Op) && !Signed && !Unsigned &&
      !L->Value.mentions([&](const Symbol &S) { return isOuterCounter(S); }))
    return std::nullopt;
  return Lifted{L->Value, Signed, Unsigned, L->Needs};
}

MaybeLifted Lifter::address(GEPOperator &GEP, Block &Where) {
  MaybeLifted L = read(*GEP.getPointerOperand(), Where, Reading::Bits);
  unsigned Bits = bitsOf(GEP.getType());
  ScaledIndices Indices;
  APInt Offset(Bits, 0);
  if (!L || !GEP.collectOffset(Known.DL, Bits, Indices, Offset))
    return std::nullopt;
  const Symbol *Base = baseOf(L->Value);
  L->Value += Offset.getSExtValue();
  L->IsSigned = false;
  L->IsUnsigned &= GEP.hasNoUnsignedSignedWrap();
  for (auto &[Index, Scale] : Indices) {
    unsigned IndexBits = bitsOf(Index->getType());
    MaybeLifted Part =
        read(*Index, Where, IndexBits < Bits ? Reading::Signed : Reading::Bits);
    if (!Part)
      return Part;
    L->Value += Part->Value * Scale.getSExtValue();
    L->IsUnsigned &= Part->IsSigned && IndexBits <= Bits;
    L->Needs.add(Part->Needs);
  }
  // `p + (q - p)` has the bits of q, but only the rights of p.
  if (const Symbol *Now = baseOf(L->Value); Now && Now != Base)
    return std::nullopt;
  return L;
}

} // namespace nestfold
