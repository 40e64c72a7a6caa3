#include "loadpre/AssumptionPolicy.h"

#include "analysis/GuardPlan.h"

namespace nestfold {

/// A field that must stay unchanged is compared with every write, and each of
/// those may depend on a field of its own.
static size_t weightOfTrial(const Assumptions &Wanted, const Accesses &Memory) {
  constexpr size_t PairsPerTrial = 256;
  size_t Count = Wanted.onMemory().Unchanged.empty() ? 0 : Memory.all().size();
  return 1 + Count * Count / PairsPerTrial;
}

bool AssumptionPolicy::allow(const Assumptions &Wanted, Assumptions &Into) {
  if (Wanted.empty())
    return true;
  Asked += Wanted.Inequalities.size() + Wanted.onMemory().Disjoint.size();
  if (Extent != Anything)
    Trials += weightOfTrial(Wanted, Memory);
  if (isExhausted())
    return false;
  if (Extent != Anything) {
    Result<GuardPlan> Guard = planGuard(Memory, Wanted);
    if (!Guard || (Extent == Provable && Guard->checksAnything()))
      return false;
  }
  Into.add(Wanted);
  return true;
}

} // namespace nestfold
