#include "reuse/Trust.h"

#include "analysis/GuardPlan.h"

namespace nestfold {

bool Trust::grant(const Assumptions &Wanted, Assumptions &Into) {
  if (Wanted.empty())
    return true;
  if (Extent != Anything) {
    if (++Trials > MaxTrials)
      return false;
    Result<GuardPlan> Guard = planGuard(Memory, Wanted);
    if (!Guard || (Extent == Provable && Guard->checksAnything()))
      return false;
  }
  Into.add(Wanted);
  return true;
}

} // namespace nestfold
