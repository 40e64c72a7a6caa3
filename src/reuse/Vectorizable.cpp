#include "reuse/Vectorizable.h"

#include "form/FormQueries.h"
#include "form/LoopMarks.h"

#include "llvm/Analysis/IVDescriptors.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/ScalarEvolution.h"
#include "llvm/Analysis/TargetLibraryInfo.h"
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

/// Whether a phi is neither a counter, a reduction nor a delayed value.
static bool hasGeneralRecurrence(Loop &L, const Facts &Known) {
  PredicatedScalarEvolution Evolution(Known.SE, L);
  return any_of(L.getHeader()->phis(), [&](PHINode &Phi) {
    InductionDescriptor Counter;
    RecurrenceDescriptor Reduction;
    return !InductionDescriptor::isInductionPHI(&Phi, &L, Evolution, Counter,
                                                /*Assume=*/true) &&
           !RecurrenceDescriptor::isReductionPHI(
               &Phi, &L, Reduction, nullptr, &Known.AC, &Known.DT, &Known.SE) &&
           !RecurrenceDescriptor::isFixedOrderRecurrence(&Phi, &L, &Known.DT);
  });
}

static bool hasNoVectorForm(const Instruction &Effect, const Facts &Known) {
  const auto *Call = dyn_cast<CallBase>(&Effect);
  if (!Call)
    return Effect.isAtomic() || Effect.isVolatile();
  const Function *Callee = Call->getCalledFunction();
  return !isa<IntrinsicInst>(Call) && Call->mayWriteToMemory() &&
         !Call->hasFnAttr("vector-function-abi-variant") &&
         !(Callee && Known.TLI.isFunctionVectorizable(Callee->getName()));
}

/// Stores side by side are where the SLP vectoriser starts. Those within one
/// window do not count: as a vector, they would stall the next iteration's load
/// of a part of it.
static bool hasAdjacentStores(const Accesses &Memory,
                              ArrayRef<Window> Windows) {
  DenseMap<const Access *, const Window *> Home;
  for (const Window &W : Windows)
    if (waitsForLastIteration(W))
      for (const Window::Member &M : W.Members)
        Home[M.A] = &W;
  SmallDenseMap<const Symbol *, const Access *> Previous;
  for (const Access &A : Memory.all()) {
    if (!isa<StoreInst>(A.I) || !A.Address)
      continue;
    const Access *Last = std::exchange(Previous[A.base()], &A);
    if (Home.contains(&A) && Home.lookup(&A) == Home.lookup(Last))
      continue;
    if (Last && Last->I->getParent() == A.I->getParent() &&
        getLoadStoreType(Last->I) == getLoadStoreType(A.I) &&
        (*Last->Address + A.Size == *A.Address ||
         *A.Address + A.Size == *Last->Address))
      return true;
  }
  return false;
}

bool mayBeVectorized(const Body &Graph, const Accesses &Memory,
                     ArrayRef<Window> Windows) {
  const Facts &Known = Memory.counters().facts();
  Loop &L = *Graph.L;
  if (!hasCanonicalForm(L) || hasTransformPragma(L) ||
      L.isAnnotatedParallel() || hasAdjacentStores(Memory, Windows))
    return true;
  return none_of(Windows, waitsForLastIteration) &&
         none_of(Memory.effects(),
                 [&](Instruction *I) { return hasNoVectorForm(*I, Known); }) &&
         !hasGeneralRecurrence(L, Known);
}

} // namespace nestfold
