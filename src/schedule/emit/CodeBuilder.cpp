#include "schedule/emit/CodeBuilder.h"

#include "llvm/Transforms/Utils/LoopUtils.h"

using namespace llvm;

namespace nestfold::schedule {

CodeBuilder::CodeBuilder(Function &F)
    : IRBuilder(BasicBlock::Create(F.getContext(), "entry", &F)), F(F) {
  setIsFPConstrained(F.hasFnAttribute(Attribute::StrictFP));
}

AllocaInst *CodeBuilder::declare(Type *Ty) {
  return IRBuilder<>(&F.getEntryBlock(), F.getEntryBlock().begin())
      .CreateAlloca(Ty);
}

AllocaInst *CodeBuilder::variable(Value *Initial) {
  AllocaInst *V = declare(Initial->getType());
  set(V, Initial);
  return V;
}

Value *CodeBuilder::peek(Type *Ty, Value *Address) {
  LoadInst *Load = CreateAlignedLoad(Ty, Address, Align(1));
  Load->setNoSanitizeMetadata();
  return CreateFreeze(Load);
}

BasicBlock &CodeBuilder::label(const Twine &Name) {
  return *BasicBlock::Create(Context, Name, &F);
}

BranchInst *CodeBuilder::leaveUnless(Value &Holds, BasicBlock &Away) {
  BasicBlock &Onward = label("guard");
  BranchInst *Branch = CreateCondBr(&Holds, &Onward, &Away);
  SetInsertPoint(&Onward);
  return Branch;
}

BranchInst *CodeBuilder::when(Value *Holds, Action Then) {
  BasicBlock &Yes = label("then"), &Join = label("join");
  BranchInst *Branch = CreateCondBr(Holds, &Yes, &Join);
  SetInsertPoint(&Yes);
  Then();
  CreateBr(&Join);
  Join.moveAfter(GetInsertBlock());
  SetInsertPoint(&Join);
  return Branch;
}

MDNode *CodeBuilder::property(StringRef Name, Metadata *Value) {
  Metadata *Key = MDString::get(Context, Name);
  return Value ? MDNode::get(Context, {Key, Value}) : MDNode::get(Context, Key);
}

SmallVector<MDNode *> CodeBuilder::finalProperties() {
  return {
      property("llvm.loop.isvectorized", ConstantAsMetadata::get(getInt32(1))),
      property("llvm.loop.unroll.disable")};
}

void CodeBuilder::loopWhile(const Twine &Name, function_ref<Value *()> Holds,
                            Action Body) {
  BasicBlock &Test = label(Name), &Done = label(Name + ".done");
  CreateBr(&Test);
  SetInsertPoint(&Test);
  leaveUnless(*Holds(), Done);
  Body();
  CreateBr(&Test)->setMetadata(
      LLVMContext::MD_loop,
      makePostTransformationMetadata(Context, nullptr, {}, finalProperties()));
  SetInsertPoint(&Done);
}

void CodeBuilder::loop(Value *First, Value *Last, int64_t Step,
                       const Twine &Name, ArrayRef<MDNode *> Properties,
                       function_ref<void(Value *)> Body) {
  when(CreateICmpSLE(First, Last), [&] {
    BasicBlock *Preheader = GetInsertBlock(), &Header = label(Name);
    CreateBr(&Header);
    SetInsertPoint(&Header);
    PHINode *Index = CreatePHI(First->getType(), 2, Name);
    Index->addIncoming(First, Preheader);
    Body(Index);

    Value *Next = CreateNSWAdd(Index, getInt64(Step));
    Index->addIncoming(Next, GetInsertBlock());
    BasicBlock &Exit = label(Name + ".done");
    BranchInst *Latch = CreateCondBr(Step == 1 ? CreateICmpNE(Index, Last)
                                               : CreateICmpSLE(Next, Last),
                                     &Header, &Exit);
    Latch->setMetadata(
        LLVMContext::MD_loop,
        makePostTransformationMetadata(Context, nullptr, {}, Properties));
    SetInsertPoint(&Exit);
  });
}

} // namespace nestfold::schedule
