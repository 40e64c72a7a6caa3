#include "loadpre/Vectorizable.h"

#include "analysis/Vectorizer.h"
#include "form/FormQueries.h"
#include "form/LoopMarks.h"

#include "llvm/Analysis/LoopInfo.h"
#include "llvm/IR/IntrinsicInst.h"

using namespace llvm;

namespace nestfold {

/// Whether an iteration loads what the one before it stored afterwards.
static bool waitsForLastIteration(const Window &W) {
  Slots Loaded = 0;
  for (auto [A, Slot] : W.Members) {
    if (!A->Writes)
      Loaded |= only(Slot);
    else if (W.later(only(Slot)) & Loaded)
      return true;
  }
  return false;
}

/// Stores side by side are where the SLP vectoriser starts. Those that the next
/// iteration reads back do not count: it can pack them as well in registers,
/// whereas a vector load of several recent stores would stall.
static bool hasAdjacentStores(const Accesses &Memory,
                              ArrayRef<Window> Windows) {
  SmallPtrSet<const Access *, 16> ReadBack;
  for (const Window &W : Windows)
    if (waitsForLastIteration(W))
      for (const Window::Member &M : W.Members)
        ReadBack.insert(M.A);
  SmallDenseMap<const Symbol *, const Access *> Previous;
  for (const Access &A : Memory.all()) {
    if (!isa<StoreInst>(A.I) || !A.Address)
      continue;
    const Access *Last = std::exchange(Previous[A.base()], &A);
    if (ReadBack.contains(&A) && ReadBack.contains(Last))
      continue;
    if (Last && Last->I->getParent() == A.I->getParent() &&
        getLoadStoreType(Last->I) == getLoadStoreType(A.I) &&
        (*Last->Address + A.Size == *A.Address ||
         *A.Address + A.Size == *Last->Address))
      return true;
  }
  return false;
}

bool mayBeVectorized(const BodyGraph &Graph, const Accesses &Memory,
                     ArrayRef<Window> Windows) {
  const Facts &Known = Memory.counters().facts();
  Loop &L = *Graph.L;
  if (!hasCanonicalForm(L) || hasTransformPragma(L) ||
      L.isAnnotatedParallel() || hasAdjacentStores(Memory, Windows))
    return true;
  return none_of(Windows, waitsForLastIteration) &&
         !staysScalar(L, Memory, [&](PHINode &Phi) {
           return classifyPhi(Phi, L, Known) == PhiKind::General;
         });
}

bool hasGapsBetweenOperands(const Loop &L, const Accesses &Memory) {
  return L.isInnermost() && any_of(loadsWithGaps(L, Memory), [](auto *Load) {
           return Load->getType()->isFloatingPointTy();
         });
}

} // namespace nestfold
