#include "reroll/ExitTarget.h"

#include "llvm/Analysis/LoopInfo.h"

using namespace llvm;

namespace nestfold {

static constexpr unsigned MaxBlocksOnTheWay = 4;

/// From the block of an exit test onwards.
using Way = SmallVector<BasicBlock *, MaxBlocksOnTheWay + 2>;

static Way wayFrom(Instruction &Exit, const Body &Code) {
  Way Blocks = {Exit.getParent(), Exit.getSuccessor(Code.exitSide(Exit))};
  while (Blocks.size() < MaxBlocksOnTheWay + 2 &&
         Blocks.back()->getSingleSuccessor() &&
         none_of(*Blocks.back(),
                 [](Instruction &I) { return I.mayHaveSideEffects(); }))
    Blocks.push_back(Blocks.back()->getSingleSuccessor());
  return Blocks;
}

/// The value of \p V in the last block of \p Taken, looking through its phis.
static Value *valueAlong(Value *V, ArrayRef<BasicBlock *> Taken) {
  for (; Taken.size() > 1; Taken = Taken.drop_back())
    V = V->DoPHITranslation(Taken.back(), Taken.drop_back().back());
  return V;
}

std::optional<ExitTarget> exitTargetOf(const Lanes &Exits, const Body &Code) {
  SmallVector<Way> Ways;
  for (Value *Exit : Exits)
    Ways.push_back(wayFrom(cast<Instruction>(*Exit), Code));
  auto *Join = find_if(drop_begin(Ways.front()), [&](BasicBlock *Block) {
    return all_of(Ways, [&](const Way &W) { return is_contained(W, Block); });
  });
  if (Join == Ways.front().end())
    return std::nullopt;

  ExitTarget Found{*Join};
  for (Way &Taken : Ways)
    Taken.erase(std::next(find(Taken, Found.Join)), Taken.end());
  for (PHINode &Phi : Found.Join->phis())
    Found.Values.emplace_back(map_range(
        Ways, [&](const Way &Taken) { return valueAlong(&Phi, Taken); }));
  return Found;
}

} // namespace nestfold
