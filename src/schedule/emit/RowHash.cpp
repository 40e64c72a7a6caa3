// Memory is cut into granules no longer than a row of the first table, so that
// at most one of its rows starts in each. A hash table finds the row by its
// granule, and any other row has only a few granules to ask about.

#include "schedule/emit/RowHash.h"

#include "form/Arithmetic.h"
#include "schedule/emit/Pool.h"

using namespace llvm;

namespace nestfold::schedule {
namespace {

struct Table {
  static constexpr unsigned Arguments = 5;

  Table(Function &F, unsigned First)
      : Start(F.getArg(First)), Last(F.getArg(First + 1)),
        Step(F.getArg(First + 2)), Begin(F.getArg(First + 3)),
        End(F.getArg(First + 4)) {}

  Value *Start, *Last, *Step, *Begin, *End;
};

class RowHash {
public:
  explicit RowHash(Function &F)
      : B(F), Own(F, 0), Other(F, Table::Arguments),
        Overlap(B.label("overlap")) {}

  void write();

private:
  Value *log2(Value *Positive) {
    return B.CreateSub(
        B.getInt64(63),
        B.CreateBinaryIntrinsic(Intrinsic::ctlz, Positive, B.getFalse()));
  }
  Value *granuleOf(Value *Address) {
    return B.CreateAShr(Address, GranuleBits);
  }
  void forEachRow(const Table &Of,
                  function_ref<void(Value *Begin, Value *End)> Body);
  Value *probe(Value *Granule, function_ref<void(Value *Found)> Visit);
  void requireApart(Value *Begin, Value *End);
  Value *isWorthIt();

  CodeBuilder B;
  Table Own, Other;
  BasicBlock &Overlap;
  Value *Length = nullptr, *GranuleBits = nullptr, *Mask = nullptr,
        *Slots = nullptr;
};

} // namespace

void RowHash::forEachRow(const Table &Of,
                         function_ref<void(Value *, Value *)> Body) {
  AllocaInst *Offset = B.variable(B.getInt64(0));
  B.loopWhile(
      "rows", [&] { return B.CreateICmpSLE(B.get(Offset), Of.Last); },
      [&] {
        Value *Row = B.CreatePtrToInt(
            B.peek(B.getPtrTy(), B.CreatePtrAdd(Of.Start, B.get(Offset))),
            B.getInt64Ty());
        Value *Begin = B.CreateAdd(Row, Of.Begin);
        Body(Begin, B.CreateAdd(Row, Of.End));
        B.set(Offset, B.CreateAdd(B.get(Offset), Of.Step));
      });
}

/// Visits the rows that may start in \p Granule, and returns the free slot
/// after them. A free slot holds 0, where no row starts that a nest could
/// touch.
Value *RowHash::probe(Value *Granule, function_ref<void(Value *)> Visit) {
  constexpr int64_t Golden = 0x61c8864680b583eb;
  AllocaInst *Number =
      B.variable(B.CreateLShr(emitProduct(B, Granule, B.getInt64(Golden)), 32));
  Value *Slot = nullptr, *Found = nullptr;
  auto IsTaken = [&] {
    Slot = B.CreateGEP(B.getInt64Ty(), Slots, B.CreateAnd(B.get(Number), Mask));
    Found = B.CreateLoad(B.getInt64Ty(), Slot);
    return B.CreateIsNotNull(Found);
  };
  B.loopWhile("probe", IsTaken, [&] {
    Visit(Found);
    B.set(Number, B.CreateAdd(B.get(Number), B.getInt64(1)));
  });
  return Slot;
}

void RowHash::requireApart(Value *Begin, Value *End) {
  Value *Before = B.CreateSub(Begin, Length);
  Value *First = granuleOf(Before), *Last = granuleOf(End);
  B.loop(First, Last, 1, "granules", B.finalProperties(), [&](Value *Granule) {
    probe(Granule, [&](Value *Found) {
      Value *Misses = B.CreateICmpSLE(Found, Before);
      B.leaveUnless(*B.CreateOr(Misses, B.CreateICmpSGE(Found, End)), Overlap);
    });
  });
}

Value *RowHash::isWorthIt() {
  // A granule takes about as long as 8 iterations of a nest.
  constexpr int64_t PerGranule = 3, Few = 8192;
  Value *Work = B.getInt64(-Few);
  for (const Table *Of : {&Own, &Other}) {
    Value *Rows = B.CreateAShr(Of->Last, log2(Of->Step));
    Value *Granules =
        B.CreateAdd(granuleOf(B.CreateSub(Of->End, Of->Begin)), B.getInt64(3));
    Value *All = emitProduct(B, B.CreateAdd(Rows, B.getInt64(1)), Granules);
    Work = B.CreateAdd(Work, B.CreateShl(All, PerGranule));
  }
  return B.CreateICmpSLE(Work, B.function().getArg(2 * Table::Arguments));
}

void RowHash::write() {
  BasicBlock &Untried = B.label("untried");
  Length = B.CreateBinaryIntrinsic(
      Intrinsic::smax, B.CreateSub(Own.End, Own.Begin), B.getInt64(1));
  GranuleBits = log2(Length);
  B.leaveUnless(*isWorthIt(), Untried);
  // At most a quarter of the slots are taken.
  Value *Rows = B.CreateAShr(Own.Last, log2(Own.Step));
  B.leaveUnless(
      *B.CreateICmpULT(Rows, B.getInt64(poolCapacity(B.function()) / 128)),
      Untried);
  Value *Count = B.CreateShl(B.getInt64(8), log2(B.CreateOr(Rows, 1)));
  Mask = B.CreateSub(Count, B.getInt64(1));
  PoolSlot Claimed = claimSlot(B, *B.CreateShl(Count, 3), Untried);
  Slots = Claimed.Block;
  B.loop(B.getInt64(0), Mask, 1, "clear", {}, [&](Value *Number) {
    B.CreateStore(B.getInt64(0), B.CreateGEP(B.getInt64Ty(), Slots, Number));
  });

  forEachRow(Own, [&](Value *Begin, Value *End) {
    requireApart(Begin, End);
    B.CreateStore(Begin, probe(granuleOf(Begin), [](Value *) {}));
  });
  forEachRow(Other,
             [&](Value *Begin, Value *End) { requireApart(Begin, End); });
  for (BasicBlock *Block : {B.GetInsertBlock(), &Overlap, &Untried}) {
    B.SetInsertPoint(Block);
    if (Block != &Untried)
      releaseSlot(B, Claimed);
    B.CreateRet(B.getInt1(Block != &Overlap && Block != &Untried));
  }
}

Function &emitRowsApart(const Outliner &Out) {
  IRBuilder<> Types(Out.caller().getContext());
  SmallVector<Type *> Parameters(2UL * Table::Arguments + 1,
                                 Types.getInt64Ty());
  Parameters[0] = Parameters[Table::Arguments] = Types.getPtrTy();
  Function &F =
      Out.create(FunctionType::get(Types.getInt1Ty(), Parameters, false),
                 ".nestfold.rows");
  RowHash(F).write();
  return Out.finish(F, {});
}

} // namespace nestfold::schedule
