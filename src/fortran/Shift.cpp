#include "fortran/Shift.h"

#include "form/Trace.h"
#include "fortran/Runtime.h"
#include "fortran/StatementGuard.h"

#include "llvm/ADT/SmallVectorExtras.h"

using namespace llvm;
using namespace llvm::PatternMatch;

namespace nestfold::fortran {

/// Shorter lines lose more to the segments than the copies cost.
constexpr int64_t ShortestLine = 48;
constexpr unsigned PieceBudget = 3, RivalBudget = 4, GroupBudget = 8;

namespace {
/// A loop that fills a range of each line of the temporary.
struct Piece {
  StoreInst *Store;
  /// Null if it is no copy, such as the boundary of `eoshift`. It then stays.
  LoadInst *Source;
};

struct ShiftPlan {
  Statement S;
  LoadInst *Reader = nullptr;
  SmallVector<Piece, PieceBudget> Pieces = {};
  /// The stores that must miss the sources.
  SmallVector<StoreInst *, 2> Rivals = {};
};

/// The iterations of the reading loop that take their element from one source.
struct Range {
  Value *First, *End;
  /// What iteration `First` reads in the first line, and the strides to others.
  Value *Base;
  SmallVector<Value *, 4> Strides;
};

struct Forwarded {
  LoadInst *Reader;
  /// They are empty if the guard has failed.
  SmallVector<Range, 2> Ranges;
  Value *Held = nullptr;
};
} // namespace

/// The first call after \p Temporary that can end its statement.
static Instruction *findEnd(CallInst &Temporary, const LoopInfo &LI) {
  constexpr unsigned Farthest = 2000;
  const Loop *Around = LI.getLoopFor(Temporary.getParent());
  Instruction *I = &Temporary;
  for (unsigned Steps = 0; Steps < Farthest; ++Steps) {
    if (isa<CallInst>(I) && !isa<IntrinsicInst>(I) && !isMalloc(*I))
      return I;
    if (!I->isTerminator()) {
      I = I->getNextNode();
      continue;
    }
    const Loop *L = LI.getLoopFor(I->getParent());
    BasicBlock *Next = nullptr;
    if (L && L != Around)
      Next = L->getExitBlock();
    else if (isa<BranchInst>(I))
      Next = I->getSuccessor(0);
    if (!Next)
      return nullptr;
    I = &Next->front();
  }
  return nullptr;
}

/// What each iteration of \p L adds to \p V, if that is a constant and \p V
/// needs no load.
static std::optional<int64_t> constantStep(Value &V, const Loop &L,
                                           unsigned Depth = 0) {
  constexpr unsigned Deepest = 8;
  auto *I = dyn_cast<Instruction>(&V);
  if (!I || !L.contains(I))
    return 0;
  if (auto *Phi = dyn_cast<PHINode>(I))
    return stepOf(*Phi, L);
  if (Depth == Deepest || I->getNumOperands() != 2 ||
      !isa<GetElementPtrInst, BinaryOperator>(I))
    return std::nullopt;
  auto Left = constantStep(*I->getOperand(0), L, Depth + 1);
  auto Right = constantStep(*I->getOperand(1), L, Depth + 1);
  if (!Left || !Right || !isInt<32>(*Left) || !isInt<32>(*Right))
    return std::nullopt;
  switch (I->getOpcode()) {
  case Instruction::GetElementPtr:
    return *Left + (*Right * I->getDataLayout().getTypeAllocSize(
                                 cast<GetElementPtrInst>(I)
                                     ->getSourceElementType()));
  case Instruction::Add:
    return *Left + *Right;
  case Instruction::Sub:
    return *Left - *Right;
  case Instruction::Mul:
    if (*Left == 0 && *Right == 0)
      return 0;
    return std::nullopt;
  default:
    return std::nullopt;
  }
}

/// The value of \p V, which has a constant step, when \p Line starts.
static Value *emitStart(IRBuilderBase &B, Value &V, const CountedLoop &Line) {
  auto *I = dyn_cast<Instruction>(&V);
  if (!I || !Line.L->contains(I))
    return &V;
  if (auto *Phi = dyn_cast<PHINode>(I))
    return Line.startOf(*Phi);
  Instruction *Copy = I->clone();
  for (Use &Operand : Copy->operands())
    Operand = emitStart(B, *Operand, Line);
  Copy->dropPoisonGeneratingFlags();
  return B.Insert(Copy);
}

static uint64_t bytesOf(const LoadInst &Load) {
  return Load.getDataLayout().getTypeAllocSize(Load.getType());
}

static bool isRegular(Statement &S, Instruction &Access) {
  return isa<LoadInst, StoreInst>(Access) && S.isCertain(Access) &&
         S.isAffine(*getLoadStorePointerOperand(&Access));
}

/// Whether some store to \p Temporary copies a load. Others are of no interest.
static bool holdsCopies(CallInst &Temporary) {
  return any_of(finalUsesOf(Temporary), [](const Use *U) {
    return isa<StoreInst>(U->getUser()) &&
           isa<LoadInst>(U->getUser()->getOperand(0));
  });
}

/// Whether all accesses of \p L that write are the copies of \p Plan.
static bool onlyCopies(const CountedLoop &Counted, const ShiftPlan &Plan) {
  return !Counted.hasResults() && all_of(Plan.S.accesses(), [&](Instruction *I) {
    return !addressWrittenBy(*I) || !Counted.L->contains(I) ||
           any_of(Plan.Pieces,
                  [&](const Piece &P) { return P.Store == I && P.Source; });
  });
}

static bool sortAccesses(ShiftPlan &Plan) {
  Statement &S = Plan.S;
  for (Use *U : finalUsesOf(S.temporary())) {
    auto *By = cast<Instruction>(U->getUser());
    if (!isFree(*By) &&
        !(S.contains(*By) &&
          (isa<LoadInst>(By) || (isa<StoreInst>(By) && U->getOperandNo() == 1))))
      return false;
  }
  for (Instruction *I : S.accesses()) {
    Value *Written = addressWrittenBy(*I);
    bool IsOwn =
        &rootOf(Written ? *Written : *addressReadBy(*I)) == &S.temporary();
    if (!IsOwn && (!Written || S.isPrivate(*Written)))
      continue;
    if (!isRegular(S, *I) || (IsOwn && Plan.Reader))
      return false;
    if (Plan.Reader && !S.loopsAround(*Plan.Reader).empty() &&
        !S.loopsAround(*Plan.Reader).back().L->contains(I))
      continue; // All reads are over by then.
    auto *Store = dyn_cast<StoreInst>(I);
    if (!Store) {
      Plan.Reader = cast<LoadInst>(I);
    } else if (!IsOwn) {
      Plan.Rivals.push_back(Store);
    } else {
      auto *Source = dyn_cast<LoadInst>(Store->getValueOperand());
      bool IsCopy = Source && Source->getParent() == Store->getParent() &&
                    isRegular(S, *Source) &&
                    !S.isPrivate(*Source->getPointerOperand()) &&
                    !S.isInvariant(*Source->getPointerOperand());
      Plan.Pieces.push_back({Store, IsCopy ? Source : nullptr});
    }
  }
  return Plan.Reader && Plan.Pieces.size() <= PieceBudget &&
         Plan.Rivals.size() <= RivalBudget &&
         any_of(Plan.Pieces, [](const Piece &P) { return P.Source; });
}

/// The pieces must be the inner loops of a nest as deep as the reader's, and
/// the reader must go through a line in order.
static bool haveMatchingLoops(const ShiftPlan &Plan) {
  auto Reading = Plan.S.loopsAround(*Plan.Reader);
  if (Reading.empty() || !Reading[0].L->isInnermost() ||
      Reading.back().hasResults() ||
      Reading[0].hasResults() || !isPowerOf2_64(bytesOf(*Plan.Reader)) ||
      constantStep(*Plan.Reader->getPointerOperand(), *Reading[0].L) !=
          bytesOf(*Plan.Reader))
    return false;
  auto First = Plan.S.loopsAround(*Plan.Pieces.front().Store);
  return all_of(Plan.Pieces, [&](const Piece &P) {
    auto Loops = Plan.S.loopsAround(*P.Store);
    return Loops.size() == Reading.size() && First.size() == Reading.size() &&
           Loops.back().L != Reading.back().L &&
           (Loops.size() == 1 || Loops[1].L == First[1].L) &&
           P.Store->getValueOperand()->getType() == Plan.Reader->getType() &&
           (!P.Source || onlyCopies(Loops[0], Plan));
  });
}

/// Whether two accesses go through one variable, so that a guard would fail.
static bool shareVariable(Instruction &X, Instruction &Y) {
  Value &Left = rootOf(*getLoadStorePointerOperand(&X));
  Value &Right = rootOf(*getLoadStorePointerOperand(&Y));
  return &Left == &Right || (isa<LoadInst>(Left) && isa<LoadInst>(Right) &&
                             getLoadStorePointerOperand(&Left) ==
                                 getLoadStorePointerOperand(&Right));
}

/// Nothing if \p Temporary is not filled by copies and then read by one loop.
static std::optional<Result<ShiftPlan>> planShift(CallInst &Temporary,
                                                  const Workspace &W) {
  Instruction *End =
      holdsCopies(Temporary) ? findEnd(Temporary, W.Known.LI) : nullptr;
  if (!End)
    return std::nullopt;
  Result<Statement> S = Statement::between(Temporary, *End, W.Known);
  if (!S)
    return std::nullopt;
  ShiftPlan Plan{std::move(*S)};
  if (!sortAccesses(Plan) || !haveMatchingLoops(Plan))
    return std::nullopt;
  for (const Piece &P : Plan.Pieces)
    for (StoreInst *Rival : Plan.Rivals)
      if (P.Source && shareVariable(*P.Source, *Rival))
        return refuse(Reason::ReadsNeighbors);
  auto *Count =
      dyn_cast<ConstantInt>(Plan.S.loopsAround(*Plan.Reader)[0].Count);
  if (!W.Force && Count && Count->getSExtValue() < ShortestLine)
    return refuse(Reason::NoGain, "the first axis is short");
  return Plan;
}

/// Requires that \p Part, whose base is an offset into the temporary, touches
/// consecutive elements, and in each iteration of the outer loops only the line
/// that \p Read has in the same iteration.
static void requireLines(StatementGuard &Guard, const Section &Part,
                         const Section &Read) {
  IRBuilderBase &B = Guard.builder();
  Guard.require(haveSameStrides(B, Part, Read));
  if (Part.Axes.size() == 1)
    return;
  Value *Offset = B.CreatePtrToInt(Part.Base, B.getInt64Ty());
  Value *Bytes = B.CreateMul(Part.Axes[0].Extent, Part.Bytes);
  Guard.require(B.CreateIsNotNeg(Offset));
  Guard.require(B.CreateICmpSLE(B.CreateAdd(Offset, Bytes), Read.Axes[1].Stride));
  Section Lines{Part.Base, Read.Axes[1].Stride, {}};
  for (auto [Own, Other] : drop_begin(zip_equal(Part.Axes, Read.Axes))) {
    Guard.require(B.CreateICmpEQ(Own.Extent, Other.Extent));
    Lines.Axes.push_back(Own);
  }
  Guard.require(isAscending(B, Lines));
}

static bool isAllCopies(const ShiftPlan &Plan) {
  return all_of(Plan.Pieces, [](const Piece &P) { return P.Source; });
}

/// Returns a range for each piece that is a copy.
static SmallVector<Range, 2> emitTests(StatementGuard &Guard,
                                       const ShiftPlan &Plan, bool Force) {
  IRBuilderBase &B = Guard.builder();
  Section Read = Guard.sectionOf(*Plan.Reader);
  Guard.require(B.CreateICmpSGE(Read.Axes[0].Extent,
                                B.getInt64(Force ? 1 : ShortestLine)));
  requireLines(Guard, Read, Read);
  uint64_t Bytes = bytesOf(*Plan.Reader);
  SmallVector<Range, 2> Ranges;
  SmallVector<std::pair<Value *, Value *>> Earlier;
  for (const Piece &P : Plan.Pieces) {
    Section Part = Guard.sectionOf(*P.Store);
    requireLines(Guard, Part, Read);
    Value *Offset = B.CreatePtrDiff(B.getInt8Ty(), Part.Base, Read.Base);
    Guard.require(B.CreateIsNull(B.CreateAnd(Offset, Bytes - 1)));
    Value *First = B.CreateAShr(Offset, Log2_64(Bytes));
    Value *End = B.CreateAdd(First, Part.Axes[0].Extent);
    for (auto [OtherFirst, OtherEnd] : Earlier) {
      Value *Low = B.CreateBinaryIntrinsic(Intrinsic::smax, First, OtherFirst);
      Guard.require(B.CreateICmpSGE(
          Low, B.CreateBinaryIntrinsic(Intrinsic::smin, End, OtherEnd)));
    }
    Earlier.emplace_back(First, End);
    if (!P.Source)
      continue;
    Section Source = Guard.sectionOf(*P.Source);
    Guard.require(B.CreateICmpEQ(Source.Axes[0].Stride, Source.Bytes));
    for (StoreInst *Rival : Plan.Rivals)
      Guard.require(haveDisjointHulls(B, Source, Guard.sectionOf(*Rival)));
    Ranges.push_back({First, End, Source.Base, {}});
    for (const Axis &A : drop_begin(Source.Axes))
      Ranges.back().Strides.push_back(A.Stride);
  }
  if (isAllCopies(Plan)) {
    // They must cover the line, since there will be no temporary.
    Value *Uncovered = Read.Axes[0].Extent;
    for (const Range &R : Ranges) {
      Guard.require(B.CreateICmpULE(R.First, R.End));
      Guard.require(B.CreateICmpULE(R.End, Read.Axes[0].Extent));
      Uncovered = B.CreateSub(Uncovered, B.CreateSub(R.End, R.First));
    }
    Guard.require(B.CreateIsNull(Uncovered));
  }
  return Ranges;
}

/// Emits the guard, and lets the copies run only if it fails.
static Forwarded skipCopies(const Workspace &W, const ShiftPlan &Plan) {
  StatementGuard Guard(Plan.S);
  Forwarded Done{Plan.Reader, emitTests(Guard, Plan, W.Force)};
  if (W.Trace)
    emitTrace(Guard.builder(), "fortran");
  Done.Held = Guard.finish();
  if (isAllCopies(Plan))
    Guard.allocateOnFailure(
        Constant::getNullValue(Plan.S.temporary().getType()));
  auto OrZero = [&](Value *&V) {
    V = Guard.choose(V, Constant::getNullValue(V->getType()));
  };
  for (Range &R : Done.Ranges) {
    for (Value **V : {&R.First, &R.End, &R.Base})
      OrZero(*V);
    for_each(R.Strides, OrZero);
  }

  SmallMapVector<Loop *, CountedLoop, 2> Skipped;
  for (const Piece &P : Plan.Pieces) {
    if (!P.Source)
      continue;
    Plan.Reader->setAlignment(
        std::min(Plan.Reader->getAlign(), P.Source->getAlign()));
    auto Loops = Plan.S.loopsAround(*P.Store);
    const CountedLoop &Outermost =
        onlyCopies(Loops.back(), Plan) ? Loops.back() : Loops.front();
    Skipped.insert({Outermost.L, Outermost});
  }
  for (const CountedLoop &Copy : make_second_range(Skipped)) {
    Use &Count = Copy.startOf(*Copy.Left);
    IRBuilder<> B(Copy.Left->getIncomingBlock(Count)->getTerminator());
    Count = B.CreateSelect(Done.Held, B.getInt64(0), Count);
  }
  return Done;
}

/// Returns the address from which iteration 0 would read, for the segment that
/// starts at \p First, and lowers \p End to where the next source takes over.
static Value *emitSegmentBase(IRBuilderBase &B, const Forwarded &F,
                              ArrayRef<CountedLoop> Loops, Value *InTemporary,
                              Value *First, Value *&End) {
  Value *Base = InTemporary;
  for (const Range &R : F.Ranges) {
    Value *Offset = B.CreateMul(R.First, B.getInt64(-bytesOf(*F.Reader)));
    for (auto [Outer, Stride] : zip_equal(drop_begin(Loops), R.Strides))
      Offset = B.CreateAdd(
          Offset, B.CreateMul(B.CreateSub(Outer.Count, Outer.Left), Stride));
    Value *IsAhead = B.CreateICmpSLT(First, R.First);
    Value *IsOpen = B.CreateICmpSLT(First, R.End);
    Value *Source = B.CreatePtrAdd(R.Base, Offset);
    Base = B.CreateSelect(B.CreateICmpUGT(IsOpen, IsAhead), Source, Base);
    Value *Change = B.CreateSelect(IsOpen, R.End, End);
    End = B.CreateBinaryIntrinsic(Intrinsic::smin, End,
                                  B.CreateSelect(IsAhead, R.First, Change));
  }
  return Base;
}

/// Puts a loop over segments around the first of \p Loops.
static void cutIntoSegments(ArrayRef<CountedLoop> Loops,
                            ArrayRef<Forwarded> Group) {
  const CountedLoop &Line = Loops.front();
  BasicBlock *Header = Line.L->getHeader();
  BasicBlock *Before = addPreheader(Line), *Segment = addPreheader(Line);
  BasicBlock *Latch = SplitBlockPredecessors(Line.Exit, Header, "");
  IRBuilder<> B(Before->getTerminator());
  auto InTemporary = map_to_vector(Group, [&](const Forwarded &F) {
    return emitStart(B, *F.Reader->getPointerOperand(), Line);
  });

  B.SetInsertPoint(Segment->getTerminator());
  auto Carry = [&](Value *Start, Value *Next) {
    PHINode *Phi = PHINode::Create(Start->getType(), 2, "", Segment->begin());
    Phi->addIncoming(Start, Before);
    Phi->addIncoming(Next, Latch);
    return Phi;
  };
  PHINode *First = Carry(B.getInt64(0), B.getInt64(0));
  Value *End = Line.Count;
  SmallVector<Value *> Bases;
  for (auto [F, Start] : zip_equal(Group, InTemporary))
    Bases.push_back(emitSegmentBase(B, F, Loops, Start, First, End));
  First->setIncomingValueForBlock(Latch, End);
  // Counters restart from a formula, so that LLVM sees them move together.
  for (PHINode &Phi : Header->phis()) {
    Use &Start = Line.startOf(Phi);
    if (&Phi == Line.Left)
      Start = B.CreateSub(End, First);
    else if (std::optional<int64_t> Step = stepOf(Phi, *Line.L))
      Start = B.CreateAdd(Start, B.CreateMul(First, B.getInt64(*Step)));
    else
      Start = Carry(Start, &Phi);
  }

  SmallVector<Instruction *> Readers, Stores;
  for (auto [F, Base] : zip_equal(Group, Bases)) {
    B.SetInsertPoint(F.Reader);
    F.Reader->setOperand(
        0, B.CreateGEP(F.Reader->getType(), Base, B.CreateSub(End, Line.Left)));
    Readers.push_back(F.Reader);
  }
  for (BasicBlock *Block : Line.L->blocks())
    for (Instruction &I : *Block)
      if (isa<StoreInst>(I))
        Stores.push_back(&I);
  declareDisjoint(*Before->getTerminator(), Readers, Stores);

  B.SetInsertPoint(Latch->getTerminator());
  ReplaceInstWithInst(
      Latch->getTerminator(),
      BranchInst::Create(Segment, Line.Exit, B.CreateICmpSLT(End, Line.Count)));
}

bool ShiftForwarder::forward(CallInst &Temporary) {
  SmallVector<ShiftPlan, 2> Plans;
  auto Consider = [&](CallInst &Candidate) {
    if (Taken.contains(&Candidate))
      return;
    std::optional<Result<ShiftPlan>> Plan = planShift(Candidate, W);
    if (!Plan || (*Plan && !Plans.empty() &&
                  (*Plan)->Reader->getParent() != Plans[0].Reader->getParent()))
      return;
    Taken.insert(&Candidate);
    if (!*Plan)
      W.Report.refused(Candidate, Plan->refusal());
    else if (mayRewrite(Candidate))
      Plans.push_back(std::move(**Plan));
  };
  Consider(Temporary);
  if (Plans.empty())
    return false;
  auto Loops = Plans[0].S.loopsAround(*Plans[0].Reader);
  if (std::optional<Refusal> Why = Budget.spend(Loops.back())) {
    W.Report.refused(Temporary, *Why);
    return false;
  }
  // The guards are emitted in the order of the temporaries, since each changes
  // code that the earlier plans have looked at.
  SmallSetVector<CallInst *, GroupBudget> Later;
  for (Instruction *I : Plans[0].S.accesses())
    if (Value *Written = addressWrittenBy(*I);
        Written && isMalloc(rootOf(*Written)) && Plans[0].S.isPrivate(*Written))
      Later.insert(cast<CallInst>(&rootOf(*Written)));
  for (CallInst *Candidate : Later)
    if (Plans.size() < GroupBudget &&
        Plans.back().S.contains(*Candidate))
      Consider(*Candidate);

  SmallVector<Forwarded> Group;
  for (const ShiftPlan &Plan : Plans) {
    W.Report.applied(Plan.S.temporary(), "ShiftForwarded",
                     "read a shifted array in place of its copy",
                     "a long first axis without gaps, and on the statement "
                     "not writing the array");
    Group.push_back(skipCopies(W, Plan));
  }
  IRBuilder<> B(addPreheader(Loops.back())->getTerminator());
  Value *AnyHeld =
      B.CreateOr(map_to_vector(Group, [](const Forwarded &F) { return F.Held; }));
  ValueToValueMapTy Copies;
  cloneNest(Loops.back(), B.CreateNot(AnyHeld), Copies);
  cutIntoSegments(Loops, Group);
  return true;
}

} // namespace nestfold::fortran
