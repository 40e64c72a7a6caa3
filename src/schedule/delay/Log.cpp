#include "schedule/delay/Log.h"

#include "form/Trace.h"
#include "schedule/emit/Pool.h"
#include "schedule/emit/RowGuard.h"

#include "llvm/Analysis/LoopInfo.h"

using namespace llvm;

namespace nestfold::delay {

static int64_t multiplierBytes(const Elimination &E) {
  return E.values().facts().DL.getTypeAllocSize(E.Multiplier->getType());
}

/// The rows of the log: an odd multiple of 16, so that columns of it fall into
/// different sets of the cache.
static Polynomial linesOf(const Elimination &E) {
  return E.values().symbols().quotient(E.LastRow + 16, 32) * 32 + 16;
}

/// The log lies as the matrix does, so that vectors run the same way in both.
static std::pair<Polynomial, Polynomial> logStrides(const Elimination &E,
                                                    const Panels &Size) {
  int64_t Bytes = multiplierBytes(E);
  if (E.Cells.IsRowMajor)
    return {Size.Width * Bytes, Bytes};
  return {Bytes, linesOf(E) * Bytes};
}

static Polynomial logBytes(const Elimination &E, const Panels &Size) {
  return linesOf(E) * (Size.Width * multiplierBytes(E));
}

Polynomial workingBytes(const Elimination &E, const Panels &Size) {
  return logBytes(E, Size) +
         (E.Cells.hasTable() ? (E.LastRow + 1) * E.Cells.EntryLoad->Size : 0);
}

Log::Log(const Elimination &E, const Panels &Size, const CatchUp &Apply,
         const schedule::Outliner &Out, Expander &Expand, IRBuilderBase &B,
         bool Trace)
    : E(E), Size(Size), Apply(Apply), Out(Out), Expand(Expand), Trace(Trace) {
  auto *Ty =
      StructType::get(B.getInt64Ty(), B.getInt64Ty(), B.getInt64Ty(),
                      B.getPtrTy(), B.getPtrTy(), E.Multiplier->getType());
  BasicBlock &Entry = Out.caller().getEntryBlock();
  State = IRBuilder<>(&Entry, Entry.begin()).CreateAlloca(Ty, nullptr, "log");
  for (Field Empty : {First, Count, Logged, Block})
    B.CreateStore(Constant::getNullValue(Ty->getElementType(Empty)),
                  B.CreateStructGEP(Ty, State, Empty));

  Flush = define(".flush", B.getVoidTy(), [&](Builder &In) -> Value * {
    In.when(In.CreateIsNotNull(get(In, Count)), [&] {
      apply(In, In.getInt64(0), get(In, Count), index(In, E.LastRow));
      In.CreateStore(In.getInt64(0), place(In, Count));
    });
    return nullptr;
  });
  Finish = define(".finish", B.getVoidTy(), [&](Builder &In) -> Value * {
    Flush.call(In);
    In.CreateStore(In.getInt64(-1), place(In, First));
    In.when(In.CreateIsNotNull(get(In, Block)), [&] {
      schedule::releaseSlot(In, {get(In, Block), get(In, Flag)});
      In.CreateStore(Constant::getNullValue(In.getPtrTy()), place(In, Block));
    });
    return nullptr;
  });
}

Log::Routine Log::define(StringRef Suffix, Type *Result,
                         function_ref<Value *(Builder &)> Body) {
  Function &F = Out.create(FunctionType::get(Result, false),
                           (".nestfold" + Suffix).str());
  Builder B(F);
  B.SetCurrentDebugLocation(E.Steps.getStartLoc());
  Value *Answer = Body(B);
  B.Insert(ReturnInst::Create(F.getContext(), Answer));
  Routine Made;
  Made.Callee =
      &Out.finish(Out.capture(F, Made.Arguments), E.Steps.getStartLoc());
  return Made;
}

Value *Log::index(Builder &B, const Polynomial &P) {
  return Expand.integer(B, P, B.getInt64Ty());
}

Value *Log::place(IRBuilderBase &B, Field Which) {
  return B.CreateStructGEP(State->getAllocatedType(), State, Which);
}

Value *Log::get(Builder &B, Field Which) {
  return B.CreateLoad(State->getAllocatedType()->getStructElementType(Which),
                      place(B, Which));
}

Value *Log::multiplierOf(Builder &B, Value *Row, Value *Step) {
  auto [RowBytes, StepBytes] = logStrides(E, Size);
  Value *Down = B.CreateMul(Row, index(B, RowBytes));
  Value *Across = B.CreateMul(Step, index(B, StepBytes));
  return B.CreatePtrAdd(get(B, Block), B.CreateAdd(Down, Across));
}

/// Our copy of the table says which row each line of the log belongs to.
Value *Log::ownEntryOf(Builder &B, Value *Row) {
  Value *Table = B.CreatePtrAdd(get(B, Block), index(B, logBytes(E, Size)));
  return B.CreateGEP(B.getPtrTy(), Table, Row);
}

Value *Log::ownRow(Builder &B, Value *Row) {
  return B.CreateLoad(B.getPtrTy(), ownEntryOf(B, Row));
}

Value *Log::currentRow(Builder &B, Value *Row) {
  Value *Entry = B.CreatePtrAdd(Expand.pointer(B, E.Cells.Origin),
                                B.CreateMul(Row, index(B, E.Cells.RowStride)));
  return B.CreateAlignedLoad(B.getPtrTy(), Entry, Align(1));
}

/// Applies \p Steps of the log, from the one after \p Skipped, down to \p
/// LastRow.
void Log::apply(Builder &B, Value *Skipped, Value *Steps, Value *LastRow) {
  const Matrix &Cells = E.Cells;
  Value *Row = B.CreateAdd(get(B, First), Skipped);
  Value *Column = B.CreateAdd(get(B, First), B.getInt64(Size.Width));
  Value *Across = B.CreateMul(Column, index(B, Cells.ColumnStride));
  SmallVector<Value *> Arguments;
  if (Cells.hasTable()) {
    Arguments = {ownEntryOf(B, Row),
                 B.CreateAdd(Across, index(B, Cells.Offset))};
  } else {
    Value *Down = B.CreateMul(Row, index(B, Cells.RowStride));
    Arguments = {
        B.CreatePtrAdd(Expand.pointer(B, Cells.Origin),
                       B.CreateAdd(Down, Across)),
        index(B, Cells.IsRowMajor ? Cells.RowStride : Cells.ColumnStride)};
  }
  Arguments.append({multiplierOf(B, Row, Skipped),
                    index(B, logStrides(E, Size).second), Steps,
                    B.CreateSub(LastRow, Row),
                    B.CreateSub(index(B, E.LastColumn), Column)});
  for (auto [V, Role] : E.Operands)
    if (Role == Elimination::Operand::Input)
      Arguments.push_back(V);
  if (Trace)
    emitTrace(B, "delay");
  for (Function *Part : Apply)
    B.CreateCall(Part, Arguments);
}

void Log::flushUnlessNext(Builder &B) {
  Value *Steps = get(B, Count);
  Value *IsFull = B.CreateICmpEQ(Steps, B.getInt64(Size.Width));
  Value *Next = B.CreateAdd(get(B, First), Steps);
  B.when(B.CreateOr(IsFull, B.CreateICmpNE(Next, index(B, E.step()))),
         [&] { Flush.call(B); });
}

Log::Routine Log::beforeStep() {
  return define(".step", Flush.Callee->getReturnType(),
                [&](Builder &B) -> Value * {
                  flushUnlessNext(B);
                  return nullptr;
                });
}

void Log::open(Builder &B, BasicBlock &Failed) {
  Value *LastRow = index(B, E.LastRow);
  schedule::emitRowGuard(B, Expand, Out, E.DisjointRows,
                         E.LastRow * E.LastRow * E.LastColumn, Failed);
  schedule::PoolSlot Slot =
      schedule::claimSlot(B, *index(B, workingBytes(E, Size)), Failed);
  B.CreateStore(Slot.Block, place(B, Block));
  B.CreateStore(Slot.Flag, place(B, Flag));
  if (E.Cells.hasTable())
    B.loop(B.getInt64(0), LastRow, 1, "copy", B.finalProperties(),
           [&](Value *Row) {
             Value *Pointer = currentRow(B, Row);
             B.CreateStore(Pointer, ownEntryOf(B, Row));
           });
}

static void swapValues(IRBuilderBase &B, Type *Ty, Value *One, Value *Other) {
  Value *First = B.CreateLoad(Ty, One), *Second = B.CreateLoad(Ty, Other);
  B.CreateStore(Second, One);
  B.CreateStore(First, Other);
}

void Log::exchange(Builder &B, Value *One, Value *Other) {
  Type *Ty = E.Multiplier->getType();
  B.loop(B.getInt64(0), B.CreateSub(get(B, Count), B.getInt64(1)), 1, "swap",
         B.finalProperties(), [&](Value *Step) {
           Value *Own = multiplierOf(B, One, Step);
           swapValues(B, Ty, Own, multiplierOf(B, Other, Step));
         });
}

/// Repeats in the log what the program has done to its table.
void Log::followTable(Builder &B, BasicBlock &Failed) {
  Value *Step = index(B, E.step());
  auto Agrees = [&](Value *Row) {
    Value *Own = ownRow(B, Row);
    return B.CreateICmpEQ(Own, currentRow(B, Row));
  };
  B.loop(B.CreateAdd(Step, B.getInt64(1)), index(B, E.LastRow), 1, "follow",
         B.finalProperties(), [&](Value *Row) {
           B.when(B.CreateNot(Agrees(Row)), [&] {
             exchange(B, Step, Row);
             Value *Entry = ownEntryOf(B, Step);
             swapValues(B, B.getPtrTy(), Entry, ownEntryOf(B, Row));
             B.leaveUnless(*Agrees(Row), Failed);
           });
         });
  if (E.PivotRow)
    B.leaveUnless(*B.CreateICmpEQ(ownRow(B, Step), E.PivotRow), Failed);
  if (E.NumbersPivotRow)
    B.leaveUnless(*Agrees(Step), Failed);
}

Log::Routine Log::beforeUpdate() {
  IRBuilder<> Types(State->getContext());
  auto *Answer =
      StructType::get(Types.getInt64Ty(), Types.getPtrTy(), Types.getInt64Ty());
  return define(".update", Answer, [&](Builder &B) {
    auto Pack = [&](ArrayRef<Value *> Parts) {
      Value *Whole = PoisonValue::get(Answer);
      for (auto [Number, Part] : enumerate(Parts))
        Whole = B.CreateInsertValue(Whole, Part, Number);
      return Whole;
    };
    BasicBlock &InFull = B.label("in.full");
    Value *Step = index(B, E.step());
    Value *IsFirst = B.CreateIsNull(B.CreateOr(Step, get(B, First)));
    B.when(B.CreateAnd(IsFirst, B.CreateIsNull(get(B, Block))),
           [&] { open(B, InFull); });
    B.leaveUnless(*B.CreateIsNotNull(get(B, Block)), InFull);
    flushUnlessNext(B);
    if (E.Cells.hasTable())
      followTable(B, InFull);
    B.when(B.CreateIsNull(get(B, Count)), [&] {
      Polynomial Left =
          E.values().symbols().min(E.LastRow, E.LastColumn) - E.step();
      B.leaveUnless(*B.CreateICmpSGE(index(B, Left),
                                     B.getInt64(Size.Width + Size.Beyond)),
                    InFull);
      B.CreateStore(Step, place(B, First));
    });
    Value *Earlier = get(B, Count);
    B.CreateStore(B.CreateAdd(Earlier, B.getInt64(1)), place(B, Count));
    B.CreateStore(B.getInt64(0), place(B, Logged));
    Value *Own = multiplierOf(B, B.CreateAdd(Step, B.getInt64(1)), Earlier);
    B.CreateRet(Pack({B.CreateSub(B.getInt64(Size.Width - 1), Earlier), Own,
                      index(B, logStrides(E, Size).first)}));

    B.SetInsertPoint(&InFull);
    Finish.call(B);
    return Pack({B.getInt64(INT64_MAX), place(B, Scrap), B.getInt64(0)});
  });
}

/// Where one row is skipped, most others will be too, and the program does far
/// less work than the log would. So the rows before it finish the step.
Log::Routine Log::beforeRow(const Polynomial &Row) {
  return define(".row", Type::getInt1Ty(State->getContext()), [&](Builder &B) {
    Value *Done = get(B, Logged),
          *HasSkipped = B.CreateICmpNE(Done, index(B, Row));
    B.when(B.CreateAnd(HasSkipped, B.CreateIsNotNull(get(B, Block))), [&] {
      Value *Whole = B.CreateSub(get(B, Count), B.getInt64(1));
      B.CreateStore(Whole, place(B, Count));
      Flush.call(B);
      apply(B, Whole, B.getInt64(1), B.CreateAdd(index(B, E.step()), Done));
      Finish.call(B);
    });
    B.CreateStore(B.CreateAdd(Done, B.getInt64(1)), place(B, Logged));
    return B.CreateIsNotNull(get(B, Block));
  });
}

/// The line of the log for the row of \p At. In a table it is -1 unless that
/// row is pending.
Value *Log::numberOf(Builder &B, const Cell &At, Value *FirstPending) {
  At.Row.mentions([&](const Symbol &S) {
    if (S.isOpaque())
      Expand.bind(S, *S.V);
    return false;
  });
  if (!E.Cells.hasTable())
    return index(B, At.Row);
  Value *Pointer =
      At.Row.isValid() ? currentRow(B, index(B, At.Row)) : At.Pointer;
  AllocaInst *Found = B.variable(B.getInt64(-1));
  B.loop(FirstPending, index(B, E.LastRow), 1, "find", B.finalProperties(),
         [&](Value *Row) {
           B.when(B.CreateICmpEQ(ownRow(B, Row), Pointer),
                  [&] { B.set(Found, Row); });
         });
  return B.get(Found);
}

Log::Routine Log::beforeExchange(const Exchange &Swap) {
  return define(
      ".exchange", Flush.Callee->getReturnType(), [&](Builder &B) -> Value * {
        Value *Steps = get(B, Count);
        B.when(B.CreateIsNotNull(Steps), [&] {
          Value *FirstPending = B.CreateAdd(get(B, First), Steps);
          Value *Span = B.CreateSub(index(B, E.LastRow), FirstPending);
          Value *ArePending = B.getTrue();
          SmallVector<Value *, 2> Rows;
          for (const Cell &At : Swap.Rows) {
            Rows.push_back(numberOf(B, At, FirstPending));
            ArePending = B.CreateAnd(
                B.CreateICmpULE(B.CreateSub(Rows.back(), FirstPending), Span),
                ArePending);
          }
          B.when(ArePending, [&] { exchange(B, Rows[0], Rows[1]); });
          B.when(B.CreateNot(ArePending), [&] { Flush.call(B); });
        });
        return nullptr;
      });
}

} // namespace nestfold::delay
