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
  SmallVector<Instruction *, 2> Rivals = {};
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
static Instruction *findEnd(Instruction &Temporary, const LoopInfo &LI) {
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

/// A temporary of constant size is on the stack. Its statement starts before
/// the first nest that uses it, and ends after the nest that reads it.
static std::pair<Instruction *, Instruction *>
boundsOfLocal(Instruction &Temporary, const Facts &Known) {
  auto Users = map_to_vector(finalUsesOf(Temporary), [](const Use *U) {
    return cast<Instruction>(U->getUser());
  });
  auto HoldsAll = [&](const Loop &L) {
    return all_of(Users, [&](Instruction *I) { return L.contains(I); });
  };
  Instruction *First = nullptr, *End = nullptr;
  for (Instruction *I : Users) {
    const Loop *Nest = nullptr;
    for (const Loop *L = Known.LI.getLoopFor(I->getParent());
         L && !HoldsAll(*L); L = L->getParentLoop())
      Nest = L;
    if (!Nest || !Nest->getLoopPreheader() || !Nest->getExitBlock())
      return {};
    Instruction *Start = Nest->getLoopPreheader()->getTerminator();
    First = First ? Known.DT.findNearestCommonDominator(First, Start) : Start;
    if (isa<LoadInst>(I))
      End = &*Nest->getExitBlock()->getFirstNonPHIIt();
  }
  return {First, End};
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
    return *Left +
           (*Right * I->getDataLayout().getTypeAllocSize(
                         cast<GetElementPtrInst>(I)->getSourceElementType()));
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

Instruction *temporaryFilledBy(Instruction &I) {
  if (!isa<StoreInst>(I) || !isa<LoadInst>(I.getOperand(0)))
    return nullptr;
  Value &Root = rootOf(*I.getOperand(1));
  const auto *Local = dyn_cast<AllocaInst>(&Root);
  return isMalloc(Root) || (Local && Local->getAllocatedType()->isArrayTy())
             ? cast<Instruction>(&Root)
             : nullptr;
}

/// Whether all accesses of \p L that write are the copies of \p Plan.
static bool onlyCopies(const CountedLoop &Counted, const ShiftPlan &Plan) {
  return !Counted.hasResults() &&
         all_of(Plan.S.accesses(), [&](Instruction *I) {
           return !addressWrittenBy(*I) || !Counted.L->contains(I) ||
                  any_of(Plan.Pieces, [&](const Piece &P) {
                    return P.Store == I && P.Source;
                  });
         });
}

/// Whether \p Later, which comes after the accesses seen so far, runs only when
/// the reading nest has ended.
static bool followsReads(Instruction &Later, ShiftPlan &Plan) {
  if (!Plan.Reader || !Plan.S.isCertain(Later))
    return false;
  auto Loops = Plan.S.loopsAround(*Plan.Reader);
  return !Loops.empty() && !Loops.back().L->contains(&Later);
}

static bool sortAccesses(ShiftPlan &Plan, AAResults &AA) {
  Statement &S = Plan.S;
  for (Use *U : finalUsesOf(S.temporary())) {
    auto *By = cast<Instruction>(U->getUser());
    if (!isFree(*By) &&
        !(S.contains(*By) && (isa<LoadInst>(By) ||
                              (isa<StoreInst>(By) && U->getOperandNo() == 1))))
      return false;
  }
  for (Instruction *I : S.accesses()) {
    Value *Written = addressWrittenBy(*I);
    bool IsOwn =
        &rootOf(Written ? *Written : *addressReadBy(*I)) == &S.temporary();
    if (!IsOwn && (!Written || S.isPrivate(*Written)))
      continue;
    if (!IsOwn) {
      if (!followsReads(*I, Plan))
        Plan.Rivals.push_back(I);
      continue;
    }
    if (!isRegular(S, *I) || Plan.Reader)
      return false;
    auto *Store = dyn_cast<StoreInst>(I);
    if (!Store) {
      Plan.Reader = cast<LoadInst>(I);
    } else {
      auto *Source = dyn_cast<LoadInst>(Store->getValueOperand());
      bool IsCopy = Source && Source->getParent() == Store->getParent() &&
                    isRegular(S, *Source) &&
                    !S.isPrivate(*Source->getPointerOperand()) &&
                    !S.isInvariant(*Source->getPointerOperand());
      Plan.Pieces.push_back({Store, IsCopy ? Source : nullptr});
    }
  }
  if (!Plan.Reader || Plan.Pieces.size() > PieceBudget)
    return false;
  auto MissesSources = [&](const Value *Address) {
    return all_of(Plan.Pieces, [&](const Piece &P) {
      return !P.Source || AA.isNoAlias(P.Source->getPointerOperand(), Address);
    });
  };
  for (CallInst *Free : S.freesBefore(*Plan.Reader))
    if (!S.isPrivate(*Free->getArgOperand(0)) &&
        !MissesSources(Free->getArgOperand(0)))
      return false;
  erase_if(Plan.Rivals, [&](Instruction *Rival) {
    return MissesSources(addressWrittenBy(*Rival));
  });
  return Plan.Rivals.size() <= RivalBudget &&
         all_of(Plan.Rivals,
                [&](Instruction *I) { return isRegular(S, *I); }) &&
         any_of(Plan.Pieces, [](const Piece &P) { return P.Source; });
}

/// Whether `Left` does nothing but count, so that it may start anew.
static bool onlyCounts(const CountedLoop &Line) {
  return Line.Left->hasNUses(2) &&
         all_of(Line.Left->users(), [](User *U) { return U->hasOneUse(); });
}

/// The pieces must be the inner loops of a nest as deep as the reader's, and
/// the reader must go through a line in order.
static bool haveMatchingLoops(const ShiftPlan &Plan) {
  auto Reading = Plan.S.loopsAround(*Plan.Reader);
  if (Reading.empty() || !Reading[0].L->isInnermost() ||
      Reading.back().hasResults() || Reading[0].hasResults() ||
      !onlyCounts(Reading[0]) || !isPowerOf2_64(bytesOf(*Plan.Reader)) ||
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

/// Whether the affine \p V depends on nothing but counters and the temporary.
static bool isFixed(Value &V, const Statement &S,
                    SmallPtrSetImpl<Value *> &Seen) {
  if (isa<Constant>(V) || &V == &S.temporary() || !Seen.insert(&V).second)
    return true;
  return S.contains(V) && !isa<LoadInst>(V) &&
         all_of(cast<Instruction>(V).operands(),
                [&](Value *Operand) { return isFixed(*Operand, S, Seen); });
}

/// A variable on the stack keeps its contents. So no run of the statement may
/// read what an earlier one would have copied. That holds if every run touches
/// the same elements, since the guard checks that the pieces cover the reads.
static bool isAlwaysRefilled(const ShiftPlan &Plan) {
  SmallPtrSet<Value *, 32> Seen;
  SmallVector<Use *> Uses = finalUsesOf(Plan.S.temporary());
  return Uses.size() == Plan.Pieces.size() + 1 &&
         all_of(Uses,
                [&](Use *U) {
                  auto &Access = *cast<Instruction>(U->getUser());
                  return isFixed(**U, Plan.S, Seen) &&
                         all_of(Plan.S.loopsAround(Access),
                                [](const CountedLoop &L) {
                                  return isa<Constant>(L.Count);
                                });
                }) &&
         none_of(Plan.S.assumed(), [&](const BranchInst *Branch) {
           return !Plan.S.loopsAround(*Plan.Reader).back().L->contains(Branch);
         });
}

/// Nothing if \p Temporary is not filled by copies and then read by one loop.
static std::optional<Result<ShiftPlan>> planShift(Instruction &Temporary,
                                                  const Workspace &W) {
  auto [First, End] =
      isMalloc(Temporary)
          ? std::pair(&Temporary, findEnd(Temporary, W.Known.LI))
          : boundsOfLocal(Temporary, W.Known);
  if (!First || !End)
    return std::nullopt;
  Result<Statement> S = Statement::between(*First, *End, Temporary, W.Known);
  if (!S)
    return std::nullopt;
  ShiftPlan Plan{std::move(*S)};
  if (!sortAccesses(Plan, W.Known.AA) || !haveMatchingLoops(Plan) ||
      (!isMalloc(Temporary) && !isAlwaysRefilled(Plan)))
    return std::nullopt;
  for (const Piece &P : Plan.Pieces)
    for (Instruction *Rival : Plan.Rivals)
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
  Guard.require(
      B.CreateICmpSLE(B.CreateAdd(Offset, Bytes), Read.Axes[1].Stride));
  Section Lines{Part.Base, Read.Axes[1].Stride, {}};
  for (auto [Own, Other] : drop_begin(zip_equal(Part.Axes, Read.Axes))) {
    Guard.require(B.CreateICmpEQ(Own.Extent, Other.Extent));
    Lines.Axes.push_back(Own);
  }
  Guard.require(isAscending(B, Lines));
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
    for (Instruction *Rival : Plan.Rivals)
      Guard.require(haveDisjointHulls(B, Source, Guard.sectionOf(*Rival)));
    Ranges.push_back({First, End, Source.Base, {}});
    for (const Axis &A : drop_begin(Source.Axes))
      Ranges.back().Strides.push_back(A.Stride);
  }
  // Together the pieces must be the line that is read.
  Value *Uncovered = Read.Axes[0].Extent;
  for (auto [First, End] : Earlier) {
    Guard.require(B.CreateICmpULE(First, End));
    Guard.require(B.CreateICmpULE(End, Read.Axes[0].Extent));
    Uncovered = B.CreateSub(Uncovered, B.CreateSub(End, First));
  }
  Guard.require(B.CreateIsNull(Uncovered));
  return Ranges;
}

/// Emits the guard, and lets the copies run only if it fails.
static Forwarded skipCopies(const Workspace &W, const ShiftPlan &Plan) {
  StatementGuard Guard(Plan.S);
  Forwarded Done{Plan.Reader, emitTests(Guard, Plan, W.Force)};
  if (W.Trace)
    emitTrace(Guard.builder(), "fortran");
  Done.Held = Guard.finish();
  if (isMalloc(Plan.S.temporary()) &&
      all_of(Plan.Pieces, [](const Piece &P) { return P.Source; }))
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

/// Guards are emitted in the order of their temporaries, since each changes
/// code that the earlier plans have looked at.
static bool canJoin(const ShiftPlan &Plan, const ShiftPlan &Last) {
  return Plan.Reader->getParent() == Last.Reader->getParent() &&
         Plan.S.loopsAround(*Plan.Reader).size() ==
             Last.S.loopsAround(*Last.Reader).size() &&
         Last.S.contains(Plan.S.first()) &&
         none_of(Last.Pieces,
                 [&](const Piece &P) { return Plan.S.contains(*P.Store); });
}

bool ShiftForwarder::forward(Instruction &Temporary) {
  SmallVector<ShiftPlan, 2> Plans;
  auto Consider = [&](Instruction &Candidate) {
    if (Taken.contains(&Candidate))
      return;
    std::optional<Result<ShiftPlan>> Plan = planShift(Candidate, W);
    if (!Plan || (*Plan && !Plans.empty() && !canJoin(**Plan, Plans.back())))
      return;
    Taken.insert(&Candidate);
    if (!*Plan)
      W.Report.refused(cast<Instruction>(finalUsesOf(Candidate)[0]->getUser())
                           ->getDebugLoc(),
                       Plan->refusal());
    else if (mayRewrite(Candidate))
      Plans.push_back(std::move(**Plan));
  };
  Consider(Temporary);
  if (Plans.empty())
    return false;
  auto Loops = Plans[0].S.loopsAround(*Plans[0].Reader);
  if (std::optional<Refusal> Why = Budget.spend(Loops.back())) {
    W.Report.refused(Plans[0].Reader->getDebugLoc(), *Why);
    return false;
  }
  SmallSetVector<Instruction *, GroupBudget> Later;
  for (Instruction *I : Plans[0].S.accesses())
    if (Instruction *Candidate = temporaryFilledBy(*I))
      Later.insert(Candidate);
  for (Instruction *Candidate : Later)
    if (Plans.size() < GroupBudget)
      Consider(*Candidate);

  SmallVector<Forwarded> Group;
  for (const ShiftPlan &Plan : Plans) {
    W.Report.applied(Plan.Reader->getDebugLoc(), "ShiftForwarded",
                     "read a shifted array in place of its copy",
                     "a long first axis without gaps, and the statement "
                     "not writing the array");
    Group.push_back(skipCopies(W, Plan));
  }
  IRBuilder<> B(addPreheader(Loops.back())->getTerminator());
  Value *AnyHeld = B.CreateOr(
      map_to_vector(Group, [](const Forwarded &F) { return F.Held; }));
  ValueToValueMapTy Copies;
  cloneNest(Loops.back(), B.CreateNot(AnyHeld), Copies);
  cutIntoSegments(Loops, Group);
  return true;
}

} // namespace nestfold::fortran
