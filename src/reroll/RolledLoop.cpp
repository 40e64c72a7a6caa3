#include "reroll/RolledLoop.h"

#include "analysis/AliasTags.h"
#include "compat/IR.h"
#include "form/LoopMarks.h"
#include "form/LoopTree.h"
#include "form/Trace.h"

#include "llvm/IR/Dominators.h"
#include "llvm/IR/ProfDataUtils.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"
#include "llvm/Transforms/Utils/Local.h"

using namespace llvm;

namespace nestfold {

/// Hangs \p Block, whose predecessors are in the tree, from their dominator.
static void addToTree(BasicBlock &Block, DominatorTree &DT) {
  BasicBlock *Dominator = nullptr;
  for (BasicBlock *From : predecessors(&Block))
    if (DT.getNode(From))
      Dominator =
          Dominator ? DT.findNearestCommonDominator(Dominator, From) : From;
  DT.addNewBlock(&Block, Dominator);
}

RolledLoop::RolledLoop(const Pattern &Found, const Body &Code,
                       const LoopInputs &Inputs, Instruction &Before,
                       Workspace &W)
    : Found(Found), Code(Code), Inputs(Inputs), W(W), B(&Before),
      TestsFirst(Inputs.MayBeEmpty && W.Known.F.hasOptSize()) {
  findFollowers();
  W.Form.abandonMemorySSA();
  DominatorTree &DT = W.Known.DT;
  BasicBlock *Preheader = Before.getParent();
  if (Code.loop())
    B.SetCurrentDebugLocation(Code.hasExitTest() ? Code.exitTest().getDebugLoc()
                                                 : Code.loop()->getStartLoc());
  Value *IsEmpty = Inputs.MayBeEmpty && !TestsFirst
                       ? B.CreateIsNull(Inputs.Count, "rolled.empty")
                       : nullptr;
  Exit = &W.Form.splitBefore(Before, "rolled.end");
  if (IsEmpty) {
    Skip = Preheader;
    Join = Exit;
    Preheader = &W.Form.splitBefore(*Skip->getTerminator(), "rolled.ph");
    Exit = &W.Form.splitBefore(*Preheader->getTerminator(), "rolled.exit");
    ReplaceInstWithInst(Skip->getTerminator(),
                        BranchInst::Create(Join, Preheader, IsEmpty));
    DT.changeImmediateDominator(Join, Skip);
  }

  emitHeader(*Preheader);
  for (const PatternNode *N : Found.Operations)
    N->IsProduct ? emitProduct(*N) : emitOperation(*N);
  emitLatch();

  Loop *Parent = W.Known.LI.getLoopFor(Preheader);
  for (BasicBlock *Block : Blocks) {
    addToTree(*Block, DT);
    if (Parent)
      Parent->addBasicBlockToLoop(Block, W.Known.LI);
  }
  DT.changeImmediateDominator(Exit, Exit->getSinglePredecessor());
  carveLoop(Blocks, W.Known.LI);
  for (const PatternNode *N : Found.Operations)
    if (N->Destination)
      connectEarlyExit(*N);
  identify();
  W.Known.SE.forgetBlockAndLoopDispositions();
  traceRewrite(W, *Preheader, RerollMark);
}

/// ScalarEvolution must not be asked once the loop is under construction.
void RolledLoop::findFollowers() {
  ScalarEvolution &SE = W.Known.SE;
  DenseMap<std::pair<const SCEV *, const SCEV *>,
           std::pair<const PatternNode *, int64_t>>
      Leaders;
  for (const PatternNode &N : Found.ofKind(PatternNode::Progression)) {
    const SCEV *Origin = Inputs.Origins.lookup(&N);
    if (!Origin || N.Step->isZero())
      continue;
    auto [Stream, Offset] = splitOffset(Origin, SE);
    auto [Leader, Base] =
        Leaders.try_emplace({Stream, N.Step}, &N, Offset).first->second;
    if (Leader != &N)
      Followers[&N] = {Leader,
                       wrappedConstant(N.Step->getType(), Offset - Base)};
  }
}

BasicBlock &RolledLoop::addBlock(const Twine &Name) {
  return *Blocks.emplace_back(
      BasicBlock::Create(B.getContext(), Name, &W.Known.F, Exit));
}

Value *RolledLoop::valueOf(const PatternNode &N) const {
  return N.Kind == PatternNode::Shared ? N.Values.front() : Values.at(&N);
}

static Value *advance(IRBuilderBase &B, Value *Index, Value *By,
                      const Twine &Name) {
  return Index->getType()->isPointerTy() ? B.CreatePtrAdd(Index, By, Name)
                                         : B.CreateAdd(Index, By, Name);
}

void RolledLoop::emitHeader(BasicBlock &Preheader) {
  B.SetInsertPoint(&addBlock("rolled"));
  Preheader.getTerminator()->setSuccessor(0, Blocks.front());
  auto StartAt = [&](Value *Start, const Twine &Name) {
    PHINode *Phi = B.CreatePHI(Start->getType(), 2, Name);
    Phi->addIncoming(Start, &Preheader);
    return Phi;
  };
  if (Inputs.Count)
    Counter = StartAt(Constant::getNullValue(Inputs.Count->getType()), "copy");
  for (const PatternNode &N : Found.Nodes) {
    Value *Start = Inputs.Starts.lookup(&N);
    if (!Start || Followers.contains(&N))
      continue;
    Values[&N] = Start;
    if (N.isState() || !N.Step->isZero()) {
      Values[&N] = StartAt(Start, N.Values.front()->getName());
      Moving.push_back(&N);
    }
  }
  for (auto [N, Follows] : Followers) {
    Value *Leader = valueOf(*Follows.Leader);
    Values[N] = Follows.Distance->isZero()
                    ? Leader
                    : advance(B, Leader, Follows.Distance, "beside");
  }
  if (TestsFirst) {
    emitTest(*Counter, addBlock("rolled.body"));
    B.SetInsertPoint(Blocks.back());
  }
}

void RolledLoop::intersect(Instruction &Merged, const PatternNode &N) const {
  Lanes Others(drop_end(N.Values));
  bool ScopesAreLocal = Code.declaresAliasScopes();
  for (const Segment *Remainder : Inputs.Remainders) {
    Others.push_back(Remainder->First.at(&N));
    ScopesAreLocal |= Remainder->Code->declaresAliasScopes();
  }
  intersectClaims(Merged, Others);
  Merged.setAAMetadata(ScopesAreLocal ? AAMDNodes() : lastingAliasTags(Merged));
}

void RolledLoop::emitOperation(const PatternNode &N) {
  Instruction &Model = N.model();
  Body::Place Where = Code.placeOf(Model);
  if (Where.Fork && Where.Offset == 0) {
    Arms = {B.GetInsertBlock()};
    for (BasicBlock *Arm : Code.conditional(*Where.Fork).drop_front())
      Arms.push_back(&addBlock(Arm->getName()));
    B.SetInsertPoint(Arms.back());
  }
  auto ArmLike = [&](Value *Block) {
    return Arms[Code.offsetFrom(*Where.Fork, cast<BasicBlock>(*Block))];
  };

  Instruction *Merged = Model.clone();
  BasicBlock *Home = Where.Fork ? Arms[Where.Offset] : B.GetInsertBlock();
  Merged->insertInto(Home, Home->end());
  for (auto [Operand, Input] : zip(Merged->operands(), N.Operands))
    if (Input || Where.Fork)
      Operand.set(Input ? valueOf(*Input) : ArmLike(Operand));
  if (auto *Phi = dyn_cast<PHINode>(Merged))
    for (unsigned Index : seq(Phi->getNumIncomingValues()))
      Phi->setIncomingBlock(Index, ArmLike(Phi->getIncomingBlock(Index)));
  Merged->setName(N.Values.front()->getName());
  Merged->setDebugLoc(cast<Instruction>(N.Values.front())->getDebugLoc());
  intersect(*Merged, N);
  Values[&N] = Merged;
  if (N.Destination)
    continueAfter(*Merged);
}

void RolledLoop::emitProduct(const PatternNode &N) {
  auto *Product = BinaryOperator::CreateFMulFMF(
      valueOf(*N.Operands[0]), valueOf(*N.Operands[1]), &N.model());
  B.Insert(Product, "product");
  for (Value *Copy : N.Values)
    Product->andIRFlags(Copy);
  for (const Segment *Remainder : Inputs.Remainders)
    Product->andIRFlags(Remainder->First.at(&N));
  // A multiply-add speaks of its sum, which may be finite where a product is
  // not.
  Product->dropPoisonGeneratingFlags();
  Product->setHasAllowContract(true);
  Product->setDebugLoc(N.model().getDebugLoc());
  Values[&N] = Product;
}

/// Until `connectEarlyExit`, both sides of \p Test stay in the loop.
void RolledLoop::continueAfter(Instruction &Test) {
  B.SetInsertPoint(&addBlock("rolled.on"));
  Test.setMetadata(LLVMContext::MD_loop, nullptr);
  for (unsigned Side : seq(Test.getNumSuccessors()))
    Test.setSuccessor(Side, Blocks.back());
}

void RolledLoop::connectEarlyExit(const PatternNode &N) {
  auto &Test = cast<Instruction>(*valueOf(N));
  auto *Way =
      BasicBlock::Create(B.getContext(), "rolled.early", &W.Known.F, Exit);
  Test.setSuccessor(Code.exitSide(N.model()), Way);
  IRBuilder<> Leave(Way);
  Leave.SetCurrentDebugLocation(Test.getDebugLoc());
  for (auto [Phi, Input] : zip(N.Destination->phis(), N.ExitValues)) {
    PHINode *Closed = Leave.CreatePHI(Phi.getType(), 1, "result");
    Closed->addIncoming(valueOf(*Input), Test.getParent());
    W.Known.SE.forgetValue(&Phi);
    Phi.addIncoming(Closed, Way);
  }
  Leave.CreateBr(N.Destination);
  if (Loop *Parent = Code.loop()->getParentLoop())
    Parent->addBasicBlockToLoop(Way, W.Known.LI);
  W.Known.DT.addNewBlock(Way, Test.getParent());
  W.Known.DT.insertEdge(Way, N.Destination);
}

void RolledLoop::dropWhatFollows() { W.Form.removeEdge(*Blocks.back(), *Exit); }

Value *RolledLoop::nextValueOf(const PatternNode &N) {
  Value *Now = valueOf(N);
  if (N.Kind == PatternNode::Carried)
    return valueOf(*N.Operands.front());
  if (N.Kind == PatternNode::Progression)
    return advance(B, Now, Inputs.Steps.at(&N), "next");
  Fold All = N.Rest;
  for (const Segment *Remainder : Inputs.Remainders)
    copy_if(Remainder->Work, std::back_inserter(All.Operations),
            [&](Instruction *I) {
              return I->getOpcode() == N.Rest.root().getOpcode() ||
                     I->getOpcode() == Instruction::FAdd || isMultiplyAdd(I);
            });
  for (auto [Operand, Subtracted] : zip(N.Operands, N.Subtracted))
    Now = All.combine(B, Now, {valueOf(*Operand), Subtracted});
  return Now;
}

void RolledLoop::emitLatch() {
  for (const PatternNode *N : Moving)
    cast<PHINode>(valueOf(*N))
        ->addIncoming(nextValueOf(*N), B.GetInsertBlock());
  if (!Counter) {
    B.CreateCondBr(B.getFalse(), Exit, Blocks.front());
    return;
  }
  Value *Next = B.CreateNUWAdd(Counter, ConstantInt::get(Counter->getType(), 1),
                               "copy.next");
  Counter->addIncoming(Next, B.GetInsertBlock());
  if (TestsFirst)
    B.CreateBr(Blocks.front());
  else
    emitTest(*Next, *Blocks.front());
}

void RolledLoop::emitTest(Value &Done, BasicBlock &Next) {
  BranchInst *Test = B.CreateCondBr(
      B.CreateICmpEQ(&Done, Inputs.Count, "rolled.done"), Exit, &Next);
  uint64_t Leaves = 0, Stays = 0;
  if (!Code.hasExitTest() ||
      !extractBranchWeights(Code.exitTest(), Leaves, Stays))
    return;
  if (Code.exitSide(Code.exitTest()) == 1)
    std::swap(Leaves, Stays);
  if (Found.Form == CopyShape::Nested)
    setFittedBranchWeights(*Test, {1, Found.Copies - 1}, /*IsExpected=*/false);
  else
    setFittedBranchWeights(*Test,
                           {Leaves, (Stays + Leaves) * Found.Copies - Leaves},
                           /*IsExpected=*/false);
}

Loop &RolledLoop::loop() const {
  return *W.Known.LI.getLoopFor(Blocks.front());
}

void RolledLoop::identify() const {
  Loop &New = loop();
  if (MDNode *Old = Code.loop() ? Code.loop()->getLoopID() : nullptr)
    New.setLoopID(makePostTransformationMetadata(
        B.getContext(), Old,
        {"llvm.loop.parallel_accesses", "llvm.loop.estimated_trip_count"}, {}));
  markDone(New, RerollMark);
}

Value &RolledLoop::result(const PatternNode &N) {
  Value *&Result = Results[&N];
  if (Result)
    return *Result;
  assert((N.isState() || !Inputs.MayBeEmpty) && "there may be no last copy");
  Value *Last = valueOf(N);
  if (N.isState() && !TestsFirst)
    Last = cast<PHINode>(Last)->getIncomingValueForBlock(Blocks.back());
  PHINode *Phi = PHINode::Create(Last->getType(), 1, "result", Exit->begin());
  Phi->addIncoming(Last, Exit->getSinglePredecessor());
  if (Skip) {
    PHINode *Ran = Phi;
    Phi = PHINode::Create(Last->getType(), 2, "result", Join->begin());
    Phi->addIncoming(Ran, Exit);
    Phi->addIncoming(Inputs.Starts.at(&N), Skip);
  }
  return *(Result = Phi);
}

} // namespace nestfold
