// The proof that a region's segments run on from one another.

#include "reroll/Merge.h"

#include "analysis/Accesses.h"
#include "analysis/Effects.h"
#include "analysis/Target.h"
#include "compat/Containers.h"
#include "compat/IR.h"

#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/ScalarEvolutionExpressions.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/Transforms/Utils/ScalarEvolutionExpander.h"

using namespace llvm;

namespace nestfold {

/// Edges followed in one region, and regions tried for one loop.
static constexpr unsigned MaxEdges = 4096;
static constexpr unsigned MaxRegions = 8;
static constexpr unsigned MaxHoisted = 32;

namespace {

/// Gives equal expressions one spelling, by what is known where `Context` runs.
class SCEVNormalizer : public SCEVRewriteVisitor<SCEVNormalizer> {
public:
  SCEVNormalizer(ScalarEvolution &SE, const Instruction &Context)
      : SCEVRewriteVisitor(SE), Context(Context) {}

  const SCEV *visitSMaxExpr(const SCEVSMaxExpr *Max) {
    if (Max->getNumOperands() == 2)
      for (unsigned Side : {0U, 1U})
        if (atLeast(Max->getOperand(Side), Max->getOperand(1 - Side)))
          return visit(Max->getOperand(Side));
    return SCEVRewriteVisitor::visitSMaxExpr(Max);
  }

  const SCEV *visitZeroExtendExpr(const SCEVZeroExtendExpr *Cast) {
    const SCEV *Narrow = visit(Cast->getOperand());
    Type *Ty = Cast->getType();
    const auto *Sum = dyn_cast<SCEVAddExpr>(Narrow);
    const SCEV *Offset = SE.getZero(Narrow->getType());
    if (Sum && smallConstant(Sum->getOperand(0)).value_or(0) < 0)
      Offset = SE.getNegativeSCEV(Sum->getOperand(0));
    const SCEV *Whole = SE.getAddExpr(Narrow, Offset);
    if (!SE.isKnownNonNegative(Offset) || !atLeast(Whole, Offset))
      return SE.getZeroExtendExpr(Narrow, Ty);
    return SE.getMinusSCEV(SE.getSignExtendExpr(Whole, Ty),
                           SE.getSignExtendExpr(Offset, Ty));
  }

private:
  bool atLeast(const SCEV *A, const SCEV *B) {
    return SE.isKnownPredicateAt(ICmpInst::ICMP_SGE, A, B, &Context);
  }

  const Instruction &Context;
};

class MergeProof {
public:
  MergeProof(MergePlan &Plan, const Facts &Known)
      : Plan(Plan), Where(Plan.Where), Found(*Plan.Flat->Found), Known(Known),
        Finder(*Plan.Flat->Unrolled.Code, *Plan.Flat->Unrolled.Index) {}

  bool holds() {
    return traceData() && inputsAreReady() && pathsConnect() &&
           branchesMayRunEarly();
  }

private:
  bool seedData(const Segment &Run);
  bool traceData();
  bool passesOn(Instruction &I);
  bool hoist(Value *V);
  bool inputsAreReady();
  bool branchesMayRunEarly();

  bool pathsConnect();
  bool follow(const Segment *From, BasicBlock &Block, BasicBlock &Next);
  void noteStart(const Segment &First);
  bool followsOn(const Segment &From, const Segment &To);
  bool indexFollowsOn(const PatternNode &N, const Segment &From,
                      const SCEV *Next);
  bool leaves(const Segment &Last);
  bool holdsState(Value *V, const PatternNode &State,
                  const Segment &From) const;

  MergePlan &Plan;
  const Region &Where;
  const Pattern &Found;
  const Facts &Known;
  Folds Finder;
  /// The instructions that depend on the results of the erased copies.
  SmallSetVector<Instruction *, 16> Data;
  SmallSetVector<Instruction *, 2> Escaping;
  /// The inputs of the phis since the last segment on the present path.
  IndexReader::Choices Path;
  /// Segments that may come after another, and proofs that fail if they do.
  SmallPtrSet<const Segment *, 4> Preceded, MustLead;
  unsigned Edges = 0;
};

} // namespace

bool MergeProof::seedData(const Segment &Run) {
  if (!Run.Code->loop()) {
    insertAll(Data, Run.Work);
    return true;
  }
  bool IsUnrolled = &Run == &Plan.Flat->Unrolled;
  for (PHINode &Phi : Run.Code->loop()->getExitBlock()->phis()) {
    Value *V = Phi.getIncomingValue(0);
    if (!Run.Code->contains(V))
      continue;
    if (Run.Index->isIndex(V)) {
      if (!Run.canCompute(Run.lastValue(Run.Index->read(*V))))
        return false;
      continue;
    }
    auto States = count(make_second_range(Run.Leaving), V);
    if (States == 1 && Phi.getParent() == Where.Join)
      Escaping.insert(&Phi);
    else if (States == 1)
      Data.insert(&Phi);
    else if (States > 1 || !IsUnrolled || Plan.Flat->Results.contains(V))
      return false;
  }
  return true;
}

/// Whether \p I, in the region, does no more than hand a state to a later copy.
bool MergeProof::passesOn(Instruction &I) {
  const Loop *L = Known.LI.getLoopFor(I.getParent());
  if (L != Plan.Flat->Unrolled.Code->loop()->getParentLoop()) {
    const Segment &Run = *Where.Segments.lookup(L->getHeader());
    return any_of(Found.states(), [&](const PatternNode &State) {
      return Run.First.at(&State) == &I;
    });
  }
  if (!Data.insert(&I) || isa<PHINode>(I))
    return true;
  // A total may as well get its other terms before those of the copies.
  Plan.Loosened.push_back(&I);
  return any_of(Found.ofKind(PatternNode::Total),
                [&](const PatternNode &Total) {
                  return Finder.combinesLike(I, Total.Rest.root());
                });
}

bool MergeProof::traceData() {
  for (const Segment *Run : make_second_range(Where.Segments))
    if (!seedData(*Run))
      return false;
  for (size_t Next = 0; Next < Data.size(); ++Next) {
    Instruction &I = *Data[Next];
    for (User *U : I.users()) {
      auto &User = cast<Instruction>(*U);
      if (Where.contains(&User) && !passesOn(User))
        return false;
      bool Merges = isa<PHINode>(User) && User.getParent() == Where.Join;
      if (!Where.contains(&User))
        Escaping.insert(Merges ? &User : &I);
    }
  }
  return true;
}

bool MergeProof::hoist(Value *V) {
  auto *I = dyn_cast<Instruction>(V);
  if (!Where.contains(V) || Plan.Hoisted.contains(I))
    return true;
  if (Data.contains(I) || !isSpeculatable(*I) || ++Edges > MaxHoisted ||
      !all_of(I->operand_values(), [&](Value *Input) { return hoist(Input); }))
    return false;
  Plan.Hoisted.insert(I);
  return true;
}

bool MergeProof::inputsAreReady() {
  // No count may be taken from a counter that is about to vanish.
  auto Vanishes = [&](const SCEV *Part) {
    const auto *Counter = dyn_cast<SCEVAddRecExpr>(Part);
    return Counter && Where.Blocks.contains(Counter->getLoop()->getHeader());
  };
  for (const Segment *Run : make_second_range(Where.Segments))
    if (Run->Backedges && SCEVExprContains(Run->Backedges, Vanishes))
      return false;

  SCEVExpander Expand = expanderFor(Known.SE, "");
  for (const PatternNode &N : Found.ofKind(PatternNode::Progression)) {
    if (!Expand.isSafeToExpandAt(N.Step, Where.Entry->getTerminator()))
      return false;
    for (const Segment *Run : make_second_range(Where.Segments)) {
      Value *First = Run->First.at(&N);
      if (Data.contains(dyn_cast<Instruction>(First)) ||
          !Run->canCompute(Run->firstValue(*First)))
        return false;
    }
  }
  return all_of(Found.ofKind(PatternNode::Shared),
                [&](const PatternNode &N) { return hoist(N.Values.front()); });
}

/// After a copy that never returns, the old branches would not have run.
bool MergeProof::branchesMayRunEarly() {
  auto Runs = make_second_range(Where.Segments);
  if (all_of(Runs, [](const Segment *Run) { return Run->alwaysFinishes(); }))
    return true;
  if (any_of(Runs, [](const Segment *Run) { return Run->countMayBePoison(); }))
    return false;
  const Loop *Parent = Plan.Flat->Unrolled.Code->loop()->getParentLoop();
  auto IsDefined = [&](Value *V) {
    return Where.contains(V) || isa<BasicBlock>(V) ||
           isGuaranteedNotToBeUndefOrPoison(V);
  };
  for (BasicBlock *Block : Where.Blocks) {
    if (Known.LI.getLoopFor(Block) != Parent)
      continue;
    for (Instruction &I : *Block) {
      if (Data.contains(&I) || isa<PHINode>(I))
        continue;
      if (!all_of(I.operand_values(), IsDefined) ||
          !(I.isTerminator() ||
            (isSpeculatable(I) &&
             !canCreateUndefOrPoison(cast<Operator>(&I),
                                     /*ConsiderFlagsAndMetadata=*/false))))
        return false;
      Plan.Loosened.push_back(&I);
    }
  }
  return true;
}

bool MergeProof::pathsConnect() {
  auto FollowAll = [&](const Segment *From, BasicBlock &Block) {
    Path.clear();
    return all_of(successors(&Block), [&](BasicBlock *Next) {
      return (From && From->Code->contains(&Next->front())) ||
             follow(From, Block, *Next);
    });
  };
  if (!FollowAll(nullptr, *Where.Entry))
    return false;
  for (const Segment *Run : make_second_range(Where.Segments))
    if (!FollowAll(Run, Run->Code->loop() ? *Run->Code->exitTest().getParent()
                                          : Run->entry()))
      return false;
  if (!MustLead.empty())
    Plan.Starts.clear();
  return none_of(MustLead,
                 [&](const Segment *Run) { return Preceded.contains(Run); });
}

/// Takes the edge from \p Block to \p Next, and all ways on to a segment.
bool MergeProof::follow(const Segment *From, BasicBlock &Block,
                        BasicBlock &Next) {
  if (++Edges > MaxEdges)
    return false;
  for (PHINode &Phi : Next.phis())
    Path[&Phi] = Phi.getIncomingValueForBlock(&Block);
  if (&Next == Where.Join)
    return !From || leaves(*From);
  if (const Segment *To = Where.Segments.lookup(&Next)) {
    if (!From)
      noteStart(*To);
    return !From || followsOn(*From, *To);
  }
  return all_of(successors(&Next), [&](BasicBlock *Further) {
    return follow(From, Next, *Further);
  });
}

void MergeProof::noteStart(const Segment &First) {
  IndexReader Reader = IndexReader(Known.SE, nullptr).along(Path);
  for (const PatternNode &N : Found.ofKind(PatternNode::Progression)) {
    Value &V = *First.First.at(&N);
    // A loop that may run no copy hands on what its own reading says.
    const SCEV *Start =
        First.mayBeEmpty() ? First.firstValue(V) : Reader.read(V);
    bool IsReady = expanderFor(Known.SE, "")
                       .isSafeToExpandAt(Start, Where.Entry->getTerminator());
    auto [Entry, IsNew] = Plan.Starts.try_emplace(&N, Start);
    if (!IsReady || !expandsInline(Known.F, *Start) || Entry->second != Start)
      Entry->second = nullptr;
  }
}

bool MergeProof::followsOn(const Segment &From, const Segment &To) {
  Preceded.insert(&To);
  IndexReader Reader = From.Index->along(Path);
  return all_of(Found.ofKind(PatternNode::Progression),
                [&](const PatternNode &N) {
                  return indexFollowsOn(N, From, Reader.read(*To.First.at(&N)));
                }) &&
         all_of(Found.states(), [&](const PatternNode &State) {
           return holdsState(To.First.at(&State), State, From);
         });
}

/// \p Next is in terms of the last iteration of \p From.
bool MergeProof::indexFollowsOn(const PatternNode &N, const Segment &From,
                                const SCEV *Next) {
  ScalarEvolution &SE = Known.SE;
  const SCEV *Ahead = SE.getConstant(N.Step->getType(), From.CopiesBeforeTest);
  const SCEV *End = SE.getAddExpr(From.Index->read(*From.First.at(&N)),
                                  SE.getMulExpr(N.Step, Ahead));
  Loop *L = From.Code->loop();
  if (End == Next || !L)
    return End == Next;

  // The next start may be spelled in terms of the loop's bounds.
  End = From.lastValue(End);
  Next = SE.getSCEVAtScope(Next, L->getParentLoop());
  auto AreEqualAt = [&](const BasicBlock &Block) {
    SCEVNormalizer Spell(SE, *Block.getTerminator());
    return Spell.visit(End) == Spell.visit(Next);
  };
  if (AreEqualAt(From.entry()))
    return true;
  if (!From.mayBeEmpty())
    return AreEqualAt(*From.Code->exitTest().getParent());
  // If it runs no copy, and none ran before it, then its end does not matter.
  MustLead.insert(&From);
  return AreEqualAt(*L->getLoopLatch());
}

bool MergeProof::holdsState(Value *V, const PatternNode &State,
                            const Segment &From) const {
  auto IsData = [&](Value *Input) {
    return Data.contains(dyn_cast<Instruction>(Input));
  };
  while (V != From.Leaving.at(&State)) {
    if (Value *Input = Path.lookup(V)) {
      V = Input;
      continue;
    }
    auto *I = dyn_cast<Instruction>(V);
    if (State.Kind != PatternNode::Total || !is_contained(Plan.Loosened, I) ||
        !Finder.combinesLike(*I, State.Rest.root()) ||
        IsData(I->getOperand(0)) == IsData(I->getOperand(1)))
      return false;
    V = I->getOperand(IsData(I->getOperand(1)));
  }
  return true;
}

/// Whatever leaves the region must be a state after the last copy.
bool MergeProof::leaves(const Segment &Last) {
  return all_of(Escaping,
                [&](Instruction *Outcome) {
                  return any_of(Found.states(), [&](const PatternNode &State) {
                    return holdsState(Outcome, State, Last) &&
                           Plan.Outcomes.try_emplace(&State, Outcome)
                                   .first->second == Outcome;
                  });
                }) &&
         Plan.Outcomes.size() == Escaping.size();
}

static const SCEV *countInOneGo(const MergePlan &Plan,
                                ArrayRef<const Segment *> Runs,
                                const Facts &Known) {
  const Region &Where = Plan.Where;
  const Loop *Parent = Known.LI.getLoopFor(Where.Entry);
  if (!Where.Entry->getSingleSuccessor() ||
      any_of(Where.Blocks, [&](BasicBlock *Block) {
        return Known.LI.getLoopFor(Block) == Parent &&
               !Block->getSingleSuccessor();
      }))
    return nullptr;
  // Extended one by one, the counts would not cancel.
  Type *Ty = Runs.front()->Backedges->getType();
  APInt Most = Runs.front()->mostCopies();
  for (const Segment *Run : Runs.drop_front())
    Most += Run->mostCopies();
  if (!Most.isIntN(Ty->getIntegerBitWidth()))
    Ty = Plan.CountType;
  SmallVector<const SCEV *> Counts;
  for (const Segment *Run : Runs)
    Counts.push_back(Run->count(Ty));
  const SCEV *Sum =
      Known.SE.getNoopOrZeroExtend(Known.SE.getAddExpr(Counts), Plan.CountType);
  return expandsInline(Known.F, *Sum) &&
                 expanderFor(Known.SE, "")
                     .isSafeToExpandAt(Sum, Where.Entry->getTerminator())
             ? Sum
             : nullptr;
}

std::optional<MergePlan> planMerge(const FlatPlan &Flat, RegionFinder &Finder,
                                   const Facts &Known) {
  if (Flat.Checked || !Flat.Unrolled.Code->earlyExits().empty())
    return std::nullopt;
  SmallVector<Region, 0> Regions = Finder.regions();
  for (Region &Where : MutableArrayRef(Regions).take_front(MaxRegions)) {
    MergePlan Plan{&Flat, std::move(Where)};
    SmallVector<const Segment *> Runs = {&Flat.Unrolled};
    for (auto [First, Run] : Plan.Where.Segments)
      if (Run != &Flat.Unrolled)
        Runs.push_back(Run);
    Plan.CountType = countingType(*Flat.Found, Runs);
    auto CanCount = [&](const Segment *Run) {
      return expandsInline(Known.F, *Run->count(Plan.CountType));
    };
    if (!Plan.CountType || !all_of(Runs, CanCount) ||
        !MergeProof(Plan, Known).holds())
      continue;
    for (const BasicBlock *First : make_first_range(Plan.Where.Segments))
      if (const Remainder *Rest = Finder.remainderAt(First))
        append_range(Plan.Loosened, Rest->Recomputed);
    // Only running counts tell which segment comes first.
    if (all_of(Flat.Found->Nodes, [&](const PatternNode &N) {
          return N.isState() ? Plan.Outcomes.contains(&N)
                             : N.Kind != PatternNode::Progression ||
                                   Plan.Starts.lookup(&N);
        }))
      Plan.Count = countInOneGo(Plan, Runs, Known);
    return Plan;
  }
  return std::nullopt;
}

} // namespace nestfold
