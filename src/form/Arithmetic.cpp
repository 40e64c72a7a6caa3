#include "form/Arithmetic.h"

#include "analysis/Target.h"

#include "llvm/IR/Module.h"

using namespace llvm;

namespace nestfold {

/// Emits the body of a routine, given its two arguments.
using Definition = void (*)(IRBuilderBase &B, Value *Left, Value *Right);

static BasicBlock *addBlock(IRBuilderBase &B, StringRef Name) {
  return BasicBlock::Create(B.getContext(), Name,
                            B.GetInsertBlock()->getParent());
}

static PHINode *startAt(IRBuilderBase &B, Value *Start, BasicBlock *From) {
  PHINode *Phi = B.CreatePHI(Start->getType(), 2);
  Phi->addIncoming(Start, From);
  return Phi;
}

/// Multiplies the magnitudes by shifts and additions. The product has
/// overflowed if a term or a partial sum reached the top bit.
static void defineProduct(IRBuilderBase &B, Value *Left, Value *Right) {
  BasicBlock *Entry = B.GetInsertBlock(), *Loop = addBlock(B, "loop"),
             *Done = addBlock(B, "done");
  Value *Zero = B.getInt64(0);
  auto NegateIf = [&](Value *Negative, Value *V) {
    return B.CreateSelect(B.CreateIsNeg(Negative), B.CreateNeg(V), V);
  };
  Value *FirstTerm = NegateIf(Left, Left), *AllBits = NegateIf(Right, Right);
  B.CreateBr(Loop);

  B.SetInsertPoint(Loop);
  PHINode *Term = startAt(B, FirstTerm, Entry),
          *Bits = startAt(B, AllBits, Entry), *Sum = startAt(B, Zero, Entry),
          *Seen = startAt(B, Zero, Entry);
  Value *NextSum = B.CreateAdd(
      Sum, B.CreateSelect(B.CreateTrunc(Bits, B.getInt1Ty()), Term, Zero));
  Value *NextSeen = B.CreateOr({Seen, Term, NextSum});
  Value *NextBits = B.CreateLShr(Bits, 1);
  Term->addIncoming(B.CreateShl(Term, 1), Loop);
  Bits->addIncoming(NextBits, Loop);
  Sum->addIncoming(NextSum, Loop);
  Seen->addIncoming(NextSeen, Loop);
  B.CreateCondBr(B.CreateIsNull(NextBits), Done, Loop);

  B.SetInsertPoint(Done);
  Value *Pair[] = {NegateIf(B.CreateXor(Left, Right), NextSum),
                   B.CreateIsNeg(NextSeen)};
  B.CreateAggregateRet(Pair, 2);
}

/// Long division: raises the divisor to the dividend, and brings it down again.
static void defineQuotient(IRBuilderBase &B, Value *Dividend, Value *Divisor) {
  BasicBlock *Entry = B.GetInsertBlock(), *Up = addBlock(B, "up"),
             *Down = addBlock(B, "down"), *Done = addBlock(B, "done");
  Value *Zero = B.getInt64(0);
  B.CreateBr(Up);

  B.SetInsertPoint(Up);
  PHINode *Raised = startAt(B, Divisor, Entry),
          *TopBit = startAt(B, B.getInt64(1), Entry);
  Raised->addIncoming(B.CreateShl(Raised, 1), Up);
  TopBit->addIncoming(B.CreateShl(TopBit, 1), Up);
  Value *IsBelow = B.CreateICmpULT(Raised, Dividend);
  B.CreateCondBr(B.CreateAnd(IsBelow, B.CreateICmpSGT(Raised, Zero)), Up, Down);

  B.SetInsertPoint(Down);
  PHINode *Part = startAt(B, Raised, Up), *Bit = startAt(B, TopBit, Up),
          *Rest = startAt(B, Dividend, Up), *Sum = startAt(B, Zero, Up);
  Value *Fits = B.CreateICmpUGE(Rest, Part);
  Value *NextSum = B.CreateOr(Sum, B.CreateSelect(Fits, Bit, Zero));
  Value *NextBit = B.CreateLShr(Bit, 1);
  Rest->addIncoming(B.CreateSub(Rest, B.CreateSelect(Fits, Part, Zero)), Down);
  Part->addIncoming(B.CreateLShr(Part, 1), Down);
  Bit->addIncoming(NextBit, Down);
  Sum->addIncoming(NextSum, Down);
  B.CreateCondBr(B.CreateIsNull(NextBit), Done, Down);

  B.SetInsertPoint(Done);
  B.CreateRet(NextSum);
}

/// Calls the routine \p Name, which is defined on its first use in a module.
static Value *callRoutine(IRBuilderBase &B, StringRef Name, Type *Result,
                          Definition Define, Value *Left, Value *Right) {
  Module &M = *B.GetInsertBlock()->getModule();
  Type *Word = B.getInt64Ty();
  Function *Routine = M.getFunction(Name);
  if (!Routine) {
    Routine = Function::createWithDefaultAttr(
        FunctionType::get(Result, {Word, Word}, /*isVarArg=*/false),
        GlobalValue::InternalLinkage,
        M.getDataLayout().getProgramAddressSpace(), Name, &M);
    Routine->setDoesNotAccessMemory();
    Routine->setDoesNotThrow();
    Routine->setWillReturn();
    IRBuilder<> Body(BasicBlock::Create(B.getContext(), "entry", Routine));
    // An instruction passes poison on, where these loops would branch on it.
    Value *First = Body.CreateFreeze(Routine->getArg(0));
    Define(Body, First, Body.CreateFreeze(Routine->getArg(1)));
  }
  return B.CreateCall(Routine,
                      {B.CreateZExt(Left, Word), B.CreateZExt(Right, Word)});
}

static Value *callProduct(IRBuilderBase &B, Value *Left, Value *Right) {
  return callRoutine(B, "nestfold.multiply",
                     StructType::get(B.getInt64Ty(), B.getInt1Ty()),
                     defineProduct, Left, Right);
}

static const Function &functionOf(const IRBuilderBase &B) {
  return *B.GetInsertBlock()->getParent();
}

Value *emitProduct(IRBuilderBase &B, Value *Left, Value *Right) {
  Type *Ty = Left->getType();
  auto *Factor = dyn_cast<ConstantInt>(Right);
  if ((Factor && Factor->getValue().abs().isPowerOf2()) ||
      multipliesInline(functionOf(B), Ty->getIntegerBitWidth(),
                       /*Checked=*/false))
    return B.CreateMul(Left, Right);
  return B.CreateTrunc(B.CreateExtractValue(callProduct(B, Left, Right), 0),
                       Ty);
}

Value *emitCheckedProduct(IRBuilderBase &B, Value *Left, Value *Right) {
  if (!multipliesInline(functionOf(B), 64, /*Checked=*/true))
    return callProduct(B, Left, Right);
  return B.CreateIntrinsic(Intrinsic::smul_with_overflow, {Left->getType()},
                           {Left, Right});
}

Value *emitQuotient(IRBuilderBase &B, Value *Dividend, Value *Divisor) {
  Type *Ty = Dividend->getType();
  auto *Constant = dyn_cast<ConstantInt>(Divisor);
  if ((Constant && Constant->getValue().isPowerOf2()) ||
      dividesInline(functionOf(B), Ty->getIntegerBitWidth(),
                    Constant != nullptr))
    return B.CreateUDiv(Dividend, Divisor);
  return B.CreateTrunc(callRoutine(B, "nestfold.divide", B.getInt64Ty(),
                                   defineQuotient, Dividend, Divisor),
                       Ty);
}

} // namespace nestfold
