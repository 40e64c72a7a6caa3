#include "fortran/StatementGuard.h"

#include "compat/IR.h"
#include "fortran/Runtime.h"

#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/IR/MDBuilder.h"

using namespace llvm;
using namespace llvm::PatternMatch;

namespace nestfold::fortran {

StatementGuard::StatementGuard(const Statement &S) : S(S), B(&S.first()) {
  BasicBlock *Before = B.GetInsertBlock();
  Joined = Before->splitBasicBlock(&S.first());
  Before->getTerminator()->eraseFromParent();
  Failed = BasicBlock::Create(B.getContext(), "", Before->getParent(), Joined);
  B.SetInsertPoint(Failed);
  B.CreateBr(Joined);
  B.SetInsertPoint(Before);
  placeTemporaryAt(Constant::getNullValue(B.getPtrTy()));
  for (BranchInst *Branch : S.assumed())
    require(valueOf(*Branch->getCondition()));
}

void StatementGuard::require(Value *Condition) {
  continueIf(B, Condition, Failed);
}

void StatementGuard::placeTemporaryAt(Value *Address) {
  Starts[&S.temporary()] = Address;
}

Value *StatementGuard::valueOf(Value &Invariant) { return startOf(Invariant); }

Value *StatementGuard::startOf(Value &Affine) {
  if (Value *Known = Starts.lookup(&Affine))
    return Known;
  if (!S.contains(Affine))
    return &Affine;
  auto &I = cast<Instruction>(Affine);
  if (auto *Phi = dyn_cast<PHINode>(&I))
    return startOf(*S.loopsAround(I).front().startOf(*Phi));
  if (isa<LoadInst>(I)) {
    SmallVector<CountedLoop, 4> Loops = S.loopsAround(I);
    for (const CountedLoop &Around : reverse(Loops))
      require(B.CreateICmpSGT(valueOf(*Around.Count), B.getInt64(0)));
  }
  auto Operands =
      map_to_vector(I.operands(), [&](Value *V) { return startOf(*V); });
  Instruction *Copy = B.Insert(I.clone());
  for (auto [Index, Operand] : enumerate(Operands))
    Copy->setOperand(Index, Operand);
  Copy->dropPoisonGeneratingAnnotations();
  Copy->dropUnknownNonDebugMetadata();
  Starts[&Affine] = Copy;
  return Copy;
}

Value *StatementGuard::strideOf(Value &Affine, const Loop &L) {
  auto *I = dyn_cast<Instruction>(&Affine);
  if (!I || !L.contains(I))
    return B.getInt64(0);
  if (Value *Known = Strides.lookup({I, &L}))
    return Known;
  Value *Stride = B.getInt64(0);
  if (auto *Phi = dyn_cast<PHINode>(I)) {
    Stride = B.getInt64(stepOf(*Phi, L).value_or(0));
  } else if (auto *Address = dyn_cast<GetElementPtrInst>(I)) {
    ScaledIndices Scales;
    APInt Fixed(64, 0);
    Address->collectOffset(I->getDataLayout(), 64, Scales, Fixed);
    Stride = strideOf(*Address->getPointerOperand(), L);
    for (auto &[Index, Scale] : Scales)
      Stride = B.CreateAdd(Stride,
                           B.CreateMul(strideOf(*Index, L), B.getInt(Scale)));
  } else if (I->getOpcode() == Instruction::Mul) {
    // One factor is invariant.
    for (unsigned K : {0, 1})
      if (Value *Step = strideOf(*I->getOperand(K), L); !match(Step, m_Zero()))
        Stride = B.CreateAdd(Stride,
                             B.CreateMul(Step, startOf(*I->getOperand(1 - K))));
  } else if (uint64_t Bits; isDivision(*I, Bits)) {
    Value *Step = strideOf(*I->getOperand(0), L);
    require(
        B.CreateIsNull(B.CreateAnd(Step, maskTrailingOnes<uint64_t>(Bits))));
    Stride = B.CreateAShr(Step, Bits);
  } else if (I->getType()->isIntegerTy(64) &&
             (I->getOpcode() == Instruction::Add ||
              I->getOpcode() == Instruction::Sub)) {
    Value *Left = strideOf(*I->getOperand(0), L);
    Stride = B.CreateBinOp(cast<BinaryOperator>(I)->getOpcode(), Left,
                           strideOf(*I->getOperand(1), L));
  }
  Strides[{I, &L}] = Stride;
  return Stride;
}

Section StatementGuard::sectionOf(Instruction &Access) {
  Value &Address = *getLoadStorePointerOperand(&Access);
  Section Touched{startOf(Address),
                  B.getInt64(Access.getDataLayout().getTypeAllocSize(
                      getLoadStoreType(&Access))),
                  {}};
  for (const CountedLoop &Around : S.loopsAround(Access))
    Touched.Axes.push_back(
        {valueOf(*Around.Count), strideOf(Address, *Around.L)});
  return Touched;
}

Value *StatementGuard::finish() {
  B.CreateBr(Joined);
  return choose(B.getTrue(), B.getFalse());
}

Value *StatementGuard::choose(Value *IfHeld, Value *IfFailed) {
  PHINode *Phi = PHINode::Create(IfHeld->getType(), 2, "", Joined->begin());
  Phi->addIncoming(IfHeld, B.GetInsertBlock());
  Phi->addIncoming(IfFailed, Failed);
  return Phi;
}

Value *StatementGuard::allocateOnFailure(Value *Otherwise) {
  Instruction &Temporary = S.temporary();
  moveBefore(Temporary, Failed->getTerminator()->getIterator());
  Value *Memory = choose(Otherwise, &Temporary);
  Temporary.replaceUsesWithIf(Memory,
                              [&](Use &U) { return U.getUser() != Memory; });
  return Memory;
}

void declareDisjoint(Instruction &From, ArrayRef<Instruction *> Some,
                     ArrayRef<Instruction *> Others) {
  MDBuilder Builder(From.getContext());
  MDNode *Scopes = MDNode::get(From.getContext(),
                               Builder.createAnonymousAliasScope(
                                   Builder.createAnonymousAliasScopeDomain()));
  IRBuilder<>(&From).CreateNoAliasScopeDeclaration(Scopes);
  auto Add = [&](Instruction *I, unsigned Kind) {
    // A copy has two addresses, which may be on different sides.
    if (isa<LoadInst, StoreInst>(I))
      I->setMetadata(Kind, MDNode::concatenate(I->getMetadata(Kind), Scopes));
  };
  for (Instruction *I : Some) {
    I->setMetadata(LLVMContext::MD_tbaa, nullptr);
    Add(I, LLVMContext::MD_alias_scope);
  }
  for (Instruction *I : Others)
    Add(I, LLVMContext::MD_noalias);
}

} // namespace nestfold::fortran
