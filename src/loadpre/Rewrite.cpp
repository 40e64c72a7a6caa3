// First loads each cell wherever the plan says, and then gives each slot SSA
// form, as if it were a variable.

#include "analysis/Effects.h"
#include "compat/Containers.h"
#include "form/Guard.h"
#include "form/LoopMarks.h"
#include "form/Trace.h"
#include "loadpre/Plan.h"
#include "loadpre/Variable.h"
#include "report/Roles.h"

#include "llvm/Analysis/LoopInfo.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/MDBuilder.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"

using namespace llvm;

namespace nestfold {
namespace {

/// One window while it is being rewritten.
struct Registers {
  explicit Registers(const WindowPlan &Plan);

  const WindowPlan *Plan;
  /// The least alignment of any access to the window.
  Align Alignment;
  std::deque<Variable> Cells;
  SmallVector<Value *> First;
  /// Whether a deferred store has yet to reach memory.
  Variable Pending;
};

class Rewriter {
public:
  Rewriter(const LoadPrePlan &Plan, Loop &L, Counters &Values, Workspace &W);
  void rewrite();

private:
  template <typename AccessType> AccessType &pin(AccessType &Access) const;
  LoadInst &loadCell(Registers &R, unsigned Slot, const Polynomial &Iteration);
  void preload(Registers &R);
  Polynomial currentIteration(const Window &Cells);
  Instruction &branchAround(Instruction &Before, Value &Condition,
                            MDNode *Weights);
  Instruction &placeOnEdge(BasicBlock &From, BasicBlock &To);
  Instruction &placeIfContinuing(Instruction &Edge);
  void reload(Registers &R, const WindowPlan::EdgeReload &Reload);
  void reloadHere(Registers &R, unsigned Slot, const Polynomial &Iteration);
  void writeBack(Registers &R, Instruction &Before, bool Always);
  void deferStores(Registers &R);
  void testStore(StoreInst &Store, ArrayRef<WatchedRange> Ranges);
  void connect(Registers &R);

  const LoadPrePlan &Plan;
  Loop &L;
  Counters &Values;
  Workspace &W;
  Expander Expand;
  IRBuilder<> B;
  std::deque<Registers> Windows;
  PHINode *Counter = nullptr;
  bool CallsBarrier = false;
  DenseMap<std::pair<BasicBlock *, BasicBlock *>, Instruction *> Edges;
  DenseMap<Instruction *, Instruction *> Continuing;
  SmallVector<Instruction *> Deferred;
};

} // namespace

Registers::Registers(const WindowPlan &Plan)
    : Plan(&Plan), Alignment(getLoadStoreAlignment(Plan.W->firstLoad().I)),
      First(Plan.W->Width),
      Pending(*Type::getInt1Ty(Plan.W->Ty->getContext()), "pending") {
  const Window &W = *Plan.W;
  for (unsigned Slot = 0; Slot != W.Width; ++Slot)
    Cells.emplace_back(*W.Ty, "held");
  SmallPtrSet<const Access *, 8> Removed;
  for (const Window::Member &Load : Plan.Removed)
    Removed.insert(Load.A);
  for (auto [A, Slot] : W.Members) {
    Instruction &I = *A->I;
    Alignment = std::min(Alignment, getLoadStoreAlignment(&I));
    if (Removed.contains(A))
      Cells[Slot].read(I);
    else
      Cells[Slot].assign(I, A->Writes ? *I.getOperand(0) : I);
  }
  // An alignment is promised only where the access runs.
  if (Plan.Start.Speculates)
    Alignment = Align(1);

  // The loads that stay now serve users that made no such promises.
  for (const Window::Member &Load : W.loads())
    if (!Load.A->I->hasMetadata(LLVMContext::MD_noundef))
      Load.A->I->dropPoisonGeneratingMetadata();
}

Rewriter::Rewriter(const LoadPrePlan &Plan, Loop &L, Counters &Values,
                   Workspace &W)
    : Plan(Plan), L(L), Values(Values), W(W),
      Expand(guardNest(L, Plan.Guard, W, LoadPreMark)),
      B(W.Known.F.getContext()) {
  for (const WindowPlan &Window : Plan.Windows)
    Windows.emplace_back(Window);
  for (BasicBlock *Block : L.blocks())
    for (Instruction &I : *Block)
      CallsBarrier |= isa<CallBase>(I) && !isa<IntrinsicInst>(I) &&
                      isBarrier(I, W.Known.TLI);
}

/// LLVM's later passes trust a call's memory effects, even if it synchronises.
/// The rewrite clears their view from one access to the next, so they would
/// forward a value across such a call, or drop the store before it.
template <typename AccessType>
AccessType &Rewriter::pin(AccessType &Access) const {
  if (CallsBarrier && L.contains(&Access)) {
    Access.setVolatile(true);
    Access.setMetadata(PinnedMetadata, MDNode::get(B.getContext(), {}));
  }
  return Access;
}

/// The program made no access here, so no tag of its accesses applies.
LoadInst &Rewriter::loadCell(Registers &R, unsigned Slot,
                             const Polynomial &Iteration) {
  const Window &Cells = *R.Plan->W;
  B.SetCurrentDebugLocation(Cells.firstLoad().I->getDebugLoc());
  return pin(*B.CreateAlignedLoad(
      Cells.Ty, Expand.pointer(B, Cells.addressOf(Slot, Iteration)),
      R.Alignment, L.contains(B.GetInsertBlock()) ? "reload" : "first"));
}

void Rewriter::preload(Registers &R) {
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
  auto Repeats = exitTestToRepeat(L, *Edge.getParent(), W.Known.DT);
  assert(Repeats && "the plan has checked this");
  B.SetInsertPoint(&Edge);
  SmallDenseMap<Value *, Value *> Copies;
  for (Instruction *Original : *Repeats) {
    Instruction *Copy = B.Insert(Original->clone());
    for (Use &Operand : Copy->operands())
      Operand = lookupOr(Copies, Operand, Operand.get());
    Copies[Original] = Copy;
  }
  auto &Latch = *cast<BranchInst>(L.getLoopLatch()->getTerminator());
  Value *Stays = lookupOr(Copies, Latch.getCondition(), Latch.getCondition());
  if (!L.contains(Latch.getSuccessor(0)))
    Stays = B.CreateNot(Stays);
  Place = &branchAround(Edge, *Stays,
                        MDBuilder(B.getContext()).createLikelyBranchWeights());
  return *Place;
}

void Rewriter::reloadHere(Registers &R, unsigned Slot,
                          const Polynomial &Iteration) {
  LoadInst &Load = loadCell(R, Slot, Iteration);
  R.Cells[Slot].assign(Load, Load);
}

/// The plan has bet that a call in \p Block is rare. Unless a profile knows
/// better, the layout and the register allocator should make the same bet.
static void markCallAsRare(BasicBlock &Block, const Facts &Known) {
  BasicBlock *Fork = Block.getSinglePredecessor();
  auto *Branch = Fork ? dyn_cast<BranchInst>(Fork->getTerminator()) : nullptr;
  if (!Branch || !Branch->isConditional() ||
      Branch->hasMetadata(LLVMContext::MD_prof) ||
      none_of(Block, [&](Instruction &I) { return isRealCall(I, Known); }))
    return;
  constexpr uint32_t Odds = 15;
  bool IsFirst = Branch->getSuccessor(0) == &Block;
  Branch->setMetadata(
      LLVMContext::MD_prof,
      MDBuilder(Block.getContext())
          .createBranchWeights(IsFirst ? 1 : Odds, IsFirst ? Odds : 1));
}

void Rewriter::reload(Registers &R, const WindowPlan::EdgeReload &Reload) {
  if (Reload.Frequency <= Rarely)
    markCallAsRare(*Reload.From, W.Known);
  Polynomial Iteration = currentIteration(*R.Plan->W);
  Instruction &Edge = placeOnEdge(*Reload.From, *Reload.To);
  for (unsigned Slot : slotsIn(Reload.Always)) {
    B.SetInsertPoint(&Edge);
    reloadHere(R, Slot, Iteration);
  }
  for (unsigned Slot : slotsIn(Reload.IfContinuing)) {
    B.SetInsertPoint(&placeIfContinuing(Edge));
    LoadInst &Load = loadCell(R, Slot, Iteration);
    BasicBlock *Join = Edge.getParent();
    PHINode *Phi = PHINode::Create(Load.getType(), 2, "", Join->begin());
    Value *Unused = PoisonValue::get(Load.getType());
    for (BasicBlock *From : predecessors(Join))
      Phi->addIncoming(From == Load.getParent() ? &Load : Unused, From);
    R.Cells[Slot].assign(*Phi, *Phi);
  }
}

void Rewriter::writeBack(Registers &R, Instruction &Before, bool Always) {
  const Window &Cell = *R.Plan->W;
  auto Read = [&](Variable &V, Type *Ty) {
    auto *Standin =
        new FreezeInst(PoisonValue::get(Ty), "", Before.getIterator());
    V.read(*Standin);
    return Standin;
  };
  Value *Held = Read(R.Cells[0], Cell.Ty);
  B.SetInsertPoint(L.getLoopPreheader()->getTerminator());
  Value *Address = Expand.pointer(B, Cell.Origin);
  B.SetInsertPoint(
      Always ? &Before
             : &branchAround(Before, *Read(R.Pending, B.getInt1Ty()), nullptr));
  const auto *Original =
      find_if(Cell.Members, [](auto &M) { return M.A->Writes; });
  B.SetCurrentDebugLocation(Original->A->I->getDebugLoc());
  pin(*B.CreateAlignedStore(Held, Address, R.Alignment));
  // An exit may leave the loops around this one too.
  if (auto *Computed = dyn_cast<Instruction>(Address))
    W.Form.closeUses(*Computed);
}

/// The stores themselves stay until their values have been passed on.
void Rewriter::deferStores(Registers &R) {
  R.Pending.assign(*L.getLoopPreheader()->getTerminator(), *B.getFalse());
  for (const Window::Member &M : R.Plan->W->Members)
    if (M.A->Writes) {
      R.Pending.assign(*M.A->I, *B.getTrue());
      Deferred.push_back(M.A->I);
    }
  for (auto [Before, Exit, Always] : R.Plan->WriteBacks) {
    if (Exit) {
      writeBack(R, *Exit->getFirstInsertionPt(), Always);
    } else if (!is_contained(R.Plan->TestedStores, Before)) {
      writeBack(R, *Before, Always);
      R.Pending.assign(*Before, *B.getFalse());
    }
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
  Instruction &OnHit = branchAround(
      Next, *Hits, MDBuilder(B.getContext()).createUnlikelyBranchWeights());

  bool WroteBack = false;
  for (Registers &R : Windows)
    for (const WindowPlan::WriteBack &Place : R.Plan->WriteBacks)
      if (Place.Before == &Store &&
          is_contained(R.Plan->TestedStores, &Store)) {
        writeBack(R, OnHit, Place.Always);
        WroteBack = true;
      }
  B.SetInsertPoint(&OnHit);
  // In the original this store came last, so it must win.
  if (WroteBack)
    B.Insert(Store.clone());
  for (Registers &R : Windows)
    if (is_contained(R.Plan->TestedStores, &Store))
      reloadHere(R, 0, 0);
}

void Rewriter::connect(Registers &R) {
  const Window &Shape = *R.Plan->W;
  BasicBlock &Header = *L.getHeader();
  SmallVector<std::pair<unsigned, PHINode *>> Phis;
  for (unsigned Slot : slotsIn(R.Plan->Carried)) {
    PHINode *Phi =
        PHINode::Create(Shape.Ty, 2, "carried", Header.getFirstNonPHIIt());
    R.Cells[Slot].assign(*Phi, *Phi);
    Phis.emplace_back(Slot, Phi);
  }
  for (Variable &Cell : R.Cells)
    Cell.resolve();
  for (auto [Slot, Phi] : Phis) {
    Variable &Before = R.Cells[Slot + Shape.moves()];
    for (BasicBlock *From : predecessors(&Header))
      Phi->addIncoming(L.contains(From) ? Before.atEndOf(*From) : R.First[Slot],
                       From);
  }
  for (Variable &Cell : R.Cells)
    Cell.replaceReads(W.Form);
  R.Pending.resolve();
  R.Pending.replaceReads(W.Form);

  for (PHINode *Phi : make_second_range(Phis))
    if (Value *Same = Phi->hasConstantValue()) {
      W.Form.replaceUses(*Phi, *Same);
      W.Form.erase(*Phi);
    }
}

void Rewriter::rewrite() {
  W.Form.forget(L);
  SmallVector<WeakVH> Addresses;
  for (Registers &R : Windows) {
    preload(R);
    for (const Window::Member &M : R.Plan->W->Members)
      Addresses.emplace_back(M.A->Pointer);
    // The loads that stay may now follow a store that was deferred.
    if (!R.Plan->WriteBacks.empty())
      for (const Window::Member &M : R.Plan->W->loads())
        if (none_of(R.Plan->Removed, [&](auto &Gone) { return Gone.A == M.A; }))
          pin(cast<LoadInst>(*M.A->I));
  }
  // The plan names edges by their blocks, which the later steps split.
  for (Registers &R : Windows)
    for (const WindowPlan::EdgeReload &Reload : R.Plan->Reloads)
      reload(R, Reload);
  for (Registers &R : Windows)
    if (!R.Plan->WriteBacks.empty())
      deferStores(R);
  for (const auto &[Store, Ranges] : watchedRanges(Plan.Windows))
    testStore(*Store, Ranges);
  for (Registers &R : Windows)
    connect(R);
  for (Instruction *Store : Deferred)
    W.Form.erase(*Store);
  W.Form.eraseDeadCode(
      SmallVector<Value *>(Addresses.begin(), Addresses.end()));
}

void applyLoadPre(const LoadPrePlan &Plan, Loop &L, Counters &Values,
                  Workspace &W) {
  W.Form.abandonMemorySSA();
  Rewriter(Plan, L, Values, W).rewrite();
  markDone(L, LoadPreMark);
  traceRewrite(W, *L.getLoopPreheader(), LoadPreMark);
  W.Form.finishRewrite("reusing loads");
}

} // namespace nestfold
