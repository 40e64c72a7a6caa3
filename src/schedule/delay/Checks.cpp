// A check that failed inside an update or an exchange would leave it half done.

#include "analysis/Nest.h"
#include "schedule/delay/Elimination.h"
#include "schedule/extract/Control.h"

#include "llvm/IR/PatternMatch.h"

using namespace llvm;

namespace nestfold::delay {

static bool assume(Counters &Values, Value &Test, bool Holds,
                   const BasicBlock &Block, Assumptions &Into,
                   unsigned Depth = 0) {
  using namespace PatternMatch;
  constexpr unsigned MaxDepth = 4;
  Value *A = nullptr, *B = nullptr;
  if (Holds ? match(&Test, m_LogicalAnd(m_Value(A), m_Value(B)))
            : match(&Test, m_LogicalOr(m_Value(A), m_Value(B))))
    return Depth < MaxDepth &&
           assume(Values, *A, Holds, Block, Into, Depth + 1) &&
           assume(Values, *B, Holds, Block, Into, Depth + 1);
  std::optional<Comparison> Compared = Values.comparisonOf(Test, Block, Into);
  if (!Compared)
    return false;
  auto [Kind, Difference] = Holds ? *Compared : Compared->negated();
  extract::Condition Cases = {{Difference}};
  if (Kind == Comparison::NonZero)
    Cases = {{Difference - 1}, {-Difference - 1}};
  const extract::Constraints *Case = extract::likelyCase(Cases);
  if (!Case || Kind == Comparison::Zero)
    return false;
  Into.nonNegative(Case->front(), Purpose::ChecksPass, &Block);
  return true;
}

std::optional<Polynomial> assumeFullCourse(Counters &Values, const Loop &L,
                                           Assumptions &Into) {
  if (!endsAtLatchOrFails(L) && L.getExitingBlock() != L.getLoopLatch())
    return std::nullopt;
  SmallVector<BasicBlock *, 4> Exits;
  L.getExitingBlocks(Exits);
  for (BasicBlock *Block : Exits) {
    auto *Check = dyn_cast<BranchInst>(Block->getTerminator());
    if (!L.isLoopLatch(Block) &&
        !(Check && assume(Values, testBehind(*Check->getCondition()),
                          L.contains(Check->getSuccessor(0)), *Block, Into)))
      return std::nullopt;
  }
  Result<Polynomial> Count = Values.backedgeCount(L, Into);
  return Count ? std::optional(*Count) : std::nullopt;
}

BasicBlock &blockAfter(const Loop &L) {
  return **find_if(successors(L.getLoopLatch()),
                   [&](BasicBlock *To) { return !L.contains(To); });
}

} // namespace nestfold::delay
