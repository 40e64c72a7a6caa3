#include "analysis/Counters.h"

#include "analysis/Lifter.h"

#include "llvm/Analysis/LoopInfo.h"
#include "llvm/IR/Dominators.h"

using namespace llvm;

namespace nestfold {

Comparison Comparison::negated() const {
  if (Kind == NonNegative)
    return {NonNegative, -Difference - 1};
  return {Kind == Zero ? NonZero : Zero, Difference};
}

Counters::Counters(Scope Where, const Facts &Known, Checks Taken, Data Loaded)
    : Where(std::move(Where)), Known(Known), Taken(Taken), Loaded(Loaded),
      Lift(std::make_unique<Lifter>(*this)) {}

Counters::~Counters() = default;

std::optional<Polynomial> Counters::valueOf(Value &V, const BasicBlock &User,
                                            Reading As, Assumptions &Into) {
  std::optional<Lifted> Found = Lift->read(V, User, As);
  if (!Found)
    return std::nullopt;
  Into.add(Found->Needs);
  Into.computable(Found->Value, Where.placeOf(User));
  return Found->Value;
}

std::optional<Comparison> Counters::comparisonOf(Value &Condition,
                                                 const BasicBlock &User,
                                                 Assumptions &Into) {
  std::optional<Comparison> Found = Lift->compare(Condition, User, Into);
  if (Found)
    Into.computable(Found->Difference, Where.placeOf(User));
  return Found;
}

Result<Polynomial> Counters::backedgeCount(const Loop &L, Assumptions &Into) {
  Result<Lifted> Count = Lift->backedgeCount(L);
  if (!Count)
    return Count.refusal();
  Into.add(Count->Needs);
  Into.computable(Count->Value, Where.placeOf(*L.getLoopPreheader()));
  return Count->Value;
}

std::optional<Polynomial> Counters::lastIteration(const Loop &L,
                                                  const BasicBlock &Block,
                                                  Assumptions &Into) {
  if (hasOpaques() && !L.getExitingBlock()) {
    std::optional<Lifted> Last = Lift->lastOfSeveralExits(L, Block);
    if (!Last)
      return std::nullopt;
    Into.add(Last->Needs);
    Into.computable(Last->Value, Where.placeOf(*L.getLoopPreheader()));
    return Last->Value;
  }
  Result<Polynomial> Count = backedgeCount(L, Into);
  if (!Count)
    return std::nullopt;
  bool AfterTest = Known.DT.properlyDominates(L.getExitingBlock(), &Block);
  return *Count - AfterTest;
}

std::optional<Polynomial> Counters::extremeOf(const Symbol &Picked,
                                              bool Highest, Assumptions &Into) {
  return Lift->extremeOf(Picked, Highest, Into);
}

SmallVector<Fact, 0> Counters::factsAt(const BasicBlock &Block) {
  return Lift->factsAt(Block);
}

} // namespace nestfold
