#include "form/SharedState.h"

#include "compat/IR.h"

#include "llvm/IR/InstrTypes.h"
#include "llvm/IR/Module.h"

using namespace llvm;

namespace nestfold {

GlobalVariable &defineMerged(Module &Unit, const Twine &Name,
                             Constant *Initial) {
  auto &Made =
      *new GlobalVariable(Unit, Initial->getType(), /*isConstant=*/false,
                          GlobalValue::LinkOnceODRLinkage, Initial, Name);
  Made.setVisibility(GlobalValue::HiddenVisibility);
  Made.setAlignment(Align(64));
  // Without groups, only a common symbol takes no room in the file.
  if (tripleOf(Unit).supportsCOMDAT())
    Made.setComdat(Unit.getOrInsertComdat(Made.getName()));
  else if (Initial->isNullValue())
    Made.setLinkage(GlobalValue::CommonLinkage);
  GlobalValue::SanitizerMetadata Unwatched;
  Unwatched.NoAddress = Unwatched.NoHWAddress = true;
  Made.setSanitizerMetadata(Unwatched);
  return Made;
}

void admitSharedState(Function &User, bool CallsOpenMP) {
  MemoryEffects Added =
      CallsOpenMP ? MemoryEffects::unknown()
                  : MemoryEffects(IRMemLocation::Other, ModRefInfo::ModRef);
  auto Weaken = [&](auto &Promiser) {
    AttributeList Before = Promiser.getAttributes();
    if (Before.hasFnAttr(Attribute::Memory))
      Promiser.setMemoryEffects(Before.getMemoryEffects() | Added);
    Promiser.removeFnAttr(Attribute::NoSync);
    Promiser.removeFnAttr(Attribute::Speculatable);
    if (CallsOpenMP)
      Promiser.removeFnAttr(Attribute::NoFree);
    return Promiser.getAttributes() != Before;
  };
  for (SmallVector<Function *> Waiting = {&User}; !Waiting.empty();)
    if (Function *F = Waiting.pop_back_val(); Weaken(*F))
      for (Use &U : F->uses())
        if (auto *Call = dyn_cast<CallBase>(U.getUser());
            Call && Call->isCallee(&U)) {
          Weaken(*Call);
          Waiting.push_back(Call->getFunction());
        }
}

} // namespace nestfold
