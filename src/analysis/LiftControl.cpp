#include "analysis/Bounds.h"
#include "analysis/Lifter.h"
#include "analysis/Nest.h"
#include "compat/IR.h"
#include "report/Describe.h"

#include "llvm/Analysis/LoopInfo.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/PatternMatch.h"

using namespace llvm;

namespace nestfold {

using MaybeLifted = Lifter::MaybeLifted;

/// How far up the dominator tree to look for conditions before the scope.
static constexpr unsigned MaxDominatorsBefore = 24;
static constexpr unsigned MaxFacts = 32;

/// LLVM keeps the parity of a counter in a flag that each iteration flips.
std::optional<Comparison> Lifter::toggle(PHINode &Flag, Block &User) {
  const Loop *L = Known.LI.getLoopFor(Flag.getParent());
  if (!Here.contains(L) || L->getHeader() != Flag.getParent() ||
      !L->contains(&User))
    return std::nullopt;
  std::optional<Polynomial> IsSet = cycle(Flag, *L);
  if (!IsSet)
    return std::nullopt;
  return Comparison{Comparison::NonNegative, *IsSet - 1};
}

std::optional<Comparison> Lifter::compare(Value &Condition, Block &User,
                                          Assumptions &Into) {
  if (auto *Flag = dyn_cast<PHINode>(&Condition))
    return toggle(*Flag, User);
  auto *Compare = dyn_cast<ICmpInst>(&Condition);
  if (!Compare)
    return std::nullopt;
  if (std::optional<Comparison> Range = compareRange(*Compare, User, Into))
    return Range;
  return compareSides(*Compare, User, Into);
}

/// Whether \p Index subtracts something, as `x + k - radius` does.
static bool subtracts(const Polynomial &Index) {
  return any_of(Index.terms(),
                [](const Polynomial::Term &T) { return T.Coefficient < 0; });
}

/// `(unsigned)u < n` is how LLVM spells `0 <= u && u < n`.
std::optional<Comparison> Lifter::compareRange(ICmpInst &Compare, Block &User,
                                               Assumptions &Into) {
  if (!Compare.isUnsigned() || hasSameSign(Compare) ||
      !Compare.getOperand(0)->getType()->isIntegerTy())
    return std::nullopt;
  for (unsigned Side : {0U, 1U}) {
    MaybeLifted Index = read(*Compare.getOperand(Side), User, Reading::Bits);
    MaybeLifted Limit = read(*Compare.getOperand(!Side), User, Reading::Signed);
    if (!Index || !Limit || Index->IsUnsigned || Index->Value.isInvariant() ||
        !Limit->Value.isInvariant() || rangeOf(Limit->Value).High < 0 ||
        !(Index->IsSigned || subtracts(Index->Value)))
      continue;
    Index = read(*Compare.getOperand(Side), User, Reading::Signed);
    if (Assumptions Unused;
        !Index || Bounds(Values, Here.placeOf(User))
                      .provesNonNegative(Index->Value, Unused))
      continue;
    CmpInst::Predicate Predicate =
        Side ? Compare.getSwappedPredicate() : Compare.getPredicate();
    bool Outside = ICmpInst::isGT(Predicate) || ICmpInst::isGE(Predicate);
    bool HoldsLimit = Compare.isStrictPredicate() == Outside;
    Comparison Inside{
        Comparison::NonNegative,
        Symbols.min(Index->Value, Limit->Value - Index->Value - !HoldsLimit)};
    if (!Inside.Difference.isValid())
      continue;
    Into.add(Index->Needs);
    Into.add(Limit->Needs);
    Into.nonNegative(Limit->Value, Purpose::NoWrap, Here.placeOf(User));
    return Outside ? Inside.negated() : Inside;
  }
  return std::nullopt;
}

std::optional<Comparison> Lifter::compareSides(ICmpInst &Compare, Block &User,
                                               Assumptions &Into) {
  Value &Left = *Compare.getOperand(0), &Right = *Compare.getOperand(1);
  MaybeLifted A = read(Left, User, Reading::Bits);
  MaybeLifted B = A ? read(Right, User, Reading::Bits) : std::nullopt;
  if (!B)
    return std::nullopt;

  bool BothSigned = A->IsSigned && B->IsSigned;
  bool BothUnsigned = A->IsUnsigned && B->IsUnsigned;
  bool AnyReading = Compare.isEquality() || hasSameSign(Compare);
  if (!AnyReading || !(BothSigned || BothUnsigned)) {
    bool Signed = Compare.isSigned() ||
                  (Compare.isEquality() && Left.getType()->isIntegerTy());
    A = read(Left, User, Signed ? Reading::Signed : Reading::Unsigned);
    B = read(Right, User, Signed ? Reading::Signed : Reading::Unsigned);
    if (!A || !B)
      return std::nullopt;
  }
  Polynomial Difference = A->Value - B->Value;
  if (!Difference.isValid())
    return std::nullopt;
  Into.add(A->Needs);
  Into.add(B->Needs);
  // Two pointers compare as our signed words do only in the lower half.
  for (const Polynomial::Term &T : Difference.terms())
    for (const Symbol *S : T.Factors)
      if (S->isPointer())
        Into.nonNegative(Polynomial(*S), Purpose::NoWrap, Here.placeOf(User));

  CmpInst::Predicate Predicate = Compare.getPredicate();
  // An unsigned minimum is not zero just if both its arms are positive.
  if (const Symbol *Least = A->Value.asSymbol();
      Compare.isEquality() && Least && Least->Kind == Symbol::Min &&
      A->IsUnsigned && B->Value.isZero())
    return Comparison{Comparison::NonNegative, Predicate == CmpInst::ICMP_EQ
                                                   ? -Difference
                                                   : Difference - 1};
  if (Compare.isEquality())
    return Comparison{Predicate == CmpInst::ICMP_EQ ? Comparison::Zero
                                                    : Comparison::NonZero,
                      Difference};
  if (ICmpInst::isLT(Predicate) || ICmpInst::isLE(Predicate))
    Difference = -Difference;
  return Comparison{Comparison::NonNegative,
                    Difference - Compare.isStrictPredicate()};
}

Result<Lifted> Lifter::backedgeCount(const Loop &L) {
  if (auto Cached = Counts.find(&L); Cached != Counts.end())
    return Cached->second;
  if (!Open.insert(&L).second)
    return refuse(Reason::UnknownTripCount, placeOf(L));
  Result<Lifted> Count = countBackedges(L);
  Open.erase(&L);
  Journal.push_back(&L);
  Counts.try_emplace(&L, Count);
  return Count;
}

Result<Lifted> Lifter::countBackedges(const Loop &L) {
  BasicBlock *Exiting = L.getExitingBlock(), *Latch = L.getLoopLatch();
  if (!Latch || !L.getLoopPreheader())
    return refuse(Reason::NoCanonicalForm);
  if (!Exiting && (Values.checksPass() || Values.hasOpaques()) &&
      endsAtLatchOrFails(L))
    Exiting = Latch;
  if (!Exiting)
    return refuse(Reason::EarlyExit, placeOf(L));
  return countUntil(L, *Exiting);
}

/// The iteration in which \p Exiting leaves \p L, if nothing else does first.
Result<Lifted> Lifter::countUntil(const Loop &L, BasicBlock &Exiting) {
  Refusal Unknown = refuse(Reason::UnknownTripCount, placeOf(L));
  auto *Branch = dyn_cast<BranchInst>(Exiting.getTerminator());
  if (!Branch || !Branch->isConditional() ||
      Known.LI.getLoopFor(&Exiting) != &L ||
      !Known.DT.dominates(&Exiting, L.getLoopLatch()))
    return Unknown;

  // `a && b` stays in the loop for as long as the shorter of the two.
  bool StaysIf = L.contains(Branch->getSuccessor(0));
  SmallVector<Value *, 2> Tests(2);
  using namespace PatternMatch;
  if (!(StaysIf ? match(Branch->getCondition(),
                        m_LogicalAnd(m_Value(Tests[0]), m_Value(Tests[1])))
                : match(Branch->getCondition(),
                        m_LogicalOr(m_Value(Tests[0]), m_Value(Tests[1])))))
    Tests = {Branch->getCondition()};

  MaybeLifted Shortest;
  for (Value *Test : Tests) {
    auto *Compare = dyn_cast<ICmpInst>(Test);
    if (!Compare)
      return Unknown;
    Assumptions Needs;
    std::optional<Comparison> Stays;
    if (!Compare->isEquality()) {
      Stays = compareSides(*Compare, Exiting, Needs);
    } else if (auto A = read(*Compare->getOperand(0), Exiting, Reading::Bits)) {
      // Equality needs no reading: solveExit works modulo the type's size.
      if (auto B = read(*Compare->getOperand(1), Exiting, Reading::Bits)) {
        Needs = A->Needs;
        Needs.add(B->Needs);
        bool Equal = Compare->getPredicate() == CmpInst::ICMP_EQ;
        Stays = {Equal ? Comparison::Zero : Comparison::NonZero,
                 A->Value - B->Value};
      }
    }
    MaybeLifted Count =
        Stays ? solveExit(L, StaysIf ? *Stays : Stays->negated(),
                          bitsOf(Compare->getOperand(0)->getType()))
              : std::nullopt;
    if (!Count)
      return Unknown;
    Count->Needs.add(Needs);
    if (Shortest) {
      Count->Needs.add(Shortest->Needs);
      Count->Value = Symbols.min(Count->Value, Shortest->Value);
    }
    Shortest = Count;
  }
  if (!Shortest->Value.isValid())
    return Unknown;
  return *Shortest;
}

/// The first iteration at which \p Stays fails.
MaybeLifted Lifter::solveExit(const Loop &L, const Comparison &Stays,
                              unsigned Bits) {
  Block &Entry = *L.getLoopPreheader();
  std::optional<Polynomial::Line> Line =
      Stays.Difference.along(Symbols.counter(L));
  if (!Line || Line->Slope.terms().size() != 1 ||
      Stays.Kind == Comparison::Zero || movesWithin(Line->Slope, L) ||
      movesWithin(Line->Rest, L))
    return std::nullopt;

  // Write it as Distance - Speed * counter, with a positive speed.
  Polynomial Distance = Line->Rest, Speed = -Line->Slope;
  if (Speed.terms()[0].Coefficient < 0) {
    if (Stays.Kind == Comparison::NonNegative)
      return std::nullopt;
    Distance = -Distance;
    Speed = -Speed;
  }
  Lifted Count;
  Count.Needs.nonNegative(Speed - 1, Purpose::Stride, Here.placeOf(Entry));
  auto Divide = [&](const Polynomial &Dividend) -> std::optional<Polynomial> {
    if (std::optional<Polynomial> Exact = Dividend.dividedBy(Speed))
      return Exact;
    Polynomial Rounded = Symbols.ratio(Dividend, Speed);
    return Rounded.isValid() && (Speed.asConstant() || Rounded.isInvariant())
               ? std::optional(Rounded)
               : std::nullopt;
  };

  if (Stays.Kind == Comparison::NonZero) {
    if (Distance.asConstant() && Bits < 64)
      Distance =
          int64_t(*Distance.asConstant() & maskTrailingOnes<uint64_t>(Bits));
    std::optional<Polynomial> Steps = Divide(Distance);
    if (!Steps)
      return std::nullopt;
    // The counter must hit the end exactly, without wrapping on the way.
    Count.Value = *Steps;
    Count.Needs.nonNegative(*Steps * Speed - Distance, Purpose::TripCount,
                            Here.placeOf(Entry));
    Count.Needs.nonNegative(*Steps, Purpose::TripCount, Here.placeOf(Entry));
    int64_t Largest = maskTrailingOnes<uint64_t>(std::min(Bits, 62U));
    if (!rangeOf(Distance).within(
            {-Interval::Infinity, Interval::ofType(Bits, true).High}))
      Count.Needs.nonNegative(Largest - Distance, Purpose::NoWrap,
                              Here.placeOf(Entry));
    return Count;
  }

  // floor(Distance / Speed) + 1, which is (Distance + 1) / Speed rounded up.
  std::optional<Polynomial> Steps = (Distance + 1).dividedBy(Speed);
  if (!Steps)
    Steps = Divide(Distance + Speed);
  if (!Steps)
    return std::nullopt;
  Count.Value = *Steps;
  if (Steps->asConstant()) {
    Count.Value = Symbols.max(*Steps, 0);
  } else if (Steps->isInvariant()) {
    Count.Needs.nonNegative(*Steps, Purpose::TripCount, Here.placeOf(Entry));
  } else if (!Bounds(Values, &Entry).provesNonNegative(*Steps, Count.Needs)) {
    Count.Value = Symbols.max(*Steps, 0);
  }
  return Count;
}

void Lifter::addFacts(Value &Condition, bool Holds, Block &Branch,
                      SmallVector<Fact, 0> &Into, unsigned Depth) {
  using namespace PatternMatch;
  Value *A = nullptr, *B = nullptr;
  if (Into.size() >= MaxFacts || Depth > 4)
    return;
  if (Holds ? match(&Condition, m_LogicalAnd(m_Value(A), m_Value(B)))
            : match(&Condition, m_LogicalOr(m_Value(A), m_Value(B)))) {
    addFacts(*A, Holds, Branch, Into, Depth + 1);
    return addFacts(*B, Holds, Branch, Into, Depth + 1);
  }
  Assumptions Needs;
  Block &User = Here.contains(&Branch) ? Branch : Here.before();
  std::optional<Comparison> Test = compare(Condition, User, Needs);
  if (!Test)
    return;
  if (!Holds)
    Test = Test->negated();
  const Polynomial &D = Test->Difference;
  if (const Symbol *Both = D.asSymbol();
      Both && Both->Kind == Symbol::Min &&
      Test->Kind == Comparison::NonNegative) {
    for (const Polynomial &Each : Both->Operands)
      Into.push_back({Each, Needs});
    return;
  }
  if (Test->Kind != Comparison::NonZero) {
    Into.push_back({D, Needs});
    if (Test->Kind == Comparison::Zero)
      Into.push_back({-D, Needs});
    return;
  }
  for (const Polynomial &Side : {D, -D})
    if (Bounds(Values, Here.placeOf(Branch), Into)
            .provesNonNegative(Side, Needs))
      return Into.push_back({Side - 1, Needs});
}

SmallVector<Fact, 0> Lifter::factsAt(Block &Where) {
  if (auto Cached = BlockFacts.find(&Where); Cached != BlockFacts.end())
    return Cached->second;
  if (!Open.insert(&Where).second)
    return {};

  // The conditional edges that dominate it, from the innermost outwards.
  SmallVector<std::pair<const BranchInst *, bool>> Edges;
  bool Inside = Here.contains(&Where);
  const DomTreeNode *Node = Known.DT.getNode(&Where);
  for (unsigned Seen = 0;
       Node->getIDom() &&
       Seen < (Inside ? 4 * MaxFacts : MaxDominatorsBefore) &&
       Here.contains(Node->getBlock()) == Inside;
       ++Seen, Node = Node->getIDom()) {
    BasicBlock *Fork = Node->getIDom()->getBlock();
    auto *Branch = dyn_cast<BranchInst>(Fork->getTerminator());
    const Loop *L = Known.LI.getLoopFor(Fork);
    // A loop's exit condition cannot be written in terms of the counters.
    if (!Branch || !Branch->isConditional() || (L && !L->contains(&Where)) ||
        (Here.contains(L) && L->isLoopExiting(Fork) && !Values.hasOpaques()))
      continue;
    for (unsigned Side : {0U, 1U})
      if (Known.DT.dominates(BasicBlockEdge(Fork, Branch->getSuccessor(Side)),
                             Node->getBlock()))
        Edges.push_back({Branch, Side == 0});
  }

  SmallVector<Fact, 0> Found;
  if (Inside)
    Found = factsAt(Here.before());
  for (auto [Branch, Holds] : reverse(Edges))
    addFacts(*Branch->getCondition(), Holds, *Branch->getParent(), Found, 0);
  Open.erase(&Where);
  Journal.push_back(&Where);
  return BlockFacts[&Where] = Found;
}

} // namespace nestfold
