// A variable that goes round a few constants is a remainder of the counter.
//
//   now = 1 - now    =>    t - 2*floor(t, 2)

#include "analysis/Lifter.h"

#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/Analysis/ConstantFolding.h"
#include "llvm/Analysis/LoopInfo.h"

using namespace llvm;

namespace nestfold {

/// The value of \p V in iteration \p Iteration of \p L, if constants decide it.
static ConstantInt *valueIn(unsigned Iteration, Value &V, const Loop &L,
                            const DataLayout &Layout, unsigned &Budget) {
  auto *I = dyn_cast<Instruction>(&V);
  if (!I || !L.contains(I) || !Budget)
    return dyn_cast<ConstantInt>(&V);
  --Budget;
  if (auto *Phi = dyn_cast<PHINode>(I)) {
    // GVN computes the next value on each of several paths.
    if (Phi->getParent() != L.getHeader()) {
      auto Each = map_to_vector(Phi->incoming_values(), [&](Value *Input) {
        return valueIn(Iteration, *Input, L, Layout, Budget);
      });
      return !Each.empty() && all_equal(Each) ? Each.front() : nullptr;
    }
    BasicBlock *From = Iteration ? L.getLoopLatch() : L.getLoopPreheader();
    return valueIn(Iteration - (Iteration > 0),
                   *Phi->getIncomingValueForBlock(From), L, Layout, Budget);
  }
  if (!isa<BinaryOperator, CastInst, ICmpInst, SelectInst>(I))
    return nullptr;
  SmallVector<Constant *, 3> Operands;
  for (Value *Operand : I->operands())
    if (!Operands.emplace_back(valueIn(Iteration, *Operand, L, Layout, Budget)))
      return nullptr;
  return dyn_cast_or_null<ConstantInt>(
      ConstantFoldInstOperands(I, Operands, Layout));
}

/// The phis of the header of \p L from which the next value of \p Phi comes.
static SmallSetVector<PHINode *, 4> stateOf(PHINode &Phi, const Loop &L) {
  constexpr size_t MaxValues = 16;
  SmallSetVector<Value *, MaxValues> Seen;
  SmallSetVector<PHINode *, 4> State;
  Seen.insert(&Phi);
  for (size_t Next = 0; Next < Seen.size(); ++Next) {
    auto *I = dyn_cast<Instruction>(Seen[Next]);
    if (!I || !L.contains(I))
      continue;
    if (Seen.size() > MaxValues)
      return {};
    if (auto *Member = dyn_cast<PHINode>(I);
        Member && I->getParent() == L.getHeader()) {
      State.insert(Member);
      Seen.insert(Member->getIncomingValueForBlock(L.getLoopLatch()));
    } else {
      Seen.insert(I->op_begin(), I->op_end());
    }
  }
  return State;
}

std::optional<Polynomial> Lifter::cycle(PHINode &Phi, const Loop &L) {
  constexpr int64_t MaxPeriod = 3, Largest = 127;
  if (!Values.checksPass() || !Phi.getType()->isIntegerTy() ||
      !L.getLoopPreheader() || !L.getLoopLatch())
    return std::nullopt;
  auto At = [&](int64_t Iteration, PHINode &Member) -> int64_t {
    unsigned Budget = 64;
    ConstantInt *C = valueIn(Iteration, Member, L, Known.DL, Budget);
    return C && C->getValue().ule(Largest) ? int64_t(C->getZExtValue()) : -1;
  };
  SmallSetVector<PHINode *, 4> State = stateOf(Phi, L);
  for (int64_t Period = 2; Period <= MaxPeriod && !State.empty(); ++Period) {
    if (!all_of(State, [&](PHINode *Member) {
          return At(0, *Member) >= 0 && At(Period, *Member) == At(0, *Member);
        }))
      continue;
    // From some iteration on, the values must go in even steps.
    for (int64_t Start : seq(Period)) {
      int64_t First = At(Start, Phi), Step = At(Start + 1, Phi) - First;
      if (!all_of(seq(Period), [&](int64_t Turn) {
            int64_t Now = At(Start + Turn, Phi);
            return Now >= 0 && Now == First + Step * Turn;
          }))
        continue;
      Polynomial Turns =
          Polynomial(Symbols.counter(L)) + (Period - Start) % Period;
      return (Turns - Symbols.quotient(Turns, Period) * Period) * Step + First;
    }
  }
  return std::nullopt;
}

} // namespace nestfold
