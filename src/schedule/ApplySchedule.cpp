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
#include "schedule/codegen/Heap.h"
#include "schedule/codegen/RowGuard.h"
#include "schedule/transform/Storage.h"

#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/ScalarEvolution.h"
#include "llvm/Analysis/TargetLibraryInfo.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/Transforms/Utils/BuildLibCalls.h"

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
  Value *allocate(ArrayRef<const Array *> Buffers, BasicBlock &Otherwise,
                  DenseMap<const Array *, Value *> &Places);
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

/// Takes one block from the heap for all \p Buffers, and returns it.
Value *Rewriter::allocate(ArrayRef<const Array *> Buffers,
                          BasicBlock &Otherwise,
                          DenseMap<const Array *, Value *> &Places) {
  // Past this, a buffer costs more in page faults than it saves.
  constexpr int64_t MaxBytes = 1 << 27;
  Constraints Fit;
  for (const Array *Buffer : Buffers)
    Fit.push_back(MaxBytes / int64_t(Buffers.size()) - *Buffer->Bytes);
  requireAll(Fit, Otherwise);

  const TargetLibraryInfo &TLI = W.Known.TLI;
  Type *Size = B.getIntNTy(TLI.getSizeTSize(*W.Known.F.getParent()));
  Value *Total = ConstantInt::get(Size, 0);
  SmallVector<Value *> Offsets;
  for (const Array *Buffer : Buffers) {
    Offsets.push_back(Total);
    Value *Padded =
        Expand.integer(B, *Buffer->Bytes + (2 * CacheLine - 1), Size);
    Total = B.CreateAdd(
        Total, B.CreateAnd(Padded, ConstantInt::getSigned(Size, -CacheLine)));
  }
  Value *Block = emitAllocation(B, *Total, W.Known);
  leaveUnless(B.CreateIsNotNull(Block), Otherwise);
  Value *Slack =
      B.CreateAnd(B.CreateNeg(B.CreatePtrToInt(Block, Size)), CacheLine - 1);
  for (auto [Buffer, Offset] : zip(Buffers, Offsets))
    Places[Buffer] =
        B.CreatePtrAdd(Block, B.CreateAdd(Slack, Offset), Buffer->Name);
  return Block;
}

void Rewriter::emitVersion(const Version &V, BasicBlock &Otherwise) {
  requireAll(V.Gains, Otherwise);
  SmallVector<const Array *> Buffers = buffersOf(V.Statements);
  DenseMap<const Array *, Value *> Places;
  Value *Block =
      Buffers.empty() ? nullptr : allocate(Buffers, Otherwise, Places);

  BasicBlock &Start = B.label("scheduled");
  B.jump(Start);
  B.SetInsertPoint(&Start);
  Emitter E(M, V, B, Expand, std::move(Places), Scratch);
  E.emitBody(V.Statements, 0);
  if (Block)
    B.CreateCall(getOrInsertLibFunc(W.Known.F.getParent(), W.Known.TLI,
                                    LibFunc_free, B.getVoidTy(), B.getPtrTy()),
                 Block);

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
  for (Value *Local : Plan.Of->Locals)
    if (isa<AllocaInst>(Local))
      for (User *Marker : make_early_inc_range(Local->users()))
        if (isa<LifetimeIntrinsic>(Marker))
          W.Form.erase(*cast<Instruction>(Marker));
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
