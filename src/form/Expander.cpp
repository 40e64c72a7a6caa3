#include "form/Expander.h"

#include "compat/IR.h"
#include "form/Arithmetic.h"

#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/Module.h"

using namespace llvm;

namespace nestfold {

Value *Expander::leaf(IRBuilderBase &B, const Symbol &S) {
  if (Value *V = Bound.lookup(&S))
    return V;
  if (S.Kind == Symbol::Row)
    return B.CreateAlignedLoad(S.V->getType(), pointer(B, S.Operands[0]),
                               cast<LoadInst>(S.V)->getAlign(), "row");
  assert(S.Kind == Symbol::Parameter && "the symbol has no value yet");
  // The original may never have looked at it.
  Value *V = S.V;
  if (!isGuaranteedNotToBeUndefOrPoison(V))
    V = new FreezeInst(V, V->getName() + ".fr",
                       B.GetInsertBlock() == Before
                           ? B.GetInsertPoint()
                           : Before->getTerminator()->getIterator());
  return Bound[&S] = V;
}

Value *Expander::compound(IRBuilderBase &B, const Symbol &S, Value **Wrapped) {
  SmallVector<Value *, 3> Ops;
  for (const Polynomial &Operand : S.Operands)
    Ops.push_back(sum(B, Operand, B.getInt64Ty(), Wrapped));
  switch (S.Kind) {
  case Symbol::Min:
    return B.CreateBinaryIntrinsic(Intrinsic::smin, Ops[0], Ops[1]);
  case Symbol::Max:
    return B.CreateBinaryIntrinsic(Intrinsic::smax, Ops[0], Ops[1]);
  case Symbol::Choice:
    return B.CreateSelect(B.CreateIsNotNeg(Ops[0]), Ops[1], Ops[2]);
  default:
    break;
  }
  if (S.Kind == Symbol::Ratio)
    Ops[1] = B.CreateBinaryIntrinsic(Intrinsic::smax, Ops[1], B.getInt64(1));
  else if (int64_t By = S.Operands[1].constantTerm(); isPowerOf2_64(By))
    return B.CreateAShr(Ops[0], Log2_64(By));

  // A narrow division is faster, and more targets have an instruction for it.
  Interval Narrow{-Interval::Wide(UINT32_MAX), UINT32_MAX};
  Type *Ty = B.getIntNTy(rangeOf(S.Operands[0]).within(Narrow) &&
                                 rangeOf(S.Operands[1]).High <= Narrow.High
                             ? 32
                             : 64);
  // Flipping the bits of a negative number makes truncation round down.
  Value *Sign = B.CreateAShr(Ops[0], 63);
  Value *Dividend = B.CreateTrunc(B.CreateXor(Ops[0], Sign), Ty);
  Value *Divisor = B.CreateTrunc(Ops[1], Ty);
  // A parameter that was poison is not bound by its range.
  if (!isa<Constant>(Divisor))
    Divisor = B.CreateBinaryIntrinsic(Intrinsic::umax, B.CreateFreeze(Divisor),
                                      ConstantInt::get(Ty, 1));
  Value *Quotient = emitQuotient(B, Dividend, Divisor);
  return B.CreateXor(B.CreateZExt(Quotient, B.getInt64Ty()), Sign);
}

Value *Expander::symbol(IRBuilderBase &B, const Symbol &S, Type *Ty,
                        Value **Wrapped) {
  if (S.Operands.size() > 1 && !Bound.contains(&S))
    return B.CreateSExtOrTrunc(compound(B, S, Wrapped), Ty);
  Value *V = leaf(B, S);
  if (V->getType()->isPointerTy())
    return B.CreatePtrToInt(V, Ty);
  return B.CreateIntCast(V, Ty, !S.Unsigned && S.Kind != Symbol::Counter);
}

Value *Expander::reuse(IRBuilderBase &B, const Polynomial &P, Type *Ty,
                       bool Checked) const {
  for (const Computed &Earlier : reverse(Recent)) {
    auto *I = dyn_cast_or_null<Instruction>(Earlier.Result);
    if (I && I->getParent() == B.GetInsertBlock() && I->getType() == Ty &&
        Earlier.Checked >= Checked && Earlier.Value == P &&
        (B.GetInsertPoint() == I->getParent()->end() ||
         I->comesBefore(&*B.GetInsertPoint())))
      return I;
  }
  return nullptr;
}

static Value *combine(IRBuilderBase &B, Instruction::BinaryOps Opcode,
                      Value *Left, Value *Right, Interval Result,
                      Value **Wrapped) {
  bool Adds = Opcode == Instruction::Add;
  if (!Wrapped || Result.fitsInt64())
    return Adds ? B.CreateAdd(Left, Right) : emitProduct(B, Left, Right);
  Value *Pair = Adds ? B.CreateIntrinsic(Intrinsic::sadd_with_overflow,
                                         {Left->getType()}, {Left, Right})
                     : emitCheckedProduct(B, Left, Right);
  Value *Overflow = B.CreateExtractValue(Pair, 1);
  *Wrapped = *Wrapped ? B.CreateOr(*Wrapped, Overflow) : Overflow;
  return B.CreateExtractValue(Pair, 0);
}

Value *Expander::sum(IRBuilderBase &B, const Polynomial &P, Type *Ty,
                     Value **Wrapped) {
  assert(P.isValid());
  if (std::optional<int64_t> Constant = P.asConstant())
    return wrappedConstant(Ty, *Constant);
  if (Value *Earlier = reuse(B, P, Ty, Wrapped))
    return Earlier;

  // Split off what changes fastest, so that the rest can leave inner loops.
  auto Rank = [](const Symbol *S) { return std::pair(S->Depth, S->Number); };
  const Symbol *Fastest = nullptr;
  for (const Polynomial::Term &T : P.terms())
    for (const Symbol *S : T.Factors)
      if (!Fastest || Rank(S) > Rank(Fastest))
        Fastest = S;
  Polynomial Moving;
  for (const Polynomial::Term &T : P.terms())
    if (is_contained(T.Factors, Fastest))
      Moving += Polynomial(T);

  Value *V = nullptr;
  if (P.asSymbol()) {
    V = symbol(B, *Fastest, Ty, Wrapped);
  } else {
    bool IsProduct = Moving == P;
    Polynomial Right = IsProduct ? Polynomial(*Fastest) : Moving;
    Polynomial Left = IsProduct ? *P.dividedBy(Right) : P - Right;
    Value *First = sum(B, Left, Ty, Wrapped);
    Value *Second = sum(B, Right, Ty, Wrapped);
    if (isa<Constant>(First))
      std::swap(First, Second);
    V = combine(B, IsProduct ? Instruction::Mul : Instruction::Add, First,
                Second, rangeOf(P), Wrapped);
  }
  constexpr size_t MaxRecent = 256;
  if (Recent.size() == MaxRecent)
    Recent.erase(Recent.begin(), Recent.begin() + MaxRecent / 2);
  Recent.push_back({P, V, Wrapped != nullptr});
  return V;
}

Value *Expander::integer(IRBuilderBase &B, const Polynomial &P, Type *Ty) {
  return sum(B, P, Ty, nullptr);
}

Value *Expander::checked(IRBuilderBase &B, const Polynomial &P,
                         Value *&Wrapped) {
  return sum(B, P, B.getInt64Ty(), &Wrapped);
}

Value *Expander::pointer(IRBuilderBase &B, const Polynomial &Address) {
  const Symbol *Base = baseOf(Address);
  assert(Base && "an address needs a base");
  // Freezing a base would hide its object from alias analysis.
  Value *Start = Base->Kind == Symbol::Parameter ? Base->V : leaf(B, *Base);
  Polynomial Offset = Address - Polynomial(*Base);
  if (Offset.isZero())
    return Start;
  Type *Index = Before->getDataLayout().getIndexType(Start->getType());
  return B.CreatePtrAdd(Start, integer(B, Offset, Index));
}

Value *Expander::value(IRBuilderBase &B, const Polynomial &P, Type *Ty) {
  return Ty->isPointerTy() ? pointer(B, P) : integer(B, P, Ty);
}

} // namespace nestfold
