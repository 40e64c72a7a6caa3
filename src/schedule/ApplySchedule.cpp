//   before:  guard ---- fails ----------------------.
//            version 1 -- too small, no memory --.  |
//            version 2 <-------------------------'  |
//               |                        the original nest
//            joined  <------------------------------'

#include "schedule/SchedulePlan.h"

#include "form/Guard.h"
#include "form/LoopMarks.h"
#include "form/Trace.h"
#include "schedule/codegen/Cleanup.h"
#include "schedule/codegen/Emitter.h"
#include "schedule/codegen/Pool.h"
#include "schedule/codegen/RowGuard.h"
#include "schedule/transform/Storage.h"

#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/ScalarEvolution.h"
#include "llvm/IR/Dominators.h"

using namespace llvm;

namespace nestfold {
namespace {

class Rewriter {
public:
  Rewriter(const SchedulePlan &Plan, Workspace &W, BasicBlock &Before,
           BasicBlock &Original, AllocaInst *&Scratch)
      : Plan(Plan), M(*Plan.Of), W(W), Original(Original), Scratch(Scratch),
        B(W.Known, Before, Original), Expand(Before) {}

  void run(BasicBlock &Exit, DebugLoc Location);

private:
  void joinAfter(BasicBlock &Exit);
  void leaveUnless(Value *Holds, BasicBlock &Away);
  void requireAll(const Constraints &All, BasicBlock &Otherwise);
  PoolSlot allocate(ArrayRef<const Array *> Buffers, BasicBlock &Otherwise);
  void emitVersion(const Version &V, BasicBlock &Otherwise);

  const SchedulePlan &Plan;
  const Model &M;
  Workspace &W;
  BasicBlock &Original;
  AllocaInst *&Scratch;
  CodeBuilder B;
  Expander Expand;
  BasicBlock *Joined = nullptr;
  /// For each value that leaves the nest, the phi that takes it from a version.
  SmallVector<std::pair<PHINode *, Value *>> Leaving;
};

} // namespace

void Rewriter::joinAfter(BasicBlock &Exit) {
  Joined = &*Exit.getSingleSuccessor();
  for (PHINode &Old : Exit.phis()) {
    PHINode *New =
        PHINode::Create(Old.getType(), 2, Old.getName(), Joined->begin());
    W.Known.SE.forgetValue(&Old);
    Old.replaceAllUsesWith(New);
    New->addIncoming(&Old, &Exit);
    Leaving.push_back({New, Old.getIncomingValue(0)});
  }
}

void Rewriter::leaveUnless(Value *Holds, BasicBlock &Away) {
  if (Holds != B.getTrue())
    B.leaveUnless(*Holds, Away);
}

void Rewriter::requireAll(const Constraints &All, BasicBlock &Otherwise) {
  GuardPlan Checks;
  Checks.Stages.emplace_back().Inequalities = All;
  emitGuard(Checks, Expand, B, W.Form,
            [&](Value &Holds) { leaveUnless(&Holds, Otherwise); });
}

/// Finds one block for all \p Buffers. It has no flag if it is on the stack.
PoolSlot Rewriter::allocate(ArrayRef<const Array *> Buffers,
                            BasicBlock &Otherwise) {
  const Facts &Known = W.Known;
  Polynomial Bytes = bytesOf(M, Buffers);
  if (Interval::Wide Most = rangeOf(Bytes).High; Most <= Plan.StackBytes) {
    auto *Block =
        new AllocaInst(ArrayType::get(B.getInt8Ty(), uint64_t(Most)),
                       Known.DL.getAllocaAddrSpace(), nullptr, Align(CacheLine),
                       "buffers", Known.F.getEntryBlock().begin());
    B.CreateLifetimeStart(Block);
    return {Block, nullptr};
  }
  requireAll({poolCapacity(Known) - Bytes}, Otherwise);
  return claimSlot(B, *Expand.integer(B, Bytes, B.getInt64Ty()), Otherwise,
                   Known);
}

void Rewriter::emitVersion(const Version &V, BasicBlock &Otherwise) {
  requireAll(V.Gains, Otherwise);
  SmallVector<const Array *> Buffers = buffersOf(V.Statements);
  PoolSlot Slot = Buffers.empty() ? PoolSlot{} : allocate(Buffers, Otherwise);
  DenseMap<const Array *, Value *> Places;
  for (auto [Index, Buffer] : enumerate(Buffers)) {
    Polynomial Offset = bytesOf(M, ArrayRef(Buffers).take_front(Index));
    Places[Buffer] = B.CreatePtrAdd(
        Slot.Block, Expand.integer(B, Offset, B.getInt64Ty()), Buffer->Name);
  }
  for (Value *Local : M.Born)
    B.CreateLifetimeStart(Local);

  BasicBlock &Start = B.label("scheduled");
  B.jump(Start);
  B.SetInsertPoint(&Start);
  Emitter E(M, V, B, Expand, std::move(Places), Scratch);
  E.emitBody(V.Statements, 0);
  if (Slot.Flag)
    releaseSlot(B, Slot);
  else if (Slot.Block)
    B.CreateLifetimeEnd(Slot.Block);
  for (Value *Local : M.Dying)
    B.CreateLifetimeEnd(Local);

  for (auto [Phi, Old] : Leaving) {
    const auto *Result =
        find_if(M.Results, [&](auto &R) { return R.first == Old; });
    Phi->addIncoming(Result == M.Results.end() ? Old
                                               : E.scalar(*Result->second),
                     B.GetInsertBlock());
  }
  B.jump(*Joined);
  traceRewrite(W, Start, "schedule");
  if (V.hasTiles())
    traceRewrite(W, Start, "tile");
  if (Slot.Flag)
    traceRewrite(W, Start, "pool");
}

void Rewriter::run(BasicBlock &Exit, DebugLoc Location) {
  joinAfter(Exit);
  B.SetCurrentDebugLocation(Location);
  // The expander puts what all versions share before this branch.
  BranchInst &Entry = B.leaveUnless(*B.getTrue(), Original);
  emitGuard(Plan.Guard, Expand, B, W.Form,
            [&](Value &Holds) { leaveUnless(&Holds, Original); });
  if (!M.RowsAndFields.empty())
    leaveUnless(emitRowsMissFields(B, Expand, M), Original);
  for (const auto &[First, Second] : M.DisjointRows)
    leaveUnless(emitRowsAreDisjoint(B, Expand, First, Second), Original);

  for (const Version &V : drop_end(Plan.Versions)) {
    BasicBlock &Next = B.label("smaller");
    B.leaveUnless(*B.getTrue(), Next);
    emitVersion(V, Next);
    B.SetInsertPoint(&Next);
    B.SetCurrentDebugLocation(Location);
  }
  emitVersion(Plan.Versions.back(), Original);

  for (Loop *L : B.loops())
    for (StringRef Pass :
         {"nestfold-schedule", "nestfold-flatten", "nestfold-reroll"})
      markDone(*L, Pass);
  // Code after the nest may share the block in which a check fails.
  if (M.HasChecks)
    W.Known.DT.recalculate(W.Known.F);
  W.Known.SE.forgetBlockAndLoopDispositions();
  cleanUp(B.blocks(), Expand.rowLoads(), W);
  if (Original.getSinglePredecessor())
    W.Form.foldBranch(Entry, *Entry.getSuccessor(0));
}

void applySchedule(const SchedulePlan &Plan, Workspace &W,
                   AllocaInst *&Scratch) {
  const Scope &Here = Plan.Of->Values.scope();
  Loop *Last = nullptr;
  for (BasicBlock *Block : Here.blocks())
    if (Loop *L = W.Known.LI.getLoopFor(Block);
        L && Here.contains(L) && L->getHeader() == Block) {
      markDone(*L, "nestfold-schedule");
      if (!Last || !Last->contains(L))
        W.Form.forget(*(Last = L));
    }

  W.Form.abandonMemorySSA();
  BasicBlock &Before = Here.before(), &Exit = *Last->getUniqueLatchExitBlock();
  DebugLoc Location = Last->getStartLoc();
  W.Form.splitBefore(*Exit.getFirstNonPHIIt(), "joined");
  BasicBlock &Original =
      W.Form.splitBefore(*Before.getTerminator(), "original");
  Before.getTerminator()->eraseFromParent();
  Rewriter(Plan, W, Before, Original, Scratch).run(Exit, Location);
  W.Form.finishRewrite("nestfold-schedule");
}

} // namespace nestfold
