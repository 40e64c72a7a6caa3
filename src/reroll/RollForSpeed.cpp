#include "reroll/RollForSpeed.h"

#include "form/LoopMarks.h"
#include "reroll/Order.h"
#include "reroll/VectorRun.h"

#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Transforms/Utils/LoopUtils.h"

using namespace llvm;

namespace nestfold {

bool isRollableStore(const Instruction &I) {
  return isa<StoreInst>(I) && isPlainAccess(I) && !I.hasMetadata(FallbackMark);
}

std::optional<Refusal> whyNotRolledForSpeed(const BasicBlock &Block,
                                            const LoopInfo &LI) {
  const Function &F = *Block.getParent();
  const Loop *L = LI.getLoopFor(&Block);
  if (isOptedOut(F) || (L && (isOptedOut(*L) || hasTransformPragma(*L) ||
                              hasVectorizeTransformation(L) & TM_Disable)))
    return refuse(Reason::DisabledInSource);
  if (holdsUnmarkedOptOut(*F.getParent()))
    return refuse(Reason::DisabledInFile);
  if (F.hasFnAttribute(Attribute::Cold))
    return refuse(Reason::NoGain, "the function is cold");
  return std::nullopt;
}

} // namespace nestfold
