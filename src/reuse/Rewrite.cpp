// First loads each cell wherever the plan says, and then gives each slot SSA
// form, as if it were a variable.

#include "form/Guard.h"
#include "form/LoopMarks.h"
#include "form/Trace.h"
#include "reuse/Plan.h"

#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/MDBuilder.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"
#include "llvm/Transforms/Utils/SSAUpdater.h"

using namespace llvm;

namespace nestfold {
namespace {

/// An instruction at which a slot gets a value, or is asked for one.
struct Mention {
  Instruction *I;
  bool Asks;
};

/// One window while it is being rewritten.
struct Registers {
  const WindowPlan *Plan;
  /// What is true of every access to the window.
  Align Alignment;
  MDNode *TypeTag;
  SmallVector<SmallVector<Mention, 2>, 0> Mentions;
  SmallVector<Value *> First;
};

class Rewriter {
public:
  Rewriter(const ReusePlan &Plan, Loop &L, Counters &Values, Workspace &W);
  void rewrite();

private:
  LoadInst &loadCell(Registers &R, unsigned Slot, const Polynomial &Iteration);
  void prime(Registers &R);
  Polynomial currentIteration(const Window &Cells);
  Instruction &branchAround(Instruction &Before, Value &Condition,
                            MDNode *Weights);
  Instruction &placeOnEdge(BasicBlock &From, BasicBlock &To);
  Instruction &placeIfContinuing(Instruction &Edge);
  void reload(Registers &R, const WindowPlan::EdgeReload &Reload);
  void testStore(StoreInst &Store, ArrayRef<WatchedRange> Ranges);
  void connect(Registers &R);

  const ReusePlan &Plan;
  Loop &L;
  Counters &Values;
  Workspace &W;
  Expander Expand;
  IRBuilder<> B;
  SmallVector<Registers, 0> Windows;
  PHINode *Counter = nullptr;
  DenseMap<std::pair<BasicBlock *, BasicBlock *>, Instruction *> Edges;
  DenseMap<Instruction *, Instruction *> Continuing;
  SmallVector<WeakVH> MaybeDead;
};

} // namespace

static Registers registersFor(const WindowPlan &Plan) {
  const Window &W = *Plan.W;
  Instruction &Sample = *W.firstLoad().I;
  Registers R{&Plan,
              getLoadStoreAlignment(&Sample),
              Sample.getMetadata(LLVMContext::MD_tbaa),
              {},
              {}};
  R.Mentions.resize(W.Width);
  R.First.resize(W.Width);
  SmallPtrSet<const Access *, 8> Removed;
  for (const Window::Member &Load : Plan.Removed)
    Removed.insert(Load.A);
  for (auto [A, Slot] : W.Members) {
    R.Alignment = std::min(R.Alignment, getLoadStoreAlignment(A->I));
    R.TypeTag = MDNode::getMostGenericTBAA(
        R.TypeTag, A->I->getMetadata(LLVMContext::MD_tbaa));
    R.Mentions[Slot].push_back({A->I, Removed.contains(A)});
  }
  // An alignment is promised only where the access runs.
  if (Plan.Start.Speculates)
    R.Alignment = Align(1);

  // The loads that stay now serve users that made no such promises.
  for (const Window::Member &Load : W.loads()) {
    if (!Load.A->I->hasMetadata(LLVMContext::MD_noundef))
      Load.A->I->dropPoisonGeneratingMetadata();
    Load.A->I->setMetadata(LLVMContext::MD_tbaa, R.TypeTag);
  }
  return R;
}

Rewriter::Rewriter(const ReusePlan &Plan, Loop &L, Counters &Values,
                   Workspace &W)
    : Plan(Plan), L(L), Values(Values), W(W),
      Expand(guardNest(L, Plan.Guard, W, LoadPre)), B(W.Known.F.getContext()),
      Windows(map_to_vector<0>(Plan.Windows, registersFor)) {}

LoadInst &Rewriter::loadCell(Registers &R, unsigned Slot,
                             const Polynomial &Iteration) {
  const Window &Cells = *R.Plan->W;
  B.SetCurrentDebugLocation(Cells.firstLoad().I->getDebugLoc());
  LoadInst *Load = B.CreateAlignedLoad(
      Cells.Ty, Expand.pointer(B, Cells.addressOf(Slot, Iteration)),
      R.Alignment, L.contains(B.GetInsertBlock()) ? "reload" : "first");
  Load->setMetadata(LLVMContext::MD_tbaa, R.TypeTag);
  return *Load;
}

void Rewriter::prime(Registers &R) {
  B.SetInsertPoint(L.getLoopPreheader()->getTerminator());
  for (unsigned Slot : slotsIn(R.Plan->Carried)) {
    auto Found = R.Plan->Start.Clamps.find(Slot);
    if (Found == R.Plan->Start.Clamps.end()) {
      R.First[Slot] = &loadCell(R, Slot, 0);
      continue;
    }
    const auto &[Reader, Last] = Found->second;
    const Symbol &Iteration = Values.counter(L);
    Expand.bind(Iteration,
                *B.CreateBinaryIntrinsic(
                    Intrinsic::umin, Expand.integer(B, Last, B.getInt64Ty()),
                    B.getInt64(Slot - Reader)));
    R.First[Slot] = &loadCell(R, Reader, Polynomial(Iteration));
  }
}

/// Makes a counter, the first time that an address inside the loop needs one.
Polynomial Rewriter::currentIteration(const Window &Cells) {
  if (!Cells.moves())
    return 0;
  if (!Counter) {
    BasicBlock *Header = L.getHeader();
    IRBuilder<> AtHeader(Header, Header->begin());
    Type *Ty = W.Known.DL.getIndexType(B.getPtrTy());
    Counter = AtHeader.CreatePHI(Ty, 2, "iteration");
    AtHeader.SetInsertPoint(Header->getFirstInsertionPt());
    Value *Next = AtHeader.CreateAdd(Counter, ConstantInt::get(Ty, 1));
    for (BasicBlock *From : predecessors(Header))
      Counter->addIncoming(L.contains(From) ? Next : ConstantInt::get(Ty, 0),
                           From);
    Expand.bind(Values.counter(L), *Counter);
  }
  return Polynomial(Values.counter(L));
}

/// Adds a block that runs ahead of \p Before if \p Condition holds, and returns
/// its terminator.
Instruction &Rewriter::branchAround(Instruction &Before, Value &Condition,
                                    MDNode *Weights) {
  BasicBlock &Head = *Before.getParent();
  BasicBlock &Tail = W.Form.splitBefore(Before, "reloaded");
  BasicBlock &Then = W.Form.splitEdge(Head, Tail, "reloading");
  BranchInst *Branch = BranchInst::Create(&Then, &Tail, &Condition);
  Branch->setMetadata(LLVMContext::MD_prof, Weights);
  ReplaceInstWithInst(Head.getTerminator(), Branch);
  W.Known.DT.changeImmediateDominator(&Tail, &Head);
  return *Then.getTerminator();
}

Instruction &Rewriter::placeOnEdge(BasicBlock &From, BasicBlock &To) {
  Instruction *&Place = Edges[{&From, &To}];
  if (!Place) {
    bool IsPlain =
        From.getSingleSuccessor() && isa<BranchInst>(From.getTerminator());
    Place =
        (IsPlain ? From : W.Form.splitEdge(From, To, "lost")).getTerminator();
  }
  return *Place;
}

Instruction &Rewriter::placeIfContinuing(Instruction &Edge) {
  Instruction *&Place = Continuing[&Edge];
  if (Place)
    return *Place;
  auto Repeats = foreseeExit(L, *Edge.getParent(), W.Known.DT);
  assert(Repeats && "the plan has checked this");
  B.SetInsertPoint(&Edge);
  SmallDenseMap<Value *, Value *> Copies;
  for (Instruction *Original : *Repeats) {
    Instruction *Copy = B.Insert(Original->clone());
    for (Use &Operand : Copy->operands())
      Operand = Copies.lookup_or(Operand, Operand.get());
    Copies[Original] = Copy;
  }
  auto &Latch = *cast<BranchInst>(L.getLoopLatch()->getTerminator());
  Value *Stays = Copies.lookup_or(Latch.getCondition(), Latch.getCondition());
  if (!L.contains(Latch.getSuccessor(0)))
    Stays = B.CreateNot(Stays);
  Place = &branchAround(Edge, *Stays,
                        MDBuilder(B.getContext()).createLikelyBranchWeights());
  return *Place;
}

void Rewriter::reload(Registers &R, const WindowPlan::EdgeReload &Reload) {
  Polynomial Iteration = currentIteration(*R.Plan->W);
  Instruction &Edge = placeOnEdge(*Reload.From, *Reload.To);
  for (unsigned Slot : slotsIn(Reload.Always)) {
    B.SetInsertPoint(&Edge);
    R.Mentions[Slot].push_back({&loadCell(R, Slot, Iteration), false});
  }
  for (unsigned Slot : slotsIn(Reload.IfContinuing)) {
    B.SetInsertPoint(&placeIfContinuing(Edge));
    LoadInst &Load = loadCell(R, Slot, Iteration);
    BasicBlock *Join = Edge.getParent();
    PHINode *Phi = PHINode::Create(Load.getType(), 2, "", Join->begin());
    Value *Unused = PoisonValue::get(Load.getType());
    for (BasicBlock *From : predecessors(Join))
      Phi->addIncoming(From == Load.getParent() ? &Load : Unused, From);
    R.Mentions[Slot].push_back({Phi, false});
  }
}

void Rewriter::testStore(StoreInst &Store, ArrayRef<WatchedRange> Ranges) {
  Instruction &Next = *Store.getNextNode();
  Type *Ty = W.Known.DL.getIndexType(Store.getPointerOperandType());
  auto Reach =
      int64_t(W.Known.DL.getTypeStoreSize(getLoadStoreType(&Store))) - 1;
  Value *Hits = nullptr;
  for (const WatchedRange &Range : Ranges) {
    B.SetInsertPoint(L.getLoopPreheader()->getTerminator());
    Value *Lowest = Expand.integer(B, Range.Begin - Reach, Ty);
    B.SetInsertPoint(&Next);
    B.SetCurrentDebugLocation(Store.getDebugLoc());
    Value *Address = B.CreatePtrToInt(Store.getPointerOperand(), Ty);
    Value *Hit = B.CreateICmpULT(B.CreateSub(Address, Lowest),
                                 ConstantInt::get(Ty, Range.Size + Reach));
    Hits = Hits ? B.CreateOr(Hits, Hit) : Hit;
  }
  B.SetInsertPoint(&branchAround(
      Next, *Hits, MDBuilder(B.getContext()).createUnlikelyBranchWeights()));
  for (Registers &R : Windows)
    if (is_contained(R.Plan->TestedStores, &Store))
      R.Mentions[0].push_back({&loadCell(R, 0, 0), false});
}

namespace {

/// The values of one slot, in SSA form.
class Variable {
public:
  /// \p AtHeader is null unless the slot crosses the backedge.
  Variable(Type &Ty, MutableArrayRef<Mention> Mentions, PHINode *AtHeader);

  Value *atEndOf(BasicBlock &Block) { return SSA.GetValueAtEndOfBlock(&Block); }
  void answer(SmallVectorImpl<std::pair<Instruction *, WeakTrackingVH>> &Into);

private:
  SSAUpdater SSA;
  /// With the value that the same block has given the slot before, if any.
  SmallVector<std::pair<Instruction *, Value *>> Questions;
};

} // namespace

Variable::Variable(Type &Ty, MutableArrayRef<Mention> Mentions,
                   PHINode *AtHeader) {
  SSA.Initialize(&Ty, "held");
  SmallMapVector<BasicBlock *, SmallVector<Mention, 2>, 4> ByBlock;
  if (AtHeader)
    ByBlock[AtHeader->getParent()].push_back({AtHeader, false});
  for (const Mention &M : Mentions)
    ByBlock[M.I->getParent()].push_back(M);
  for (auto &[Block, InBlock] : ByBlock) {
    sort(InBlock, [](Mention A, Mention B) { return A.I->comesBefore(B.I); });
    Value *Latest = nullptr;
    for (auto [I, Asks] : InBlock) {
      if (Asks)
        Questions.emplace_back(I, Latest);
      else
        Latest = isa<StoreInst>(I) ? I->getOperand(0) : I;
    }
    if (Latest)
      SSA.AddAvailableValue(Block, Latest);
  }
}

void Variable::answer(
    SmallVectorImpl<std::pair<Instruction *, WeakTrackingVH>> &Into) {
  for (auto [Load, Local] : Questions)
    Into.emplace_back(
        Load, Local ? Local : SSA.GetValueInMiddleOfBlock(Load->getParent()));
}

void Rewriter::connect(Registers &R) {
  const Window &Cells = *R.Plan->W;
  BasicBlock &Header = *L.getHeader();
  SmallVector<PHINode *> Phis(Cells.Width);
  for (unsigned Slot : slotsIn(R.Plan->Carried))
    Phis[Slot] =
        PHINode::Create(Cells.Ty, 2, "carried", Header.getFirstNonPHIIt());
  std::deque<Variable> Variables;
  for (auto [Mentions, Phi] : zip(R.Mentions, Phis))
    Variables.emplace_back(*Cells.Ty, Mentions, Phi);

  for (unsigned Slot : slotsIn(R.Plan->Carried)) {
    Variable &Before = Variables[Slot + Cells.moves()];
    for (BasicBlock *From : predecessors(&Header))
      Phis[Slot]->addIncoming(
          L.contains(From) ? Before.atEndOf(*From) : R.First[Slot], From);
  }

  // A removed load may be the answer for another, by way of a store.
  SmallVector<std::pair<Instruction *, WeakTrackingVH>> Answers;
  for (Variable &V : Variables)
    V.answer(Answers);
  for (auto &[Load, Known] : Answers) {
    MaybeDead.emplace_back(getLoadStorePointerOperand(Load));
    W.Form.replaceUses(*Load, *Known);
    W.Form.erase(*Load);
  }
  for (PHINode *Phi : Phis)
    if (Value *Same = Phi ? Phi->hasConstantValue() : nullptr) {
      W.Form.replaceUses(*Phi, *Same);
      W.Form.erase(*Phi);
    }
}

void Rewriter::rewrite() {
  W.Form.forget(L);
  for (Registers &R : Windows)
    prime(R);
  for (Registers &R : Windows)
    for (const WindowPlan::EdgeReload &Reload : R.Plan->Reloads)
      reload(R, Reload);
  for (const auto &[Store, Ranges] : watchedRanges(Plan.Windows))
    testStore(*Store, Ranges);
  for (Registers &R : Windows)
    connect(R);
  W.Form.eraseDeadCode(
      SmallVector<Value *>(MaybeDead.begin(), MaybeDead.end()));
}

void applyReuse(const ReusePlan &Plan, Loop &L, Counters &Values,
                Workspace &W) {
  W.Form.abandonMemorySSA();
  Rewriter(Plan, L, Values, W).rewrite();
  markDone(L, LoadPre);
  traceRewrite(W, *L.getLoopPreheader(), LoadPre);
  W.Form.finishRewrite("reusing loads");
}

} // namespace nestfold
