// Writes the loop of a run, and erases the copies.

#include "compat/IR.h"
#include "form/Trace.h"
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
  void connect(unsigned Slot);
  PHINode *recurrence(Value *Start,
                      function_ref<Value *(IRBuilder<> &, Value *)>);
  Value *valueOf(const Operand &Op, Instruction &User);
  Value *compute(const Operand &Op, Instruction &At);
  Value *compute(const Series &Rule, IRBuilder<> &B);
  Value *lookUp(const Series &Rule, IRBuilder<> &B);

  const Run &R;
  const Listing &Code;
  Instruction &First;
  Function &F;
  BasicBlock *Preheader = nullptr, *Header = nullptr, *Latch = nullptr;
  PHINode *Counter = nullptr;
  /// By slot.
  SmallVector<Instruction *> Steps;
  /// The loop's block for each block of the first copy.
  DenseMap<const BasicBlock *, BasicBlock *> Blocks;
  DenseMap<const Series *, std::pair<GlobalVariable *, unsigned>> Columns;
  /// The counter times each step.
  DenseMap<const Constant *, PHINode *> Multiples;
  /// The block is null for a value that the whole loop may use.
  DenseMap<std::pair<const Operand *, const BasicBlock *>, Value *> Computed;
};

} // namespace

/// Series of one type and length share a table, and so its address.
void LoopWriter::makeTables(SmallVectorImpl<GlobalVariable *> &Tables) {
  MapVector<std::pair<Type *, size_t>, SmallVector<const Series *>> Groups;
  for (const Operand &Op : R.Operands)
    if (Op.Rule && Op.Rule->Kind == Series::Table)
      Groups[{Op.Rule->Entries[0]->getType(), Op.Rule->Entries.size()}]
          .push_back(&*Op.Rule);
  for (auto &[Shape, Group] : Groups) {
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

/// Leaves \p Merged with only the claims that \p Other makes too.
static void intersectClaims(Instruction &Merged, const Instruction &Other) {
  Merged.andIRFlags(&Other);
  if (isa<LoadInst, StoreInst>(Merged))
    setLoadStoreAlignment(&Merged, std::min(getLoadStoreAlignment(&Merged),
                                            getLoadStoreAlignment(&Other)));
  Merged.eraseMetadataIf([&](unsigned Kind, MDNode *Node) {
    using Context = LLVMContext;
    // These compare accesses, and would now do so across the copies.
    if (is_contained<unsigned>({Context::MD_tbaa, Context::MD_tbaa_struct,
                                Context::MD_alias_scope, Context::MD_noalias,
                                Context::MD_access_group,
                                Context::MD_invariant_group},
                               Kind))
      return true;
    return Kind != Context::MD_dbg && Kind != Context::MD_loop &&
           Other.getMetadata(Kind) != Node;
  });
}

void LoopWriter::copySteps(BasicBlock &After) {
  Header = Latch = BasicBlock::Create(F.getContext(), "roll", &F, &After);
  Blocks[First.getParent()] = Header;
  for (unsigned Slot = 0; Slot < R.Where.Period; ++Slot) {
    Instruction &Model = Code[R.Where.position(0, Slot)];
    Instruction *Step = Steps.emplace_back(Model.clone());
    Step->insertInto(Latch, Latch->end());
    Step->setName(Model.getName());
    Step->setMetadata(LLVMContext::MD_DIAssignID, nullptr);
    for (unsigned Copy = 1; Copy < R.Where.Copies; ++Copy)
      intersectClaims(*Step, Code[R.Where.position(Copy, Slot)]);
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

Value *LoopWriter::compute(const Operand &Op, Instruction &At) {
  if (Op.Kind == Operand::Carried)
    return recurrence(Op.Fixed, [&](IRBuilder<> &, Value *) {
      return valueOf(*Op.Inner, *Latch->getTerminator());
    });
  IRBuilder<> B(&At);
  if (Op.Kind == Operand::Varying)
    return compute(*Op.Rule, B);
  Value *Base = valueOf(*Op.Inner, At), *Amount = valueOf(*Op.Amount, At);
  if (auto *Fixed = dyn_cast<Constant>(Amount); Fixed && Fixed->isNullValue())
    return Base;
  return Op.Ty->isPointerTy() ? B.CreatePtrAdd(Base, Amount)
                              : B.CreateAdd(Base, Amount);
}

static bool needsStep(const Operand &Op) {
  return Op.Kind == Operand::Step ||
         (Op.Kind == Operand::Offset && needsStep(*Op.Inner));
}

/// Operands with several users come first, where they do not stand between the
/// copies of an inner run. The others wait for their user, to spare a register.
Value *LoopWriter::valueOf(const Operand &Op, Instruction &User) {
  if (Op.Kind == Operand::Shared)
    return Op.Fixed;
  if (Op.Kind == Operand::Step)
    return Steps[Op.Slot];
  bool IsEarly =
      Op.Kind == Operand::Carried || (Op.Users > 1 && !needsStep(Op));
  std::pair Key(&Op, IsEarly ? nullptr : User.getParent());
  // A phi asks at the end of a block, perhaps before the steps in it do.
  auto *Seen = dyn_cast_or_null<Instruction>(Computed.lookup(Key));
  if (Seen && (IsEarly || Seen->getParent() != User.getParent() ||
               Seen->comesBefore(&User)))
    return Seen;
  Value *New = compute(Op, IsEarly ? *Steps[0] : User);
  return Computed[Key] = New;
}

void LoopWriter::connect(unsigned Slot) {
  Instruction &Step = *Steps[Slot];
  const Run::Statement &Own = R.Statements[Slot];
  for (auto [U, Input] : zip(Step.operands(), Own.Inputs)) {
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
  for (auto [Phi, Passed] : Own.Exits)
    Phi->addIncoming(valueOf(*Passed, Step), Step.getParent());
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
  for (unsigned Slot = 0; Slot < R.Where.Period; ++Slot)
    connect(Slot);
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
