#include "reroll/VectorRun.h"

#include "analysis/Effects.h"
#include "compat/Containers.h"
#include "compat/IR.h"
#include "form/GuardCounts.h"
#include "report/Describe.h"
#include "report/Source.h"
#include "reroll/Nested.h"
#include "reroll/Order.h"
#include "target/Machine.h"

#include "llvm/ADT/MapVector.h"
#include "llvm/Analysis/AliasAnalysis.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/MDBuilder.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"
#include "llvm/Transforms/Utils/LoopUtils.h"

using namespace llvm;

namespace nestfold {

static constexpr unsigned MaxSweeps = 32, MaxChecks = 8;
/// The stretch of the block that a run may span, for each of its instructions.
static constexpr unsigned MaxSpread = 8;

namespace {

/// A load or a store of the pattern, over all copies.
struct Sweep {
  const PatternNode *Access;
  const SCEV *Stream;
  /// In bytes, from the stream's address.
  int64_t First, Step, Begin, End;

  bool writes() const { return isa<StoreInst>(Access->model()); }
  bool movesLike(const Sweep &Other) const {
    return Step == Other.Step && End - Begin == Other.End - Other.Begin;
  }
};

using Stream = SmallVector<Sweep, 2>;

} // namespace

/// Fails unless \p N stands still and reads, or moves to the next element.
static std::optional<Sweep> sweepOf(const PatternNode &N, unsigned Copies,
                                    Indices &Index) {
  Instruction &I = N.model();
  if (!isPlainAccess(I) || getLoadStoreAddressSpace(&I) != 0)
    return std::nullopt;
  const PatternNode &Address = *N.Operands.back();
  int64_t Size = int64_t(
      I.getDataLayout().getTypeStoreSize(getLoadStoreType(&I)).getFixedValue());
  std::optional<int64_t> Step;
  if (Address.Kind == PatternNode::Shared)
    Step = 0;
  else if (Address.Kind == PatternNode::Progression)
    Step = smallConstant(Address.Step);
  if (!Step || (std::abs(*Step) != Size && (*Step != 0 || isa<StoreInst>(I))))
    return std::nullopt;
  auto [Key, First] = Index.locate(*Address.Values.front());
  int64_t Last = First + *Step * (Copies - 1);
  return Sweep{&N,
               Key,
               First,
               *Step,
               std::min(First, Last),
               std::max(First, Last) + Size};
}

static VectorRun::Extent extentOf(const Stream &Sweeps) {
  int64_t Origin = Sweeps.front().First;
  VectorRun::Extent All{Sweeps.front().Access->Operands.back(), 0, 0};
  for (const Sweep &S : Sweeps) {
    All.Begin = std::min(All.Begin, S.Begin - Origin);
    All.End = std::max(All.End, S.End - Origin);
  }
  return All;
}

static bool writes(const Stream &Sweeps) {
  return any_of(Sweeps, std::mem_fn(&Sweep::writes));
}

/// Whether each copy touches only its own element, if both start together.
static bool moveTogether(const Stream &A, const Stream &B) {
  return all_of(concat<const Sweep>(A, B), [&](const Sweep &S) {
    const Stream &Own = S.Stream == A.front().Stream ? A : B;
    return S.movesLike(A.front()) && S.First == Own.front().First;
  });
}

static bool mayOverlap(const Stream &A, const Stream &B, const Facts &Known) {
  return any_of(A, [&](const Sweep &X) {
    return any_of(B, [&](const Sweep &Y) {
      auto Anywhere = [](const Sweep &S) {
        return MemoryLocation::getBeforeOrAfter(
            getLoadStorePointerOperand(&S.Access->model()));
      };
      return (X.writes() || Y.writes()) &&
             !Known.AA.isNoAlias(Anywhere(X), Anywhere(Y));
    });
  });
}

static std::optional<Refusal> planChecks(VectorRun &Run, Indices &Index,
                                         const Facts &Known) {
  MapVector<const SCEV *, Stream> Streams;
  unsigned Stores = 0, Accesses = 0;
  for (const PatternNode *N : Run.Found.Operations) {
    Instruction &I = N->model();
    if (!I.mayReadOrWriteMemory() && !I.mayHaveSideEffects())
      continue;
    std::optional<Sweep> Own = sweepOf(*N, Run.Found.Copies, Index);
    if (!Own)
      return refuse(Reason::NoGain, describe(I) + " would not be vectorised");
    if (++Accesses > MaxSweeps)
      return overBudget("the number of accesses in a copy", MaxSweeps);
    for (const Sweep &Other : Streams[Own->Stream])
      if ((Own->writes() || Other.writes()) && Own->Begin < Other.End &&
          Other.Begin < Own->End &&
          !(Own->movesLike(Other) && Own->First == Other.First))
        return refuse(Reason::MayOverlap, describe(Other.Access->model()),
                      describe(I));
    Streams[Own->Stream].push_back(*Own);
    Stores += Own->writes();
  }
  for (auto [Place, A] : enumerate(make_second_range(Streams)))
    for (const Stream &B : drop_begin(make_second_range(Streams), Place + 1))
      if ((writes(A) || writes(B)) && mayOverlap(A, B, Known))
        // A copy's only store needs all its loads, and so comes after them.
        Run.Checks.push_back(
            {extentOf(A), extentOf(B), Stores == 1 && moveTogether(A, B)});
  if (Run.Checks.size() > MaxChecks)
    return overBudget("the number of checks", MaxChecks);
  return std::nullopt;
}

Instruction *VectorRun::findUsedElsewhere() const {
  auto Own = setOf<SmallPtrSet<const Value *, 32>>(Work);
  for (Instruction *I : Work)
    if (!all_of(I->users(), [&](User *U) { return Own.contains(U); }))
      return I;
  for (Value *Input : Found.inputs())
    if (Own.contains(Input))
      return cast<Instruction>(Input);
  return nullptr;
}

/// Checks that the copies may leave the block for a place after their last
/// store, both in their old order and in that of the loop.
static std::optional<Refusal> whyNotSeparable(const VectorRun &Run,
                                              const Body &Code, Indices &Index,
                                              const Facts &Known) {
  auto Own = setOf<SmallPtrSet<const Value *, 32>>(Run.Work);
  if (const Instruction *Needed = Run.findUsedElsewhere())
    return refuse(Reason::NeededElsewhere, describe(*Needed));
  if (!inputsAreReady(Run.Found, Code, *Run.Work.back(), Known))
    return refuse(Reason::Uncheckable, "the first index");

  unsigned Begin = Code.position(Run.Work.front()) - 1;
  unsigned Length = Code.position(Run.Work.back()) - Begin;
  if (Length > MaxSpread * Run.Work.size())
    return overBudget("the distance between the copies",
                      MaxSpread * Run.Work.size());
  SmallVector<Instruction *, 0> Order;
  copy_if(Code.instructions().slice(Begin, Length), std::back_inserter(Order),
          [&](Instruction *I) { return !Own.contains(I); });
  append_range(Order, Run.Work);
  if (std::optional<Refusal> Why = whyNotInOrder(Order, Code, Index, Known))
    return Why;
  // The checks settle the doubts between different arrays.
  auto Doubts = checkOrder(Run.Found.newOrder(), Code, Index, Known);
  return Doubts ? std::nullopt : std::optional(Doubts.refusal());
}

/// Arithmetic that only a selection needs. The back end may put it under a
/// branch, which it cannot do in a vector.
static const Instruction *findAvoidedArithmetic(const Pattern &Found) {
  SmallPtrSet<const PatternNode *, 32> Needed;
  for (const PatternNode *N : reverse(Found.Operations)) {
    const Instruction &I = N->model();
    if (isa<StoreInst>(I) || Needed.contains(N))
      insertAll(
          Needed,
          ArrayRef(N->Operands).take_front(isa<SelectInst>(I) ? 1 : SIZE_MAX));
    else if (mayRaiseFPException(I))
      return &I;
  }
  return nullptr;
}

/// With fewer lanes, some arithmetic would fill only part of a register, and
/// the idle lanes could raise an exception.
static unsigned leastWidthOf(const Pattern &Found) {
  unsigned Bits = Machine::NarrowestVector / 2;
  for (const PatternNode *N : Found.Operations)
    if (const Instruction &I = N->model(); mayRaiseFPException(I))
      for (const Type *Ty : {I.getType(), I.getOperand(0)->getType()})
        if (Ty->isFloatingPointTy())
          Bits = std::min(Bits, Ty->getScalarSizeInBits());
  return Machine::NarrowestVector / Bits;
}

Result<VectorRun> planVectorRun(Pattern Found, const Body &Code, Indices &Index,
                                const Facts &Known) {
  if (!Found.states().empty())
    return refuse(Reason::NoGain,
                  "each copy needs the result of the one before");
  if (const Instruction *Avoided = findAvoidedArithmetic(Found))
    return refuse(Reason::IdleLanes, describe(*Avoided));
  VectorRun Run{std::move(Found)};
  Run.Width = leastWidthOf(Run.Found);
  if (Run.Found.Copies % Run.Width != 0)
    return refuse(Reason::NoGain, "the copies do not fill whole vectors");
  Run.Work = Run.Found.newOrder();
  sort(Run.Work, [&](Instruction *A, Instruction *B) {
    return Code.position(A) < Code.position(B);
  });
  Run.Work.erase(llvm::unique(Run.Work), Run.Work.end());
  if (std::optional<Refusal> Why = planChecks(Run, Index, Known))
    return *Why;
  if (std::optional<Refusal> Why = whyNotSeparable(Run, Code, Index, Known))
    return *Why;
  return Run;
}

static Value *emitCheck(const VectorRun::Check &Check, const LoopInputs &Inputs,
                        IRBuilder<> &B) {
  Type *Ty = B.getIntPtrTy(B.GetInsertBlock()->getDataLayout());
  auto AddressOf = [&](const PatternNode *Anchor) {
    return B.CreatePtrToInt(Anchor->Kind == PatternNode::Shared
                                ? Anchor->Values.front()
                                : Inputs.Starts.at(Anchor),
                            Ty);
  };
  auto [First, Second, MayCoincide] = Check;
  Value *From = AddressOf(Second.Anchor);
  Value *Distance = B.CreateSub(AddressOf(First.Anchor), From);
  // The extents overlap at the distances from `Least` to `Most`.
  int64_t Least = Second.Begin - First.End + 1;
  int64_t Most = Second.End - First.Begin - 1;
  Value *Apart =
      B.CreateICmpUGT(B.CreateSub(Distance, wrappedConstant(Ty, Least)),
                      wrappedConstant(Ty, Most - Least));
  return MayCoincide ? B.CreateOr(Apart, B.CreateIsNull(Distance)) : Apart;
}

/// LLVM would take so short a loop only if it need not check it again.
static void prepareForVectorizer(Loop &L, unsigned Width) {
  LLVMContext &Context = L.getHeader()->getContext();
  MDNode *Group = MDNode::getDistinct(Context, {});
  for (Instruction &I : *L.getHeader())
    if (I.mayReadOrWriteMemory())
      I.setMetadata(LLVMContext::MD_access_group, Group);
  MDNode *Parallel = MDNode::get(
      Context, {MDString::get(Context, "llvm.loop.parallel_accesses"), Group});
  L.setLoopID(
      makePostTransformationMetadata(Context, L.getLoopID(), {}, {Parallel}));
  addStringMetadataToLoop(&L, "llvm.loop.vectorize.width", Width);
  addStringMetadataToLoop(&L, "llvm.loop.interleave.count", 1);
}

void applyVectorRun(const VectorRun &Run, const Body &Code, Workspace &W) {
  const Facts &Known = W.Known;
  Instruction &Last = *Run.Work.back();
  W.Form.abandonMemorySSA();
  BasicBlock &Join = W.Form.splitBefore(*Last.getNextNode(), "run.end");
  // Each new instruction would make LLVM number a long block again.
  BasicBlock &Fork =
      W.Form.splitBefore(*Last.getParent()->getTerminator(), "run.guard");
  BasicBlock &Copies = W.Form.splitBefore(*Fork.getTerminator(), "run.copies");
  BasicBlock &Fast =
      *BasicBlock::Create(Fork.getContext(), "run.rolled", &Known.F, &Copies);
  BranchInst::Create(&Join, &Fast)->setDebugLoc(Last.getDebugLoc());
  auto *Branch = BranchInst::Create(&Fast, &Copies,
                                    ConstantInt::getTrue(Fork.getContext()));
  ReplaceInstWithInst(Fork.getTerminator(), Branch);
  Known.DT.addNewBlock(&Fast, &Fork);
  Known.DT.changeImmediateDominator(&Join, &Fork);
  if (Loop *Around = Known.LI.getLoopFor(&Fork))
    Around->addBasicBlockToLoop(&Fast, Known.LI);

  // First, so that the expander reuses no value of the copies.
  for (Instruction *I : Run.Work)
    moveBefore(*I, Copies.getTerminator()->getIterator());
  Known.SE.forgetBlockAndLoopDispositions();
  LoopInputs Inputs = emitInputs(Run.Found, *Branch, Known);
  IRBuilder<> B(Branch);
  B.SetCurrentDebugLocation(Last.getDebugLoc());
  Value *Holds = B.getTrue();
  for (const VectorRun::Check &Check : Run.Checks)
    Holds = B.CreateAnd(emitCheck(Check, Inputs, B), Holds);
  GuardCounts Counts(userLocation(Run.Work.front()->getDebugLoc()), W, W.Pass);
  Counts.entered(B);
  Counts.checked(B, "arrays not overlapping", *Holds);
  Counts.passed(B, *Holds);
  Branch->setCondition(Holds);
  Branch->setMetadata(LLVMContext::MD_prof,
                      MDBuilder(B.getContext()).createBranchWeights(15, 1));

  RolledLoop Rolled(Run.Found, Code, Inputs, *Fast.getTerminator(), W);
  prepareForVectorizer(Rolled.loop(), Run.Width);
  for (Instruction *I : Run.Work)
    if (isa<StoreInst>(I))
      I->setMetadata(FallbackMark, MDNode::get(B.getContext(), {}));
}

} // namespace nestfold
