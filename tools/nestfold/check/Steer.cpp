#include "check/Steer.h"

#include "llvm/Analysis/LoopInfo.h"
#include "llvm/IR/CFG.h"
#include "llvm/IR/Dominators.h"

#include <cmath>

using namespace llvm;

namespace nestfold::check {

constexpr uint64_t ProbeStepLimit = 100'000, StepBudget = 4'000'000;
constexpr unsigned MoveBudget = 40;
constexpr double LargestValue = 1 << 22;

Course courseTo(const BasicBlock &Target, const Program &P) {
  DominatorTree Dominators(P.Root);
  LoopInfo Loops(Dominators);
  Course Way{P.BlockNumbers.at(&Target), BitVector(P.BlockNumbers.size()), {}};
  SmallVector<const BasicBlock *> Pending{&Target};
  while (!Pending.empty()) {
    const BasicBlock *Block = Pending.pop_back_val();
    unsigned Number = P.BlockNumbers.at(Block);
    if (Way.Leads[Number])
      continue;
    Way.Leads.set(Number);
    const Loop *L = Loops.getLoopFor(Block);
    bool Surrounds = L && L->contains(&Target);
    // The target is to be reached in the first iteration of its loops.
    for (const BasicBlock *From : predecessors(Block))
      if (!Surrounds || Block != L->getHeader() || !L->contains(From))
        Pending.push_back(From);
    if (L && !Surrounds)
      for (const BasicBlock *To : successors(Block))
        if (!L->contains(To))
          Way.Exits.insert({Number, P.BlockNumbers.at(To)});
  }
  return Way;
}

namespace {

struct Steerer {
  Run probe(const Input &In) {
    Memory Image = Globals;
    Run Probe =
        execute(P, In, Globals, {ProbeStepLimit, &Image, nullptr, &Way});
    Spent += Probe.Steps + 500;
    return Probe;
  }

  static size_t costOf(const Run &Probe) {
    return Probe.Obstacles.size() + (Probe.End == Ending::Arrived ? 0 : 100);
  }

  static double gapOf(const Obstacle &Blocking) {
    return double(int64_t(uint64_t(Blocking.Left) - Blocking.Right));
  }

  SmallVector<int64_t> solutions(Input &In, const Choice &Knob,
                                 const Obstacle &Blocking);
  bool move(Input &In, Run &Probe);

  Program &P;
  const Course &Way;
  const Memory &Globals;
  std::mt19937_64 &Random;
  uint64_t &Spent;
  Place LastMoved = 0;
};

} // namespace

/// Values of \p Knob that may clear \p Blocking, if the comparison depends on
/// it about linearly.
SmallVector<int64_t> Steerer::solutions(Input &In, const Choice &Knob,
                                        const Obstacle &Blocking) {
  auto Value = int64_t(Knob.Bits);
  // Strides in bytes are divided by the size of an element.
  for (int64_t Nudge : {1, 16}) {
    In.Integers[Knob.Where] = Knob.Bits + Nudge;
    Run Nudged = probe(In);
    In.Integers[Knob.Where] = Value;
    auto Same = find_if(Nudged.Obstacles, [&](const Obstacle &Other) {
      return Other.Test == Blocking.Test;
    });
    if (Same == Nudged.Obstacles.end())
      return {int64_t(Knob.Bits + Nudge)};
    double Slope = (gapOf(*Same) - gapOf(Blocking)) / double(Nudge);
    if (Slope == 0)
      continue;
    double Root = double(Value) - gapOf(Blocking) / Slope;
    if (std::abs(Root) > LargestValue)
      return {};
    int64_t Exact = std::llround(Root), Onward = Root < double(Value) ? -1 : 1;
    if (Blocking.Wanted == CmpInst::ICMP_EQ)
      return {Exact};
    // A stride has to stay aligned, and a count should not always be the least.
    return {Exact, Exact + Onward, (Exact + 8) & -8,
            Exact + Onward * int64_t(Random() % 8)};
  }
  return {};
}

/// Changes one integer, even for the worse: clearing one comparison often
/// spoils another, which the next move then mends.
bool Steerer::move(Input &In, Run &Probe) {
  Obstacle Blocking = Probe.Obstacles[Random() % Probe.Obstacles.size()];
  struct Move {
    Place Where;
    int64_t Value;
    uint64_t Cost;
  };
  std::optional<Move> Best;
  for (const Choice &Knob : Probe.Choices) {
    if (Knob.Wanted->Kind == Demand::Pointer ||
        Knob.Wanted->Kind == Demand::Real)
      continue;
    for (int64_t Value : solutions(In, Knob, Blocking)) {
      In.Integers[Knob.Where] = Value;
      Run Moved = probe(In);
      In.Integers[Knob.Where] = Knob.Bits;
      bool Persists = any_of(Moved.Obstacles, [&](const Obstacle &Other) {
        return Other.Test == Blocking.Test;
      });
      uint64_t Cost = 8 * costOf(Moved) + 12 * Persists + 6 * (Value <= 0) +
                      12 * (Knob.Where == LastMoved) + 3 * (Value % 8 != 0) +
                      Random() % 8;
      if (!Best || Cost < Best->Cost)
        Best = {Knob.Where, Value, Cost};
    }
  }
  if (!Best)
    return false;
  In.Integers[LastMoved = Best->Where] = Best->Value;
  Probe = probe(In);
  return true;
}

std::optional<Input> steer(Program &P, const Course &Way, Input In,
                           const Memory &Globals, std::mt19937_64 &Random,
                           uint64_t &Spent) {
  Steerer Search{P, Way, Globals, Random, Spent};
  uint64_t Deadline = Spent + StepBudget;
  Run Probe = Search.probe(In);
  for (unsigned Moves = 0, Failures = 0; !Probe.Obstacles.empty(); ++Moves) {
    if (Moves == MoveBudget || Spent > Deadline || Failures == 3)
      return std::nullopt;
    Failures += !Search.move(In, Probe);
  }
  if (Probe.End != Ending::Arrived)
    return std::nullopt;
  // The original may take the same cells for something else.
  for (const Choice &Knob : Probe.Choices)
    if (isCount(*Knob.Wanted))
      In.Integers[Knob.Where] = Knob.Bits;
  return In;
}

} // namespace nestfold::check
