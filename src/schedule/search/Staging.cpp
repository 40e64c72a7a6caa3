#include "schedule/search/Staging.h"

#include "schedule/search/Strategy.h"

using namespace llvm;

namespace nestfold::schedule {

void stageColumns(Plan &P, Variable Tiles, Variable Lanes) {
  auto StageLast =
      [&](Variable Loop,
          function_ref<bool(const Statement &, const Access &)> Wanted) {
        std::optional<AccessNumber> Last;
        if (const For *L = P ? P.loop(Loop) : nullptr)
          for (auto [Number, S] : enumerate(statementsOf(L->Body)))
            for (auto [Place, A] : enumerate(S.accesses()))
              if (A->Of->Kind == Array::Argument && Wanted(S, *A))
                Last = {unsigned(Number), unsigned(Place)};
        if (Last)
          stage(P, Loop, *Last);
        return Last.has_value();
      };
  if (!StageLast(Lanes, [&](const Statement &S, const Access &A) {
        auto Loops = loopsOf(S.Around);
        return &A == &S.target() && Loops.size() > 1 &&
               !A.mentions(*Loops.front()->Variable) &&
               A.mentions(*Loops.back()->Variable);
      }))
    P.refuse("the tile goes through no table twice");
  Plan Alone = P;
  StageLast(Tiles, [&](const Statement &S, const Access &A) {
    auto Loops = loopsOf(S.Around);
    return !Loops.empty() && !A.mentions(*Lanes) &&
           Loops.front()->Variable == Lanes &&
           motionOf(P.kernel(), A, *Loops.back()->Variable) ==
               Motion::Scattered;
  });
  if (!P)
    P = std::move(Alone);
}

void expandRounds(Plan &P, Variable Lanes) {
  const For *Rounds = P && P.loop(Lanes) ? P.loop(Lanes)->onlyLoop() : nullptr;
  if (!Rounds || loopsOf(Rounds->Body).size() != 2 ||
      any_of(Rounds->Body, IsaPred<If>))
    return void(P.refuse("a round is not two passes"));
  // The lanes go inside for the while, so that they are side by side in the
  // buffers.
  permute(P, {Rounds->Variable, Lanes});
  for (const Node *N : Rounds->Body)
    if (const auto *Declared = dyn_cast<Alloc>(N))
      expand(P, Rounds->Variable, *Declared->Of);
  permute(P, {Lanes, Rounds->Variable});
}

void overlapRounds(Plan &P, Variable Lanes) {
  const For *Rounds = P && P.loop(Lanes) ? P.loop(Lanes)->onlyLoop() : nullptr;
  if (!Rounds || loopsOf(Rounds->Body).size() != 2)
    return void(P.refuse("a round is not two passes"));
  enum : unsigned { Setup, SecondPass, FirstPass };
  SmallVector<unsigned> Groups;
  const For &First = *loopsOf(Rounds->Body).front();
  for (const Statement &S : statementsOf(Rounds->Body))
    Groups.push_back(S.isInside(First)                 ? FirstPass
                     : is_contained(Groups, FirstPass) ? SecondPass
                                                       : Setup);

  SmallVector<Variable> Loops =
      distribute(P, Rounds->Variable, Groups, SecondPass);
  erase(Loops, nullptr);
  for (Variable Loop : Loops)
    if (Loop != Rounds->Variable)
      reindex(P, Loop, -1);
  fuse(P, Loops);
  Variable Steady =
      P ? splitRange(P, Loops.front(), {Rounds->First, Rounds->Last - 1}).Middle
        : nullptr;
  if (!P || !P.loop(Steady))
    return void(P.refuse("no round has another after it"));
  fuse(P, map_to_vector(loopsOf(P.loop(Steady)->Body),
                        [](const For *L) { return L->Variable; }));
}

} // namespace nestfold::schedule
