#include "analysis/Lifter.h"

#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/PatternMatch.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace llvm;

namespace nestfold {

using MaybeLifted = Lifter::MaybeLifted;

bool movesWithin(const Polynomial &P, const Loop &L) {
  unsigned Depth = L.getLoopDepth();
  return P.mentions([&](const Symbol &S) { return S.Depth >= Depth; });
}

static void substitute(Lifted &L, SymbolTable &Symbols, const Symbol &S,
                       const Polynomial &With) {
  L.Value = Symbols.substitute(L.Value, S, With);
  for (Inequality &Need : L.Needs.Inequalities)
    Need.Value = Symbols.substitute(Need.Value, S, With);
}

bool Lifter::finishLoops(Lifted &L, Block &Definition, Block &User) {
  for (const Loop *Left = Known.LI.getLoopFor(&Definition);
       Here.contains(Left) && !Left->contains(&User);
       Left = Left->getParentLoop()) {
    if (L.Value.mentions([&](const Symbol &S) {
          return S.isOpaque() && Left->contains(cast<Instruction>(S.V));
        }))
      return false;
    const Symbol &Counter = Symbols.counter(*Left);
    if (!L.Value.mentions(Counter))
      continue;
    Result<Lifted> Count = backedgeCount(*Left);
    if (!Count)
      return false;
    L.Value = Symbols.substitute(L.Value, Counter, Count->Value);
    L.Needs.add(Count->Needs);
  }
  return L.Value.isValid();
}

void Lifter::forgetSince(size_t Mark) {
  for (; Journal.size() > Mark; Journal.pop_back()) {
    if (auto *V = std::get_if<const Value *>(&Journal.back()))
      Definitions.erase(*V);
    else if (auto *L = std::get_if<const Loop *>(&Journal.back()))
      Counts.erase(*L);
    else
      BlockFacts.erase(std::get<Block *>(Journal.back()));
  }
}

MaybeLifted Lifter::phi(PHINode &Phi) {
  if (MaybeLifted Reloaded = reloadedPhi(Phi))
    return Reloaded;
  const Loop *L = Known.LI.getLoopFor(Phi.getParent());
  if (!L || L->getHeader() != Phi.getParent()) {
    MaybeLifted Merged = merge(Phi);
    return Merged || !Values.checksPass() ? Merged : afterLoop(Phi);
  }
  if (MaybeLifted Counter = recurrence(Phi, *L))
    return Counter;
  if (std::optional<Polynomial> Turn = cycle(Phi, *L))
    return Lifted{*Turn, /*IsSigned=*/bitsOf(Phi.getType()) >= 8, true};
  if (!Values.checksPass() || !Phi.getType()->isPointerTy() ||
      !L->getLoopPreheader() || !L->getLoopLatch())
    return std::nullopt;
  if (MaybeLifted Row = earlierRow(Phi, *L))
    return Row;
  // It may go from array to array, which is for `Accesses` to find out.
  int64_t Number = std::distance(Phi.getParent()->begin(), Phi.getIterator());
  return Lifted{
      Polynomial(Symbols.loaded(
          Phi, Polynomial(Symbols.counter(*L)) + Number, /*Unsigned=*/true,
          Interval::ofType(bitsOf(Phi.getType()), bitsOf(Phi.getType()) < 64))),
      false, true};
}

/// On an edge that is only taken if `V == C`, GVN writes C for V. Returns V.
static Value *standsFor(const Use &Input, const DominatorTree &DT) {
  constexpr unsigned MaxDistance = 4;
  DomTreeNode *Node =
      DT.getNode(cast<PHINode>(Input.getUser())->getIncomingBlock(Input));
  for (unsigned Distance = 0; Node && Distance < MaxDistance;
       ++Distance, Node = Node->getIDom()) {
    using namespace PatternMatch;
    CmpPredicate Predicate;
    Value *V = nullptr;
    BasicBlock *Equal = nullptr, *Unequal = nullptr;
    if (!match(Node->getBlock()->getTerminator(),
               m_Br(m_ICmp(Predicate, m_Value(V), m_Specific(Input)), Equal,
                    Unequal)) ||
        !ICmpInst::isEquality(Predicate) || Equal == Unequal)
      continue;
    if (Predicate == ICmpInst::ICMP_NE)
      std::swap(Equal, Unequal);
    if (DT.dominates(BasicBlockEdge(Node->getBlock(), Equal), Input))
      return V;
  }
  return nullptr;
}

/// The values that reach \p Phi through phis. Empty if the scope computes one
/// of them other than by a load.
static SmallSetVector<Value *, 8> webOf(PHINode &Phi, const Scope &Here,
                                        const DominatorTree &DT) {
  constexpr unsigned MaxWeb = 64;
  SmallSetVector<Value *, 8> Web;
  Web.insert(&Phi);
  for (size_t Next = 0; Next < Web.size(); ++Next) {
    if (!Here.defines(Web[Next]) || isa<LoadInst>(Web[Next]))
      continue;
    auto *Member = dyn_cast<PHINode>(Web[Next]);
    if (!Member || Web.size() > MaxWeb)
      return {};
    for (const Use &Input : Member->incoming_values()) {
      // Any other constant is a default, as in `p ? p->n : 0`.
      Value *V = isa<Constant>(Input) ? standsFor(Input, DT) : Input.get();
      if (!V)
        return {};
      // Give up on a value from before the scope that enters inside it.
      if (!Here.defines(V) && !isa<LoadInst, PHINode>(V) &&
          Here.contains(Member->getIncomingBlock(Input)))
        return {};
      Web.insert(V);
    }
  }
  return Web;
}

/// GVN turns a field that is reloaded on some paths into a web of phis whose
/// leaves are loads. If the field is unchanged, so are the phis.
MaybeLifted Lifter::reloadedPhi(PHINode &Phi) {
  SmallSetVector<Value *, 8> Web = webOf(Phi, Here, Known.DT);
  SmallVector<LoadInst *, 4> Inside, Before;
  for (Value *V : Web)
    if (auto *Load = dyn_cast<LoadInst>(V))
      (Here.defines(V) ? Inside : Before).push_back(Load);
  if (Inside.empty())
    return std::nullopt;

  MaybeLifted L = definition(*Inside.front());
  if (!L || !L->Value.isInvariant())
    return std::nullopt;
  for (LoadInst *Load : Inside) {
    MaybeLifted Other = definition(*Load);
    if (!Other || Other->Value != L->Value)
      return std::nullopt;
    L->Needs.add(Other->Needs);
  }
  // A load of another address is the start of a recurrence, and no reload.
  const Polynomial Address = L->Value.asSymbol()->Operands[0];
  for (LoadInst *Load : Before) {
    MaybeLifted From = definition(*Load->getPointerOperand());
    if (Address.mentions([](const Symbol &S) { return S.isLoaded(); }))
      break;
    if (!From || From->Value != Address)
      return std::nullopt;
  }
  for (Value *V : Web)
    if (!Here.defines(V)) {
      MaybeLifted Earlier = definition(*V);
      if (!Earlier)
        return std::nullopt;
      L->Needs.add(Earlier->Needs);
      L->Needs.equal(Earlier->Value, L->Value, Purpose::Stride);
    }
  return L;
}

/// Reads \p V as if \p Phi were \p Guess, and keeps nothing that it learns.
MaybeLifted Lifter::readGiven(PHINode &Phi, const Lifted &Guess, Value &V,
                              Block &User) {
  // Values that depend on the phi are lifted again, using the guess.
  SaveAndRestore Afresh(Open, {});
  size_t Mark = Journal.size();
  Definitions[&Phi] = Guess;
  Journal.push_back(&Phi);
  MaybeLifted L = read(V, User, Reading::Bits);
  forgetSince(Mark);
  return L;
}

/// How far a phi moves in one iteration, if it is \p Start at first and \p Next
/// when it was \p Now.
static std::optional<Polynomial> stepOf(const Polynomial &Start,
                                        const Polynomial &Now,
                                        const Polynomial &Next, const Loop &L,
                                        SymbolTable &Symbols) {
  if (Polynomial Step = Next - Now; Step.isValid() && !movesWithin(Step, L))
    return Step;
  // The phi may trail another counter by one iteration.
  std::optional<Polynomial::Line> Line = Next.along(Symbols.counter(L));
  if (!Line || Line->Rest - Line->Slope != Start || movesWithin(Line->Slope, L))
    return std::nullopt;
  return Line->Slope;
}

/// Names the phi X, and asks whether the next value is X plus an invariant.
MaybeLifted Lifter::recurrence(PHINode &Phi, const Loop &L) {
  BasicBlock *Preheader = L.getLoopPreheader(), *Latch = L.getLoopLatch();
  if (!Preheader || !Latch)
    return std::nullopt;
  MaybeLifted Start =
      read(*Phi.getIncomingValueForBlock(Preheader), *Preheader, Reading::Bits);
  if (!Start)
    return std::nullopt;

  const Symbol &X = Symbols.variable(L.getLoopDepth());
  // A pointer keeps its base, so that comparisons and choices can see it.
  const Symbol *Base =
      Phi.getType()->isPointerTy() ? baseOf(Start->Value) : nullptr;
  Polynomial Origin = Base ? Polynomial(*Base) : 0;
  Lifted Guess{Origin + Polynomial(X), Start->IsSigned, Start->IsUnsigned};
  MaybeLifted Next;
  std::optional<Polynomial> Step;
  // An exact reading holds by induction, if the next value keeps it.
  for (bool Confirmed = false; !Confirmed;) {
    Next = readGiven(Phi, Guess, *Phi.getIncomingValueForBlock(Latch), *Latch);
    if (Next)
      Step = stepOf(Start->Value, Guess.Value, Next->Value, L, Symbols);
    if (!Next || !Step)
      return std::nullopt;
    Confirmed = Next->IsSigned >= Guess.IsSigned &&
                Next->IsUnsigned >= Guess.IsUnsigned;
    Guess.IsSigned &= Next->IsSigned;
    Guess.IsUnsigned &= Next->IsUnsigned;
  }

  Guess.Needs = Next->Needs;
  substitute(Guess, Symbols, X,
             Start->Value - Origin + *Step * Polynomial(Symbols.counter(L)));
  Guess.Needs.add(Start->Needs);
  return Guess;
}

/// A pointer to where \p V was loaded or stored, and still is at the end of \p
/// Until. Null if there is none nearby.
static Value *holderOf(Value &V, BasicBlock *Until, AAResults &AA) {
  constexpr unsigned MaxBlocks = 8, MaxWrites = 8;
  SmallVector<Instruction *, MaxWrites> Writes;
  for (unsigned Count = 0; Until && Count < MaxBlocks;
       ++Count, Until = Until->getSinglePredecessor())
    for (Instruction &I : reverse(*Until)) {
      bool IsPlain =
          isa<LoadInst, StoreInst>(I) && !I.isVolatile() && !I.isAtomic();
      if (IsPlain && (isa<LoadInst>(I) ? &I : I.getOperand(0)) == &V) {
        MemoryLocation Cell = MemoryLocation::get(&I).getWithoutAATags();
        return all_of(Writes,
                      [&](Instruction *Write) {
                        return AA.isNoAlias(MemoryLocation::get(Write), Cell);
                      })
                   ? getLoadStorePointerOperand(&I)
                   : nullptr;
      }
      if (!I.mayWriteToMemory())
        continue;
      if (!IsPlain || Writes.size() == MaxWrites)
        return nullptr;
      Writes.push_back(&I);
    }
  return nullptr;
}

/// GVN passes the row that one iteration loads on to the next. The caller must
/// see to it that the entry before the first that is loaded stays as it is too.
MaybeLifted Lifter::earlierRow(PHINode &Phi, const Loop &L) {
  BasicBlock *Preheader = L.getLoopPreheader(), *Latch = L.getLoopLatch();
  Value &Start = *Phi.getIncomingValueForBlock(Preheader);
  MaybeLifted Next =
      read(*Phi.getIncomingValueForBlock(Latch), *Latch, Reading::Bits);
  MaybeLifted First = read(Start, *Preheader, Reading::Bits);
  const Symbol *Row = Next ? Next->Value.asSymbol() : nullptr;
  const Symbol *Loaded = First ? First->Value.asSymbol() : nullptr;
  if (!Row || Row->Kind != Symbol::Row || !isa<LoadInst>(Row->V) || !Loaded)
    return std::nullopt;
  if (Loaded->isLoaded()) {
    First->Value = Loaded->Operands[0];
  } else if (Value *Holder = holderOf(Start, &Here.before(), Known.AA)) {
    First = read(*Holder, Here.before(), Reading::Bits);
  } else {
    return std::nullopt;
  }
  const Symbol &Counter = Symbols.counter(L);
  Polynomial Entry =
      Symbols.substitute(Row->Operands[0], Counter, Polynomial(Counter) - 1);
  if (!First || !Entry.isValid() ||
      Symbols.substitute(Entry, Counter, 0) != First->Value)
    return std::nullopt;
  Next->Needs.add(First->Needs);
  Next->Value =
      Polynomial(Symbols.loaded(*Row->V, Entry, Row->Unsigned, Row->Range));
  return Next;
}

/// The step of \p Phi, if it is a counter of \p L.
static std::optional<int64_t> constantStepOf(PHINode &Phi, const Loop &L) {
  using namespace PatternMatch;
  const APInt *Step = nullptr;
  if (!L.getLoopPreheader() || !L.getLoopLatch() ||
      !match(Phi.getIncomingValueForBlock(L.getLoopLatch()),
             m_Add(m_Specific(&Phi), m_APInt(Step))) ||
      !Step->isSignedIntN(32))
    return std::nullopt;
  return Step->getSExtValue();
}

/// The same, if it cannot wrap.
static std::optional<int64_t> exactStepOf(PHINode &Phi, const Loop &L) {
  std::optional<int64_t> Step = constantStepOf(Phi, L);
  return Step && cast<Instruction>(
                     Phi.getIncomingValueForBlock(L.getLoopLatch()))
                     ->hasNoSignedWrap()
             ? Step
             : std::nullopt;
}

bool Lifter::isOuterCounter(const Symbol &S) const {
  auto *Phi = S.Kind == Symbol::Parameter ? dyn_cast<PHINode>(S.V) : nullptr;
  const Loop *L = Phi ? Known.LI.getLoopFor(Phi->getParent()) : nullptr;
  return L && L->getHeader() == Phi->getParent() &&
         L->contains(&Here.before()) && exactStepOf(*Phi, *L);
}

/// A loop around the scope may count both k and k + 1. This writes its other
/// counters in terms of the one that its latch tests, which cannot be poison.
MaybeLifted Lifter::outerCounter(PHINode &Phi) {
  const Loop *L = Known.LI.getLoopFor(Phi.getParent());
  if (!L || L->getHeader() != Phi.getParent() || !L->contains(&Here.before()))
    return std::nullopt;
  std::optional<int64_t> Step = constantStepOf(Phi, *L);
  ICmpInst *Test = Step ? L->getLatchCmpInst() : nullptr;
  if (!Test)
    return std::nullopt;
  BasicBlock *Preheader = L->getLoopPreheader();
  for (PHINode &Tested : L->getHeader()->phis()) {
    std::optional<int64_t> Unit = exactStepOf(Tested, *L);
    Value *Origin = Tested.getIncomingValueForBlock(Preheader);
    if (!Unit || !*Unit || *Step % *Unit ||
        !isGuaranteedNotToBeUndefOrPoison(Origin) ||
        !is_contained(Test->operands(),
                      Tested.getIncomingValueForBlock(L->getLoopLatch())))
      continue;
    if (&Tested == &Phi)
      break;
    auto Read = [&](Value &V) {
      return read(V, Here.before(), Reading::Signed);
    };
    MaybeLifted Now = Read(Tested), First = Read(*Origin),
                Start = Read(*Phi.getIncomingValueForBlock(Preheader));
    if (Now && First && Start && Now->Needs.empty() && First->Needs.empty() &&
        Start->Needs.empty())
      return Lifted{Start->Value +
                        (Now->Value - First->Value) * (*Step / *Unit),
                    /*IsSigned=*/exactStepOf(Phi, *L).has_value()};
    break;
  }
  return std::nullopt;
}

/// Assumes that the invariant \p Condition is \p Holds, or that a count which
/// it compares with zero is positive.
bool Lifter::assume(Value &Condition, bool Holds, Block &Where,
                    Assumptions &Into) {
  using namespace PatternMatch;
  Value *A = nullptr, *B = nullptr;
  if (Holds ? match(&Condition, m_LogicalAnd(m_Value(A), m_Value(B)))
            : match(&Condition, m_LogicalOr(m_Value(A), m_Value(B))))
    return ++Steps < Counters::MaxSteps && assume(*A, Holds, Where, Into) &&
           assume(*B, Holds, Where, Into);
  std::optional<Comparison> Test = compare(Condition, Where, Into);
  if (Test && !Holds)
    Test = Test->negated();
  if (!Test || !Test->Difference.isInvariant() ||
      Test->Kind == Comparison::Zero ||
      (Test->Kind == Comparison::NonZero && !Test->Difference.asSymbol()))
    return false;
  Into.nonNegative(Test->Difference - (Test->Kind == Comparison::NonZero),
                   Purpose::TripCount);
  return true;
}

/// Where several tests may each skip a loop, takes it to run.
MaybeLifted Lifter::afterLoop(PHINode &Phi) {
  Block &Where = *Phi.getParent();
  auto Tests = [](const BasicBlock *From) {
    return !From->getSingleSuccessor();
  };
  if (size_t(count_if(Phi.blocks(), Tests)) + 1 != Phi.getNumIncomingValues())
    return std::nullopt;
  const BasicBlock *Last = *find_if_not(Phi.blocks(), Tests);
  const BasicBlock *Latch = Last->getSinglePredecessor();
  if (!Latch || Known.LI.getLoopDepth(Latch) <= Known.LI.getLoopDepth(Last))
    return std::nullopt;
  MaybeLifted L =
      read(*Phi.getIncomingValueForBlock(Last), Where, Reading::Bits);
  for (BasicBlock *From : make_filter_range(Phi.blocks(), Tests)) {
    auto *Branch = dyn_cast<BranchInst>(From->getTerminator());
    if (!L || !Branch || all_equal(successors(From)) ||
        !assume(*Branch->getCondition(), Branch->getSuccessor(1) == &Where,
                *From, L->Needs))
      return std::nullopt;
  }
  return L;
}

MaybeLifted Lifter::merge(PHINode &Phi) {
  Block &Where = *Phi.getParent();
  SmallVector<MaybeLifted, 2> Inputs;
  for (Value *Input : Phi.incoming_values()) {
    Inputs.push_back(read(*Input, Where, Reading::Bits));
    if (!Inputs.back())
      return std::nullopt;
  }
  if (Inputs.empty())
    return std::nullopt;

  Lifted Same = *Inputs.front();
  if (all_of(Inputs, [&](auto &In) { return In->Value == Same.Value; })) {
    for (const MaybeLifted &In : Inputs) {
      Same.IsSigned &= In->IsSigned;
      Same.IsUnsigned &= In->IsUnsigned;
      Same.Needs.add(In->Needs);
    }
    return Same;
  }

  BasicBlock *Fork = Known.DT.getNode(&Where)->getIDom()->getBlock();
  auto *Branch = dyn_cast<BranchInst>(Fork->getTerminator());
  if (Inputs.size() != 2 || !Branch || !Branch->isConditional() ||
      Known.LI.getLoopFor(Fork) != Known.LI.getLoopFor(&Where))
    return std::nullopt;
  auto ComesFrom = [&](unsigned Input, unsigned Side) {
    return Known.DT.dominates(BasicBlockEdge(Fork, Branch->getSuccessor(Side)),
                              Phi.getOperandUse(Input));
  };
  for (unsigned True : {0U, 1U})
    if (ComesFrom(True, 0) && ComesFrom(1 - True, 1))
      return choose(*Branch->getCondition(), *Fork, Inputs[True],
                    Inputs[1 - True], Phi.getType());
  return std::nullopt;
}

} // namespace nestfold
