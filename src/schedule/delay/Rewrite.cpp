// Adds the calls of the log to the program's own loop, which keeps its shape.

#include "form/Guard.h"
#include "form/LoopMarks.h"
#include "schedule/delay/Log.h"

#include "llvm/Analysis/LoopInfo.h"
#include "llvm/IR/DebugInfoMetadata.h"

using namespace llvm;

namespace nestfold::delay {

/// How many iterations of \p L have finished.
static Value &addCounter(Loop &L) {
  IRBuilder<> B(L.getHeader(), L.getHeader()->begin());
  PHINode &Counter = *B.CreatePHI(B.getInt64Ty(), 2, "done");
  Counter.addIncoming(B.getInt64(0), L.getLoopPreheader());
  B.SetInsertPoint(L.getLoopLatch()->getTerminator());
  Counter.addIncoming(B.CreateAdd(&Counter, B.getInt64(1)), L.getLoopLatch());
  return Counter;
}

/// Ends \p L after its iteration number \p Last, if it has not ended before.
static void cutShort(Loop &L, Value &Last) {
  Value &Counter = addCounter(L);
  auto &Latch = *cast<BranchInst>(L.getLoopLatch()->getTerminator());
  IRBuilder<> B(&Latch);
  Value *Test = Latch.getCondition();
  Latch.setCondition(L.contains(Latch.getSuccessor(0))
                         ? B.CreateAnd(Test, B.CreateICmpNE(&Counter, &Last))
                         : B.CreateOr(Test, B.CreateICmpEQ(&Counter, &Last)));
}

/// Cuts the update short, and logs its multipliers. \p B stands before it.
static void logUpdate(const Elimination &E, Log &Pending, Expander &Expand,
                      IRBuilderBase &B) {
  const Symbol &RowCounter = E.values().counter(E.Rows);
  Value &Row = addCounter(E.Rows);
  Expand.bind(RowCounter, Row);
  Value *Answer = Pending.beforeUpdate().call(B);
  Value *Last = B.CreateExtractValue(Answer, 0);
  Value *First = B.CreateExtractValue(Answer, 1);
  Value *Stride = B.CreateExtractValue(Answer, 2);

  DebugLoc Location = B.getCurrentDebugLocation();
  auto MoveTo = [&](Instruction &I) {
    B.SetInsertPoint(&I);
    B.SetCurrentDebugLocation(Location);
  };
  if (E.MaySkipRows) {
    MoveTo(*blockAfter(E.Rows).getFirstInsertionPt());
    Pending.beforeRow(E.LastRow - E.step()).call(B);
  }
  MoveTo(E.hasColumnsInside() ? *E.Columns.getLoopPreheader()->getTerminator()
                              : *E.Store.I);
  Value *Place = B.CreatePtrAdd(First, B.CreateMul(&Row, Stride));
  if (E.MaySkipRows) {
    Value *IsOpen = Pending.beforeRow(Polynomial(RowCounter)).call(B);
    Place = B.CreateSelect(IsOpen, Place, Pending.scrap(B));
    Last = B.CreateSelect(IsOpen, Last, B.getInt64(INT64_MAX));
  }
  Value *Multiplier = E.Multiplier;
  if (E.hasColumnsInside() && E.MultiplierAddress)
    Multiplier = B.CreateAlignedLoad(Multiplier->getType(),
                                     Expand.pointer(B, *E.MultiplierAddress),
                                     getLoadStoreAlignment(Multiplier));
  B.CreateStore(Multiplier, Place);
  cutShort(E.Columns, *Last);
}

void delayUpdates(const Elimination &E, const Panels &Size,
                  const GuardPlan &Guard, const CatchUp &Apply,
                  const schedule::Outliner &Out, Workspace &W) {
  Function &F = W.Known.F;
  W.Form.abandonMemorySSA();
  Expander Expand = guardNest(E.Steps, Guard, W, PassName);
  W.Form.forget(E.Steps);
  for (Loop *L : E.Steps.getLoopsInPreorder())
    for (StringRef Pass : {StringRef(PassName), StringRef(SchedulePass)})
      markDone(*L, Pass);
  Expand.bind(E.values().counter(E.Steps), addCounter(E.Steps));

  DebugLoc Location = E.Steps.getStartLoc();
  if (!Location && F.getSubprogram())
    Location = DILocation::get(F.getContext(), 0, 0, F.getSubprogram());
  IRBuilder<> B(F.getContext());
  auto Before = [&](Instruction &I) -> IRBuilderBase & {
    B.SetInsertPoint(&I);
    B.SetCurrentDebugLocation(Location);
    return B;
  };
  auto Entering = [&](Loop &L) -> IRBuilderBase & {
    return Before(*L.getLoopPreheader()->getTerminator());
  };
  Log Pending(E, Size, Apply, Out, Expand, Entering(E.Steps), W.Trace);
  Pending.beforeStep().call(
      Before(*E.Steps.getHeader()->getFirstInsertionPt()));
  for (const Exchange &Swap : E.Exchanges)
    Pending.beforeExchange(Swap).call(Entering(*Swap.L));
  SmallVector<BasicBlock *> Exits;
  E.Steps.getUniqueExitBlocks(Exits);
  for (BasicBlock *Exit : Exits)
    Pending.close().call(Before(*Exit->getFirstInsertionPt()));
  for (Instruction *Effect : E.Memory.effects())
    Pending.close().call(Before(*Effect));
  logUpdate(E, Pending, Expand, Entering(E.outer()));
  W.Form.finishRewrite(PassName);
}

} // namespace nestfold::delay
