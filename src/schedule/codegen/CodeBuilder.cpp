#include "schedule/codegen/CodeBuilder.h"

#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/IR/Dominators.h"

using namespace llvm;

namespace nestfold {

CodeBuilder::CodeBuilder(const Facts &Known, BasicBlock &Start,
                         BasicBlock &Next)
    : IRBuilder(&Start), Known(Known), Next(Next),
      Current(Known.LI.getLoopFor(&Start)) {}

CodeBuilder::Variable CodeBuilder::declare(Type *Ty) {
  // Not poison: a lane that holds it may be stored to a scratch array.
  Values.push_back(Constant::getNullValue(Ty));
  return Variable(Values.size() - 1);
}

BasicBlock &CodeBuilder::label(const Twine &Name) {
  return *BasicBlock::Create(Context, Name, &Known.F, &Next);
}

void CodeBuilder::enter(BasicBlock &Block, BasicBlock &Dominator) {
  Known.DT.addNewBlock(&Block, &Dominator);
  if (Current)
    Current->addBasicBlockToLoop(&Block, Known.LI);
  Blocks.push_back(&Block);
  Block.moveBefore(&Next);
  SetInsertPoint(&Block);
}

void CodeBuilder::noteEdge(BasicBlock &To) {
  BasicBlock &From = *GetInsertBlock();
  if (!Known.DT.getNode(&To)) {
    enter(To, From);
    SetInsertPoint(&From);
    return;
  }
  BasicBlock *Dominator = Known.DT.getNode(&To)->getIDom()->getBlock();
  Known.DT.changeImmediateDominator(
      &To, Known.DT.findNearestCommonDominator(Dominator, &From));
}

BranchInst &CodeBuilder::leaveUnless(Value &Holds, BasicBlock &Away) {
  BasicBlock &Onward = label("guard");
  BranchInst &Branch = *CreateCondBr(&Holds, &Onward, &Away);
  noteEdge(Away);
  enter(Onward, *Branch.getParent());
  return Branch;
}

void CodeBuilder::jump(BasicBlock &To) {
  CreateBr(&To);
  noteEdge(To);
}

void CodeBuilder::when(Value *Holds, Action Then, Action Else) {
  size_t Declared = Values.size();
  if (auto *Decided = dyn_cast<ConstantInt>(Holds)) {
    if (Action Taken = Decided->isOne() ? Then : Else)
      Taken();
    Values.truncate(Declared);
    return;
  }
  BasicBlock &Fork = *GetInsertBlock(), &Join = label("join");
  BasicBlock &Yes = label("then"), &No = Else ? label("else") : Join;
  CreateCondBr(Holds, &Yes, &No);

  SmallVector<Value *> Initial = Values;
  auto Branch = [&](BasicBlock &Start, Action Body) {
    enter(Start, Fork);
    Body();
    CreateBr(&Join);
    Values.truncate(Declared);
    return GetInsertBlock();
  };
  BasicBlock *FromYes = Branch(Yes, Then);
  SmallVector<Value *> AfterYes = std::exchange(Values, Initial);
  BasicBlock *FromNo = Else ? Branch(No, Else) : &Fork;

  enter(Join, Fork);
  for (auto [Merged, Other] : zip(Values, AfterYes)) {
    if (Merged == Other)
      continue;
    PHINode *Phi = CreatePHI(Merged->getType(), 2);
    Phi->addIncoming(Other, FromYes);
    Phi->addIncoming(Merged, FromNo);
    Merged = Phi;
  }
}

Loop &CodeBuilder::rotatedLoop(Value *First, Value *Last, Value *Step,
                               const Twine &Name, LoopBody Body) {
  BasicBlock &Preheader = *GetInsertBlock(), &Header = label(Name);
  CreateBr(&Header);
  Loop &L = *Known.LI.AllocateLoop();
  Current ? Current->addChildLoop(&L) : Known.LI.addTopLevelLoop(&L);
  Current = Loops.emplace_back(&L);
  enter(Header, Preheader);

  auto PhiFrom = [&](Value *Initial) {
    PHINode *Phi = CreatePHI(Initial->getType(), 2);
    Phi->addIncoming(Initial, &Preheader);
    return Phi;
  };
  PHINode *Index = PhiFrom(First);
  Index->setName(Name + ".index");
  SmallVector<PHINode *> Carried = map_to_vector(Values, PhiFrom);
  Values.assign(Carried.begin(), Carried.end());
  Body(Index);
  Values.truncate(Carried.size());

  BasicBlock &Latch = *GetInsertBlock(), &Exit = label(Name + ".done");
  Value *Following = CreateNSWAdd(Index, Step);
  Index->addIncoming(Following, &Latch);
  CreateCondBr(Step == getInt64(1) ? CreateICmpNE(Index, Last)
                                   : CreateICmpSLE(Following, Last),
               &Header, &Exit);
  Current = L.getParentLoop();
  enter(Exit, Latch);

  SmallVector<PHINode *> Unchanged;
  for (auto [Phi, Final] : zip(Carried, Values)) {
    if (Final == Phi) {
      Final = Unchanged.emplace_back(Phi)->getIncomingValue(0);
      continue;
    }
    Phi->addIncoming(Final, &Latch);
    PHINode *Leaving = CreatePHI(Final->getType(), 1);
    Leaving->addIncoming(Final, &Latch);
    Final = Leaving;
  }
  for (PHINode *Phi : Unchanged) {
    Phi->replaceAllUsesWith(Phi->getIncomingValue(0));
    Phi->eraseFromParent();
  }
  return L;
}

Loop *CodeBuilder::loop(Value *First, Value *Last, Value *Step,
                        const Twine &Name, LoopBody Body) {
  Loop *Made = nullptr;
  when(CreateICmpSLE(First, Last),
       [&] { Made = &rotatedLoop(First, Last, Step, Name, Body); });
  return Made;
}

Value *CodeBuilder::min(Value *A, Value *B) {
  return A == B ? A : CreateBinaryIntrinsic(Intrinsic::smin, A, B);
}

Value *CodeBuilder::max(Value *A, Value *B) {
  return A == B ? A : CreateBinaryIntrinsic(Intrinsic::smax, A, B);
}

Value *CodeBuilder::plus(Value *A, int64_t Offset) {
  return Offset ? CreateNSWAdd(A, getInt64(Offset)) : A;
}

} // namespace nestfold
