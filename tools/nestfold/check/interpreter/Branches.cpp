// Follows a run's control flow, and forces it along a course when steered.

#include "check/interpreter/Interpreter.h"

#include "llvm/IR/Instructions.h"

using namespace llvm;

namespace nestfold::check {

constexpr size_t ObstacleBudget = 64;

static unsigned obstacleCount(const Condition &Test, bool Wanted) {
  if (Test.Kind == Condition::Comparison)
    return ICmpInst::compare(APInt(64, Test.Left), APInt(64, Test.Right),
                             Test.Predicate) != Wanted;
  unsigned First = obstacleCount(*Test.Parts[0], Wanted);
  unsigned Second = obstacleCount(*Test.Parts[1], Wanted);
  return (Test.Kind == Condition::All) == Wanted ? First + Second
                                                 : std::min(First, Second);
}

void Interpreter::noteObstacles(const Condition &Test, bool Wanted) {
  if (!obstacleCount(Test, Wanted) || Out.Obstacles.size() == ObstacleBudget)
    return;
  if (Test.Kind == Condition::Comparison) {
    Out.Obstacles.push_back(
        {&Test,
         Wanted ? Test.Predicate : CmpInst::getInversePredicate(Test.Predicate),
         Test.Left, Test.Right});
  } else if ((Test.Kind == Condition::All) == Wanted) {
    for (const Condition *Part : Test.Parts)
      noteObstacles(*Part, Wanted);
  } else {
    // Either part would do: take the nearer, and on a tie let the seed choose.
    unsigned First = obstacleCount(*Test.Parts[0], Wanted);
    unsigned Second = obstacleCount(*Test.Parts[1], Wanted);
    noteObstacles(*Test.Parts[First == Second ? In.Seed % 2 : First > Second],
                  Wanted);
  }
}

void hooks::enterBlock(Word Number, Word Instructions) {
  Interpreter &M = *Current;
  M.Out.Visited.set(Number);
  M.spend(Instructions);
  if (M.Options.Steering && M.Options.Steering->Target == Number)
    M.stop(Ending::Arrived, nullptr);
}

hooks::Word hooks::branch(const Site *At, Word Taken, Word Mask) {
  Interpreter &M = *Current;
  if (Mask)
    M.undefined(At, "branches on poison");
  const Course *Steering = M.Options.Steering;
  if (!Steering || !Steering->Leads[At->Block])
    return Taken;
  unsigned Chosen = At->Successors[!Taken], Other = At->Successors[Taken];
  if (!Steering->Leads[Other])
    return Taken;
  if (!Steering->Leads[Chosen]) {
    M.noteObstacles(*At->Test, !Taken);
    return !Taken;
  }
  if (!Steering->Exits.contains({At->Block, Other}))
    return Taken;
  uint8_t &Repeats = M.Visits[At->Number];
  Repeats += Repeats < 3;
  return Repeats < 3 ? Taken : !Taken;
}

} // namespace nestfold::check
