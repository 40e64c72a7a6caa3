#include "analysis/Vectorizer.h"

#include "llvm/Analysis/IVDescriptors.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/ScalarEvolution.h"
#include "llvm/Analysis/TargetLibraryInfo.h"
#include "llvm/IR/IntrinsicInst.h"

using namespace llvm;

namespace nestfold {

PhiKind classifyPhi(PHINode &Phi, Loop &L, const Facts &Known) {
  PredicatedScalarEvolution Evolution(Known.SE, L);
  if (InductionDescriptor Counter; InductionDescriptor::isInductionPHI(
          &Phi, &L, Evolution, Counter, /*Assume=*/true))
    return PhiKind::Vectorizable;
  if (RecurrenceDescriptor Folded; RecurrenceDescriptor::isReductionPHI(
          &Phi, &L, Folded, nullptr, &Known.AC, &Known.DT, &Known.SE))
    return Folded.hasExactFPMath() ? PhiKind::Ordered : PhiKind::Vectorizable;
  return RecurrenceDescriptor::isFixedOrderRecurrence(&Phi, &L, &Known.DT)
             ? PhiKind::Vectorizable
             : PhiKind::General;
}

bool hasNoVectorForm(const Instruction &Effect, const Facts &Known) {
  const auto *Call = dyn_cast<CallBase>(&Effect);
  if (!Call)
    return Effect.isAtomic() || Effect.isVolatile();
  const Function *Callee = Call->getCalledFunction();
  return !isa<IntrinsicInst>(Call) && Call->mayWriteToMemory() &&
         !Call->hasFnAttr("vector-function-abi-variant") &&
         !(Callee && Known.TLI.isFunctionVectorizable(Callee->getName()));
}

} // namespace nestfold
