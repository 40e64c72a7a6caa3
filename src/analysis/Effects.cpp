#include "analysis/Effects.h"

#include "compat/IR.h"

#include "llvm/Analysis/TargetLibraryInfo.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/IntrinsicInst.h"

using namespace llvm;

namespace nestfold {

bool isBarrier(const Instruction &I, const TargetLibraryInfo &TLI) {
  if (I.isAtomic() || I.isVolatile())
    return true;
  const auto *Call = dyn_cast<CallBase>(&I);
  if (!Call)
    return false;
  if (Call->isConvergent())
    return true;
  // LLVM counts a free, a fence and an acquiring load as writes, and errno
  // belongs to one thread.
  MemoryEffects Touched = effectsBesidesErrno(*Call);
  if (Touched.onlyReadsMemory())
    return false;
  // LLVM marks neither strcpy nor its own memcpy as nosync.
  LibFunc Known = NotLibFunc;
  bool IsPlainRoutine =
      isa<MemIntrinsic>(Call) ||
      (Touched.onlyAccessesArgPointees() && TLI.getLibFunc(*Call, Known));
  return !Call->hasFnAttr(Attribute::NoFree) ||
         !(IsPlainRoutine || Call->hasFnAttr(Attribute::NoSync));
}

bool mayRaiseFPException(const Instruction &I) {
  if (isa<FCmpInst, FPToSIInst, FPToUIInst, SIToFPInst, UIToFPInst, FPExtInst,
          FPTruncInst>(I))
    return true;
  auto IsFloat = [](const Value *V) {
    return V->getType()->isFPOrFPVectorTy();
  };
  if (const auto *Call = dyn_cast<CallBase>(&I))
    return Call->getIntrinsicID() != Intrinsic::fabs &&
           Call->getIntrinsicID() != Intrinsic::copysign &&
           any_of(Call->args(), IsFloat);
  return isa<BinaryOperator>(I) && IsFloat(&I);
}

bool isSpeculatable(const Instruction &I) {
  // LLVM would take a pointer that was once dereferenceable to be so still.
  return !I.mayReadFromMemory() && !mayRaiseFPException(I) &&
         isSafeToSpeculativelyExecute(&I);
}

} // namespace nestfold
