// Writes the loop of a run, and erases the copies.

#include "compat/IR.h"
#include "form/Trace.h"
#include "reroll/StandIn.h"
#include "reroll/straight/Run.h"

#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/IR/DebugProgramInstruction.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/Module.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"

using namespace llvm;

namespace nestfold::straight {

namespace {

class LoopWriter {
public:
  LoopWriter(const Run &R, const Listing &Code)
      : R(R), Code(Code), First(Code[R.Where.Begin]), F(*First.getFunction()) {}

  void makeTables(SmallVectorImpl<GlobalVariable *> &Tables);
  /// Leaves the copies unreachable, and returns their blocks.
  SmallVector<BasicBlock *> write(bool Trace);

private:
  void copySteps(BasicBlock &After);
  void closeLoop(BasicBlock &After);
  void connect(const PatternNode &N);
  PHINode *recurrence(Value *Start,
                      function_ref<Value *(IRBuilder<> &, Value *)>);
  Value *valueOf(const PatternNode &N, Instruction &User);
  Value *compute(const PatternNode &N, Instruction &At);
  Value *compute(const Series &Rule, IRBuilder<> &B);
  Value *lookUp(const Series &Rule, IRBuilder<> &B);

  const Run &R;
  const Listing &Code;
  Instruction &First;
  Function &F;
  BasicBlock *Preheader = nullptr, *Header = nullptr, *Latch = nullptr;
  PHINode *Counter = nullptr;
  DenseMap<const PatternNode *, Instruction *> Steps;
  /// The loop's block for each block of the last copy.
  DenseMap<const BasicBlock *, BasicBlock *> Blocks;
  DenseMap<const Series *, std::pair<GlobalVariable *, unsigned>> Columns;
  /// The counter times each step.
  DenseMap<const Constant *, PHINode *> Multiples;
  /// The block is null for a value that the whole loop may use.
  DenseMap<std::pair<const PatternNode *, const BasicBlock *>, Value *>
      Computed;
};

} // namespace

static bool precedes(const Series *A, const Series *B) {
  return std::ranges::lexicographical_compare(
      A->Entries, B->Entries, [](const Constant *X, const Constant *Y) {
        return X->getUniqueInteger().ult(Y->getUniqueInteger());
      });
}

/// Series of one type and length share a table, and so its address.
void LoopWriter::makeTables(SmallVectorImpl<GlobalVariable *> &Tables) {
  MapVector<std::pair<Type *, size_t>, SmallVector<const Series *>> Groups;
  for (const PatternNode &N : R.Found.Nodes)
    if (N.Rule && N.Rule->Kind == Series::Table)
      Groups[{N.Rule->Entries[0]->getType(), N.Rule->Entries.size()}].push_back(
          &*N.Rule);
  for (auto &[Shape, Group] : Groups) {
    // LLVM merges the tables of two runs only if their columns are in one
    // order.
    if (Shape.first->isIntegerTy())
      sort(Group, precedes);
    auto *RowType = ArrayType::get(Shape.first, Group.size());
    SmallVector<Constant *> Rows;
    for (size_t Row = 0; Row < Shape.second; ++Row)
      Rows.push_back(ConstantArray::get(
          RowType, map_to_vector(Group, [&](const Series *Column) {
            return Column->Entries[Row];
          })));
    auto *Ty = ArrayType::get(RowType, Rows.size());
    auto *Table = new GlobalVariable(*F.getParent(), Ty, /*isConstant=*/true,
                                     GlobalValue::PrivateLinkage,
                                     ConstantArray::get(Ty, Rows), "rolled");
    Table->setUnnamedAddr(GlobalValue::UnnamedAddr::Global);
    Table->setAlignment(F.getDataLayout().getABITypeAlign(Shape.first));
    // The linker must be able to drop it with its function, since what it names
    // may exist nowhere.
    if (Shape.first->isPointerTy() &&
        tripleOf(*F.getParent()).isOSBinFormatELF())
      Table->setSection((".rodata.rolled." + F.getName()).str());
    Tables.push_back(Table);
    for (auto [Index, Column] : enumerate(Group))
      Columns[Column] = {Table, Index};
  }
}

void LoopWriter::copySteps(BasicBlock &After) {
  Header = Latch = BasicBlock::Create(F.getContext(), "roll", &F, &After);
  Blocks[R.Found.Operations.front()->model().getParent()] = Header;
  for (const PatternNode *N : R.Found.Operations) {
    Instruction &Model = N->model();
    Instruction *Step = Steps[N] = Model.clone();
    Step->insertInto(Latch, Latch->end());
    Step->setName(N->Values.front()->getName());
    Step->setDebugLoc(cast<Instruction>(N->Values.front())->getDebugLoc());
    intersectClaims(*Step, ArrayRef(N->Values).drop_back());
    Step->setAAMetadata(AAMDNodes());
    if (Model.isTerminator())
      Blocks[Model.getParent()->getNextNode()] = Latch =
          BasicBlock::Create(F.getContext(), "roll.part", &F, &After);
  }
}

/// Keeps LLVM from unrolling or vectorising the loop again.
static MDNode *makeLoopID(LLVMContext &Context) {
  Metadata *One =
      ConstantAsMetadata::get(ConstantInt::get(Type::getInt32Ty(Context), 1));
  auto Name = [&](StringRef Text) { return MDString::get(Context, Text); };
  MDNode *ID = MDNode::getDistinct(
      Context, {nullptr, MDNode::get(Context, Name("llvm.loop.unroll.disable")),
                MDNode::get(Context, {Name("llvm.loop.isvectorized"), One}),
                MDNode::get(Context, Name(RolledMark))});
  ID->replaceOperandWith(0, ID);
  return ID;
}

void LoopWriter::closeLoop(BasicBlock &After) {
  Type *Ty = F.getDataLayout().getIntPtrType(F.getContext());
  IRBuilder<> B(Latch);
  B.SetCurrentDebugLocation(First.getDebugLoc());
  BranchInst *Back = B.CreateCondBr(B.getTrue(), &After, Header);
  Back->setMetadata(LLVMContext::MD_loop, makeLoopID(F.getContext()));
  Counter = recurrence(ConstantInt::get(Ty, 0), [&](IRBuilder<> &B, Value *I) {
    return B.CreateNUWAdd(I, ConstantInt::get(Ty, 1));
  });
  Counter->setName("copy");
  B.SetInsertPoint(Back);
  Back->setCondition(B.CreateICmpEQ(Counter->getIncomingValueForBlock(Latch),
                                    ConstantInt::get(Ty, R.Where.Copies)));
}

PHINode *
LoopWriter::recurrence(Value *Start,
                       function_ref<Value *(IRBuilder<> &, Value *)> Advance) {
  PHINode *Phi = PHINode::Create(Start->getType(), 2, "", Header->begin());
  IRBuilder<> B(Latch->getTerminator());
  Phi->addIncoming(Start, Preheader);
  Phi->addIncoming(Advance(B, Phi), Latch);
  return Phi;
}

Value *LoopWriter::lookUp(const Series &Rule, IRBuilder<> &B) {
  auto [Table, Column] = Columns.at(&Rule);
  Value *Row = Counter;
  if (Rule.Entries.size() < R.Where.Copies)
    Row = B.CreateAnd(Row, Rule.Entries.size() - 1);
  Type *Element = Rule.Entries[0]->getType();
  Value *Cell = B.CreateInBoundsGEP(
      Table->getValueType()->getArrayElementType(), Table, Row);
  Value *Entry = B.CreateLoad(
      Element, B.CreateConstInBoundsGEP1_32(Element, Cell, Column));
  if (Element != Rule.Ty)
    Entry = B.CreateIntCast(Entry, Rule.Ty, Rule.IsSigned);
  return Rule.Scale ? B.CreateShl(Entry, Rule.Scale) : Entry;
}

/// No rule multiplies, which could take a library routine.
Value *LoopWriter::compute(const Series &Rule, IRBuilder<> &B) {
  if (Rule.Kind == Series::Table)
    return lookUp(Rule, B);
  auto Number = [&](const APInt &V) { return ConstantInt::get(Rule.Ty, V); };
  auto Operation = Rule.Kind == Series::ShiftLeft    ? Instruction::Shl
                   : Rule.Kind == Series::ShiftRight ? Instruction::LShr
                                                     : Instruction::Add;
  auto Advance = [&](IRBuilder<> &B, Value *V) {
    return B.CreateBinOp(Operation, V, Number(Rule.Step));
  };
  if (Rule.Kind == Series::Masked) {
    // Series that differ only in their starts may be the copies of a run.
    PHINode *&Steady = Multiples[Number(Rule.Step)];
    if (!Steady)
      Steady = recurrence(Constant::getNullValue(Rule.Ty), Advance);
    Value *State = B.CreateAdd(Steady, Number(Rule.Start));
    return B.CreateAdd(B.CreateAnd(State, Number(Rule.Mask)),
                       Number(Rule.Bias));
  }
  // A single bit needs no register of its own.
  unsigned Width = Rule.Start.getBitWidth();
  if (Rule.Kind == Series::ShiftLeft && Rule.Start.isOne() &&
      Rule.Step.isOne() && R.Where.Copies <= Width &&
      Width <= Counter->getType()->getIntegerBitWidth())
    return B.CreateShl(Number(Rule.Start), B.CreateTrunc(Counter, Rule.Ty));
  return recurrence(Number(Rule.Start), Advance);
}

Value *LoopWriter::compute(const PatternNode &N, Instruction &At) {
  if (N.Kind == PatternNode::Carried)
    return recurrence(N.Values.front(), [&](IRBuilder<> &, Value *) {
      return valueOf(*N.Operands[0], *Latch->getTerminator());
    });
  IRBuilder<> B(&At);
  if (N.Kind == PatternNode::Varying)
    return compute(*N.Rule, B);
  Value *Base = valueOf(*N.Operands[0], At),
        *Amount = valueOf(*N.Operands[1], At);
  if (auto *Fixed = dyn_cast<Constant>(Amount); Fixed && Fixed->isNullValue())
    return Base;
  return Base->getType()->isPointerTy() ? B.CreatePtrAdd(Base, Amount)
                                        : B.CreateAdd(Base, Amount);
}

static bool needsStep(const PatternNode &N) {
  return N.Kind == PatternNode::Operation ||
         (N.Kind == PatternNode::Offset && needsStep(*N.Operands[0]));
}

/// Operands with several users come first, where they do not stand between the
/// copies of an inner run. The others wait for their user, to spare a register.
Value *LoopWriter::valueOf(const PatternNode &N, Instruction &User) {
  if (N.Kind == PatternNode::Shared)
    return N.Values.front();
  if (N.Kind == PatternNode::Operation)
    return Steps.at(&N);
  bool IsEarly =
      N.Kind == PatternNode::Carried || (N.Uses > 1 && !needsStep(N));
  std::pair Key(&N, IsEarly ? nullptr : User.getParent());
  // A phi asks at the end of a block, perhaps before the steps in it do.
  auto *Seen = dyn_cast_or_null<Instruction>(Computed.lookup(Key));
  if (Seen && (IsEarly || Seen->getParent() != User.getParent() ||
               Seen->comesBefore(&User)))
    return Seen;
  Value *New =
      compute(N, IsEarly ? *Steps.at(R.Found.Operations.front()) : User);
  return Computed[Key] = New;
}

void LoopWriter::connect(const PatternNode &N) {
  Instruction &Step = *Steps.at(&N);
  const auto *Passed = N.ExitValues.begin();
  if (Step.isTerminator())
    for (BasicBlock *To : successors(&N.model()))
      if (!Blocks.contains(To))
        for (PHINode &Phi : To->phis())
          Phi.addIncoming(valueOf(**Passed++, Step), Step.getParent());
  for (auto [U, Input] : zip(Step.operands(), N.Operands)) {
    if (auto *Phi = dyn_cast<PHINode>(&Step)) {
      BasicBlock *From = Blocks.at(Phi->getIncomingBlock(U));
      Phi->setIncomingBlock(U.getOperandNo(), From);
      U.set(valueOf(*Input, *From->getTerminator()));
    } else if (Input) {
      U.set(valueOf(*Input, Step));
    } else if (BasicBlock *To = Blocks.lookup(cast<BasicBlock>(U))) {
      U.set(To);
    }
  }
}

/// A debugger must not show the old value of a variable that the run assigns.
static void keepDebugRecords(ArrayRef<BasicBlock *> Old, Instruction &Before) {
  for (BasicBlock *Block : Old)
    for (Instruction &I : *Block)
      for (DbgVariableRecord &Record : filterDbgVars(I.getDbgRecordRange())) {
        DbgVariableRecord *Kept = Record.clone();
        if (!Kept->isDbgDeclare())
          Kept->setKillLocation();
        Before.getParent()->insertDbgRecordBefore(Kept, Before.getIterator());
      }
}

SmallVector<BasicBlock *> LoopWriter::write(bool Trace) {
  Instruction &Next = Code[R.Where.end()];
  Preheader = First.getParent();
  Preheader->splitBasicBlock(First.getIterator());
  BasicBlock &After =
      *Next.getParent()->splitBasicBlock(Next.getIterator(), "rolled");
  SmallVector<BasicBlock *> Old;
  for (BasicBlock *B = First.getParent(); B != &After; B = B->getNextNode())
    Old.push_back(B);

  copySteps(After);
  closeLoop(After);
  for (const PatternNode *N : R.Found.Operations)
    connect(*N);
  Instruction &Entry = *Preheader->getTerminator();
  Entry.setSuccessor(0, Header);
  for (auto [Step, Result] : R.Results)
    Step->replaceAllUsesWith(valueOf(*Result, *Latch->getTerminator()));
  for (Instruction *Offset : reverse(R.Hoisted))
    moveBefore(*Offset, Entry.getIterator());
  for (Instruction *Offset : reverse(R.Sunk))
    moveBefore(*Offset, Next.getIterator());
  keepDebugRecords(Old, Entry);
  if (Trace) {
    IRBuilder<> B(&Entry);
    emitTrace(B, "roll");
  }
  return Old;
}

void emitLoop(const Run &R, Listing &Code,
              SmallVectorImpl<GlobalVariable *> &Tables, bool Trace) {
  LoopWriter Writer(R, Code);
  Writer.makeTables(Tables);
  SmallVector<BasicBlock *> Old = Writer.write(Trace);
  Code.forget(R.Where.Begin, R.Where.end());
  DeleteDeadBlocks(Old, nullptr, /*KeepOneInputPHIs=*/true);
}

} // namespace nestfold::straight
