#include "schedule/Cold.h"

#include "llvm/Analysis/BlockFrequencyInfo.h"
#include "llvm/Analysis/BranchProbabilityInfo.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/ProfileSummaryInfo.h"

using namespace llvm;

namespace nestfold::schedule {

SmallPtrSet<const Loop *, 8> coldLoops(const Workspace &W) {
  const Facts &Known = W.Known;
  SmallPtrSet<const Loop *, 8> Cold;
  if (W.Force || !Known.F.hasProfileData())
    return Cold;
  ProfileSummaryInfo Profile(*Known.F.getParent());
  BranchProbabilityInfo Branches(Known.F, Known.LI, &Known.TLI, &Known.DT);
  BlockFrequencyInfo Counts(Known.F, Branches, Known.LI);
  for (const Loop *L : Known.LI.getLoopsInPreorder())
    if (all_of(L->blocks(), [&](auto *Block) {
          return Profile.isColdBlock(Block, &Counts);
        }))
      Cold.insert(L);
  return Cold;
}

} // namespace nestfold::schedule
