#include "unroll/Unroll.h"

#include "compat/Containers.h"
#include "compat/IR.h"
#include "form/Arithmetic.h"
#include "form/LoopMarks.h"
#include "form/Trace.h"

#include "llvm/ADT/PostOrderIterator.h"
#include "llvm/Analysis/InstructionSimplify.h"
#include "llvm/Analysis/LoopIterator.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/ProfDataUtils.h"
#include "llvm/Transforms/Utils/LoopUtils.h"
#include "llvm/Transforms/Utils/ScalarEvolutionExpander.h"
#include "llvm/Transforms/Utils/UnrollLoop.h"

using namespace llvm;

namespace nestfold {

/// Each sweep of `tidy` walks the function. Later passes fold what is left.
constexpr unsigned MaxSweeps = 3;

/// Computes in the preheader how often the unrolled body runs.
static Value *emitRounds(const UnrollPlan &Plan, ScalarEvolution &SE) {
  if (!Plan.SafeIterations)
    return nullptr;
  Instruction *End = Plan.Target->getLoopPreheader()->getTerminator();
  Value *Safe = expanderFor(SE, "unroll")
                    .expandCodeFor(Plan.SafeIterations, nullptr, End);
  IRBuilder<> B(End);
  // The original might have stopped before it tested a count that is poison.
  Safe = B.CreateFreeze(Safe, "unroll.safe");
  if (!isUIntN(Safe->getType()->getIntegerBitWidth(), Plan.Copies))
    Safe = B.CreateZExt(Safe, B.getInt32Ty());
  Value *Rounds =
      emitQuotient(B, Safe, ConstantInt::get(Safe->getType(), Plan.Copies));
  Rounds->setName("unroll.rounds");
  return Rounds;
}

/// Gives \p L the properties that the pragmas wanted for it after unrolling.
static void markUnrolled(Loop &L, MDNode *OldID, StringRef Role) {
  if (std::optional<MDNode *> ID =
          makeFollowupLoopID(OldID, {LLVMLoopUnrollFollowupAll, Role}))
    L.setLoopID(*ID);
  else
    L.setLoopAlreadyUnrolled();
  markDone(L, "unroll");
}

namespace {

/// Unrolls one loop, inside a batch. Copy 0 is the original body.
class LoopRewrite {
public:
  /// Adds the blocks that may need tidying to \p Touched.
  LoopRewrite(const UnrollPlan &Plan, Workspace &W,
              SmallVectorImpl<WeakVH> &Touched)
      : Plan(Plan), L(*Plan.Target), W(W), Touched(Touched) {}

  void run(Value *Rounds);

private:
  struct Copy {
    BasicBlock *Header;
    BasicBlock *Latch;
    /// In the order of the plan's exits.
    SmallVector<BasicBlock *, 2> Tests;
  };

  void describeOriginal();
  void addCopy();
  void chainCopies();
  void foldTests();
  void countRounds(Value &Rounds, Loop &Remainder);

  const UnrollPlan &Plan;
  Loop &L;
  Workspace &W;
  SmallVectorImpl<WeakVH> &Touched;

  SmallVector<BasicBlock *> Body;
  SmallVector<std::tuple<PHINode *, Value *, BasicBlock *>> ExitInputs;
  SmallVector<Copy> Copies;
  /// The value that the newest copy passes to each phi of the header.
  SmallVector<Value *> Carried;
  BasicBlock *LastInLayout = nullptr;
};

} // namespace

void LoopRewrite::describeOriginal() {
  LoopBlocksRPO Order(&L);
  Order.perform(&W.Known.LI);
  append_range(Body, Order);
  append_range(Touched, Body);

  SmallVector<BasicBlock *> Exits;
  L.getUniqueExitBlocks(Exits);
  append_range(Touched, Exits);
  for (BasicBlock *Exit : Exits)
    for (PHINode &Phi : Exit->phis())
      for (auto [Input, From] : zip(Phi.incoming_values(), Phi.blocks()))
        ExitInputs.emplace_back(&Phi, Input, From);

  Copy &Original =
      Copies.emplace_back(Copy{L.getHeader(), L.getLoopLatch(), {}});
  for (const KnownExit &Exit : Plan.Exits)
    Original.Tests.push_back(Exit.Test);
  for (PHINode &Phi : Original.Header->phis())
    Carried.push_back(Phi.getIncomingValueForBlock(Original.Latch));
  LastInLayout = Original.Latch;
}

void LoopRewrite::addCopy() {
  ValueToValueMapTy Map;
  SmallVector<BasicBlock *> Blocks = W.Form.copyBody(
      L, Body, Map, ".copy" + Twine(Copies.size()), *LastInLayout);
  LastInLayout = Blocks.back();
  append_range(Touched, Blocks);
  auto Copied = [&]<typename T>(T *Original) {
    Value *New = Map.lookup(Original);
    return New ? cast<T>(New) : Original;
  };

  const Copy &Original = Copies.front();
  // The map follows each replacement.
  for (auto [Phi, Input] : zip(Original.Header->phis(), Carried)) {
    PHINode *Redundant = Copied(&Phi);
    Redundant->replaceAllUsesWith(Input);
    Redundant->eraseFromParent();
  }
  for (auto [Phi, Input] : zip(Original.Header->phis(), Carried))
    Input = Copied(Phi.getIncomingValueForBlock(Original.Latch));
  for (auto [Phi, Input, From] : ExitInputs)
    Phi->addIncoming(Copied(Input), Copied(From));

  Copy New{Copied(Original.Header), Copied(Original.Latch), {}};
  for (BasicBlock *Test : Original.Tests)
    New.Tests.push_back(Copied(Test));
  Copies.push_back(std::move(New));
}

/// Until now each copy has branched back to its own header.
void LoopRewrite::chainCopies() {
  const Copy &First = Copies.front(), &Last = Copies.back();
  for (auto [This, Next] : zip(Copies, drop_begin(Copies))) {
    Instruction *Branch = This.Latch->getTerminator();
    Branch->replaceSuccessorWith(This.Header, Next.Header);
    Branch->setMetadata(LLVMContext::MD_loop, nullptr);
  }
  Last.Latch->getTerminator()->replaceSuccessorWith(Last.Header, First.Header);
  for (auto [Phi, Input] : zip(First.Header->phis(), Carried)) {
    Phi.setIncomingValueForBlock(First.Latch, Input);
    Phi.replaceIncomingBlockWith(First.Latch, Last.Latch);
  }
}

/// A test that is left of every \p Period must leave that much more often.
static void thinWeights(Instruction &Test, const BasicBlock &Exit,
                        unsigned Period) {
  SmallVector<uint32_t> Weights;
  if (Period == 1 || !extractBranchWeights(Test, Weights))
    return;
  for (auto [Weight, To] : zip(Weights, successors(&Test)))
    if (To != &Exit)
      Weight = divideCeil(Weight, Period);
  setBranchWeights(Test, Weights, hasBranchWeightOrigin(Test));
}

void LoopRewrite::foldTests() {
  for (auto [Index, This] : enumerate(Copies))
    for (auto [Known, Test] : zip(Plan.Exits, This.Tests)) {
      if (!Known.mayLeaveFrom(Index)) {
        W.Form.removeEdge(*Test, *Known.Exit);
      } else if (Known.IsCertain) {
        W.Form.foldBranch(*Test->getTerminator(), *Known.Exit);
      } else {
        thinWeights(*Test->getTerminator(), *Known.Exit, Known.Period);
      }
    }
}

void LoopRewrite::countRounds(Value &Rounds, Loop &Remainder) {
  BasicBlock &Header = *L.getHeader();
  BasicBlock &Latch =
      W.Form.splitEdge(*L.getLoopLatch(), Header, L.getName() + ".round");
  Touched.push_back(&Latch);
  PHINode *Left = PHINode::Create(Rounds.getType(), 2, "unroll.left",
                                  Header.getFirstNonPHIIt());
  IRBuilder<> B(Latch.getTerminator());
  Value *Next = B.CreateNUWSub(Left, ConstantInt::get(Rounds.getType(), 1),
                               "unroll.left.next");
  Left->addIncoming(&Rounds, L.getLoopPreheader());
  Left->addIncoming(Next, &Latch);
  W.Form.resumeUnless(*B.CreateIsNotNull(Next, "unroll.more"), L, Remainder);
}

void LoopRewrite::run(Value *Rounds) {
  MDNode *OldID = L.getLoopID();
  std::optional<unsigned> Estimate = getLoopEstimatedTripCount(&L);
  Loop *Remainder = nullptr;
  if (Rounds) {
    Remainder = &W.Form.cloneAsFallback(L);
    IRBuilder<> B(L.getLoopPreheader()->getTerminator());
    W.Form.leaveUnless(*B.CreateIsNotNull(Rounds, "unroll.any"), L, *Remainder);
  }
  traceRewrite(W, *L.getLoopPreheader(), "unroll");

  describeOriginal();
  while (Copies.size() != Plan.Copies)
    addCopy();
  chainCopies();
  if (Plan.IsFull) {
    W.Form.dissolveLoop(L);
    foldTests();
    return;
  }

  if (Remainder) {
    countRounds(*Rounds, *Remainder);
    markUnrolled(*Remainder, OldID, LLVMLoopUnrollFollowupRemainder);
  }
  foldTests();
  markUnrolled(L, OldID, LLVMLoopUnrollFollowupUnrolled);
  if (Remainder && Estimate && *Estimate != 0) {
    setLoopEstimatedTripCount(&L, (*Estimate - 1) / Plan.Copies, 1);
    setLoopEstimatedTripCount(Remainder, (*Estimate - 1) % Plan.Copies + 1, 1);
  }
}

/// Where \p I goes, if it is a branch or a switch on a constant.
static BasicBlock *knownTargetOf(Instruction &I) {
  if (auto *Branch = dyn_cast<BranchInst>(&I))
    if (auto *Holds = dyn_cast<ConstantInt>(Branch->getCondition()))
      return Branch->getSuccessor(Holds->isZero());
  if (auto *Switch = dyn_cast<SwitchInst>(&I))
    if (auto *Case = dyn_cast<ConstantInt>(Switch->getCondition()))
      return Switch->findCaseValue(Case)->getCaseSuccessor();
  return nullptr;
}

/// Joins the copies into long blocks, and folds what has become constant or
/// unused, so that an enclosing loop is priced at its real size. Returns
/// whether it folded a branch, which leaves more to join.
static bool tidy(ArrayRef<WeakVH> Touched, Workspace &W) {
  auto IsTouched = setOf<SmallPtrSet<const Value *, 32>>(Touched);
  SmallVector<BasicBlock *> Blocks;
  for (BasicBlock *Block : ReversePostOrderTraversal(&W.Known.F))
    if (IsTouched.contains(Block))
      Blocks.push_back(Block);

  // Joining erases phis and plain branches.
  SmallVector<Instruction *> Code, Choices;
  for (BasicBlock *Block : Blocks) {
    append_range(Code, make_pointer_range(make_range(Block->getFirstNonPHIIt(),
                                                     std::prev(Block->end()))));
    if (!Block->getUniqueSuccessor())
      Choices.push_back(Block->getTerminator());
  }
  W.Form.mergeIntoPredecessors(Blocks);

  SmallVector<Value *> Unused;
  for (Instruction *I : Code) {
    if (!I->use_empty())
      if (Value *Simpler = simplifyInstruction(I, W.Known.DL))
        if (W.Known.LI.replacementPreservesLCSSAForm(I, Simpler))
          W.Form.replaceUses(*I, *Simpler);
    if (I->use_empty())
      Unused.push_back(I);
  }
  W.Form.eraseDeadCode(Unused);

  bool Folded = false;
  for (Instruction *Choice : Choices)
    if (BasicBlock *Target = knownTargetOf(*Choice)) {
      W.Form.foldBranch(*Choice, *Target);
      Folded = true;
    }
  return Folded;
}

void applyUnroll(ArrayRef<UnrollPlan> Plans, Workspace &W) {
  W.Form.abandonMemorySSA();
  SmallVector<Value *> Rounds;
  for (const UnrollPlan &Plan : Plans)
    Rounds.push_back(emitRounds(Plan, W.Known.SE));

  SmallVector<WeakVH> Touched;
  W.Form.inBatch([&] {
    for (auto [Plan, Count] : zip(Plans, Rounds))
      LoopRewrite(Plan, W, Touched).run(Count);
  });
  bool HasMore = true;
  for (unsigned Sweep = 0; HasMore && Sweep != MaxSweeps; ++Sweep)
    W.Form.inBatch([&] { HasMore = tidy(Touched, W); });
  W.Form.finishRewrite("unrolling");
}

} // namespace nestfold
