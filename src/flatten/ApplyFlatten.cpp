#include "flatten/FlattenPlan.h"

#include "analysis/AliasTags.h"
#include "compat/IR.h"
#include "form/Arithmetic.h"
#include "form/Guard.h"
#include "form/LoopMarks.h"
#include "form/Trace.h"

#include "llvm/Analysis/LoopInfo.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/Transforms/Utils/Local.h"
#include "llvm/Transforms/Utils/LoopUtils.h"

using namespace llvm;

namespace nestfold {
namespace {

class Flattener {
public:
  Flattener(const Band &Loops, const FlattenPlan &Plan, Expander Expand,
            Workspace &W);

  void run();

private:
  void countFlat();
  Value *recompute(const FlatValue &Flat);
  Value *walk(const FlatValue &Flat, Type *Ty, IRBuilderBase &B);
  void merge(const MergedCall &Merged);
  void dropAliasTagsOfRows();
  void narrowAliasScopes();
  void keepAsGuard(const Band::Level &At, const Polynomial &Length);
  void runOnce(const Band::Level &At);

  const Band &Loops;
  const FlattenPlan &Plan;
  Expander Expand;
  Workspace &W;
  Loop &Inner;
  /// For invariants, at the end of the flat loop's preheader.
  IRBuilder<> Ahead;
  PHINode *Counter = nullptr;
  SmallVector<std::pair<const FlatValue *, Value *>> Walks;
};

} // namespace

Flattener::Flattener(const Band &Loops, const FlattenPlan &Plan,
                     Expander Expand, Workspace &W)
    : Loops(Loops), Plan(Plan), Expand(std::move(Expand)), W(W),
      Inner(*Loops.inner().L),
      Ahead(Inner.getLoopPreheader()->getTerminator()) {
  Ahead.SetCurrentDebugLocation(Inner.getStartLoc());
}

void Flattener::countFlat() {
  const Band::Level &At = Loops.inner();
  Type *Ty = W.Known.DL.getIndexType(Ahead.getPtrTy());
  Value *Iterations = Expand.integer(Ahead, Plan.Iterations, Ty);

  IRBuilder<> B(Inner.getHeader(), Inner.getHeader()->begin());
  B.SetCurrentDebugLocation(At.Test->getDebugLoc());
  Counter = B.CreatePHI(Ty, 2, "flat");
  B.SetInsertPoint(At.TestsFirst ? Inner.getLoopLatch()->getTerminator()
                                 : At.Test);
  Value *Next = B.CreateNUWAdd(Counter, ConstantInt::get(Ty, 1), "flat.next");
  Counter->addIncoming(ConstantInt::get(Ty, 0), Inner.getLoopPreheader());
  Counter->addIncoming(Next, Inner.getLoopLatch());

  B.SetInsertPoint(At.Test);
  bool LeavesIfTrue = At.Test->getSuccessor(0) == &At.exit();
  At.Test->setCondition(
      B.CreateICmp(LeavesIfTrue ? CmpInst::ICMP_EQ : CmpInst::ICMP_NE,
                   At.TestsFirst ? Counter : Next, Iterations, "flat.test"));
}

/// Emits `Start + Step * t`.
Value *Flattener::walk(const FlatValue &Flat, Type *Ty, IRBuilderBase &B) {
  if (Flat.Step.isZero())
    return Expand.value(Loops.repeats(*Flat.I) ? Ahead : B, Flat.Start, Ty);
  for (auto [Earlier, V] : Walks)
    if (V->getType() == Ty && Earlier->Start == Flat.Start &&
        Earlier->Step == Flat.Step &&
        Earlier->AlwaysAccessed == Flat.AlwaysAccessed)
      return V;

  Type *IndexTy = Ty->isPointerTy() ? Counter->getType() : Ty;
  Value *Start = Expand.value(Ahead, Flat.Start, Ty);
  Value *V = B.CreateZExtOrTrunc(Counter, IndexTy);
  int64_t Step = Flat.Step.asConstant().value_or(0);
  if (Flat.AlwaysAccessed) {
    // The first iteration and this one both touch the object.
    V = B.CreateInBoundsGEP(ArrayType::get(B.getInt8Ty(), std::abs(Step)),
                            Start, Step > 0 ? V : B.CreateNeg(V));
  } else {
    if (Step != 1)
      V = emitProduct(B, V, Expand.integer(Ahead, Flat.Step, IndexTy));
    if (Ty->isPointerTy())
      V = B.CreatePtrAdd(Start, V);
    else if (!Flat.Start.isZero())
      V = B.CreateAdd(V, Start);
  }
  constexpr size_t MaxShared = 64;
  if (Walks.size() < MaxShared)
    Walks.push_back({&Flat, V});
  return V;
}

Value *Flattener::recompute(const FlatValue &Flat) {
  Instruction &I = *Flat.I;
  // From the top of the header, a walk can serve the whole body.
  BasicBlock *Block = Loops.repeats(I) ? Inner.getHeader() : I.getParent();
  IRBuilder<> B(Block, Block->getFirstInsertionPt());
  if (!isa<PHINode>(I) && (Flat.Compared || !Loops.repeats(I)))
    B.SetInsertPoint(&I);
  B.SetCurrentDebugLocation(I.getDebugLoc());
  if (!Flat.Compared)
    return walk(Flat, I.getType(), B);

  auto [Kind, Limit, Bits] = *Flat.Compared;
  size_t Shared = Walks.size();
  Value *Sum = walk(Flat, B.getIntNTy(Bits), B);
  Walks.truncate(Shared);
  CmpInst::Predicate Predicate = Kind == Comparison::Zero ? CmpInst::ICMP_EQ
                                 : Kind == Comparison::NonZero
                                     ? CmpInst::ICMP_NE
                                     : CmpInst::ICMP_SGE;
  return B.CreateICmp(Predicate, Sum,
                      ConstantInt::getSigned(Sum->getType(), Limit));
}

void Flattener::merge(const MergedCall &Merged) {
  MemIntrinsic &Call = *Merged.Call;
  IRBuilder<> B(&Call);
  for (auto [Index, Start] : enumerate(Merged.Starts))
    Call.setArgOperand(Index, Expand.pointer(B, Start));
  Call.setLength(Expand.integer(B, Merged.Bytes, Call.getLength()->getType()));
  // Metadata and ranges that hold for one row need not hold for all rows.
  Call.dropUnknownNonDebugMetadata();
  Call.removeParamAttr(Call.getLengthUse().getOperandNo(), Attribute::Range);
}

/// The vectoriser would apply the tags of one row to accesses in other rows.
void Flattener::dropAliasTagsOfRows() {
  for (BasicBlock *Block : Inner.blocks())
    for (Instruction &I : *Block)
      I.setAAMetadata(lastingAliasTags(I));
}

/// A scope that was declared anew for each row must not come to span all rows.
void Flattener::narrowAliasScopes() {
  SmallVector<Instruction *> Between;
  for (BasicBlock *Block : Loops.outermost().blocks())
    if (!Loops.repeats(Block->front()))
      append_range(Between, make_pointer_range(*Block));
  if (none_of(Between, IsaPred<NoAliasScopeDeclInst>))
    return;
  for (Instruction *I : Between) {
    I->setMetadata(LLVMContext::MD_alias_scope, nullptr);
    I->setMetadata(LLVMContext::MD_noalias, nullptr);
    if (isa<NoAliasScopeDeclInst>(I) && !Loops.isCallsOnly())
      moveBefore(*I, Inner.getHeader()->getFirstInsertionPt());
  }
}

/// A test that comes first will only ask whether its loop runs at all.
void Flattener::keepAsGuard(const Band::Level &At, const Polynomial &Length) {
  IRBuilder<> B(At.Test);
  Value *Count = Expand.integer(B, Length, B.getInt64Ty());
  At.Test->setCondition(At.Test->getSuccessor(0) == &At.exit()
                            ? B.CreateIsNull(Count)
                            : B.CreateIsNotNull(Count));
}

void Flattener::runOnce(const Band::Level &At) {
  BasicBlock &Exit = At.exit(), *Header = At.L->getHeader();
  for (PHINode &Phi : Header->phis())
    replaceDbgUsesWithUndef(&Phi);
  if (!At.TestsFirst) {
    At.Test->setMetadata(LLVMContext::MD_loop, nullptr);
    return W.Form.foldBranch(*At.Test, Exit);
  }

  // The latch gets an edge to the exit, where the test would have sent it.
  BasicBlock *Latch = At.L->getLoopLatch();
  for (PHINode &Leaving : Exit.phis()) {
    Value *V = Leaving.getIncomingValue(0);
    if (auto *Phi = dyn_cast<PHINode>(V); Phi && Phi->getParent() == Header)
      V = Phi->getIncomingValueForBlock(Latch);
    Leaving.addIncoming(V, Latch);
  }
  Instruction *Back = Latch->getTerminator();
  IRBuilder<> B(Back);
  B.CreateCondBr(B.getFalse(), Header, &Exit);
  W.Form.erase(*Back);
  W.Form.dissolveLoop(*At.L);
}

/// The product of the loops' trip counts in the profile, if each has one.
static std::optional<unsigned> expectedIterations(const Band &Loops) {
  unsigned Product = 1;
  for (const Band::Level &At : Loops.levels()) {
    std::optional<unsigned> Count = getLoopEstimatedTripCount(At.L);
    if (!Count)
      return std::nullopt;
    Product = SaturatingMultiply(Product, *Count);
  }
  return Product;
}

void Flattener::run() {
  std::optional<unsigned> Expected = expectedIterations(Loops);
  W.Form.abandonMemorySSA();
  traceRewrite(W, *Inner.getLoopPreheader(), "flatten");
  dropAliasTagsOfRows();
  narrowAliasScopes();
  if (!Loops.isCallsOnly())
    countFlat();
  for (const MergedCall &Merged : Plan.Merged)
    merge(Merged);
  for (Instruction *I : Loops.regrouped())
    if (!isa<FPMathOperator>(I))
      I->dropPoisonGeneratingAnnotations();
  for (auto [At, Length] : zip(Loops.outerLevels(), Plan.Lengths))
    if (At.TestsFirst)
      keepAsGuard(At, Length);

  // The expander may still look at the loads that it replaces.
  SmallVector<Value *> Anew;
  for (const FlatValue &Flat : Plan.Recomputed)
    Anew.push_back(recompute(Flat));
  for (auto [Flat, V] : zip(Plan.Recomputed, Anew)) {
    if (isa<Instruction>(V) && !V->hasName())
      V->takeName(Flat.I);
    W.Form.replaceUses(*Flat.I, *V);
    if (!Loops.isOuterPhi(*Flat.I))
      W.Form.erase(*Flat.I);
  }
  for (Instruction *I : reverse(Plan.Dropped)) {
    if (!I->use_empty())
      W.Form.replaceUses(*I, *PoisonValue::get(I->getType()));
    W.Form.erase(*I);
  }
  for (const Band::Level &At : reverse(Loops.outerLevels()))
    runOnce(At);
  if (Loops.isCallsOnly())
    return;

  if (Expected)
    setLoopEstimatedTripCount(&Inner, *Expected, 1);
  markDone(Inner, FlattenPass);
  markDone(Inner, "nestfold-flattened");
}

Loop *applyFlatten(const Band &Loops, const FlattenPlan &Plan,
                   const GuardPlan &Guard, Workspace &W) {
  Loop *Fallback = nullptr;
  Expander Expand =
      guardNest(Loops.outermost(), Guard, W, FlattenPass, &Fallback);
  Flattener(Loops, Plan, std::move(Expand), W).run();
  return Fallback;
}

} // namespace nestfold
