#include "schedule/codegen/Heap.h"

#include "llvm/Analysis/TargetLibraryInfo.h"
#include "llvm/IR/EHPersonalities.h"
#include "llvm/IR/Module.h"
#include "llvm/Transforms/Utils/BuildLibCalls.h"

using namespace llvm;

namespace nestfold {

/// The function that says where errno is. Empty where no C library can be
/// counted on, as on a GPU or on bare metal.
static StringRef errnoLocator(const Triple &Target) {
  if (Target.isAndroid() || Target.isOSOpenBSD() || Target.isOSNetBSD())
    return "__errno";
  if (Target.isOSDarwin() || Target.isOSFreeBSD())
    return "__error";
  if (Target.isOSWindows() && !Target.isWindowsCygwinEnvironment())
    return "_errno";
  return Target.isOSLinux() ? "__errno_location" : "";
}

bool mayAllocate(const Facts &Known) {
  const Function &F = Known.F;
  const Module &Unit = *F.getParent();
  // An allocator would call itself.
  auto IsFromLibrary = [&](LibFunc Which) {
    const Function *Own = Unit.getFunction(Known.TLI.getName(Which));
    return isLibFuncEmittable(&Unit, &Known.TLI, Which) &&
           (!Own || Own->isDeclaration());
  };
  // A call inside a funclet would have to name it.
  bool HasFunclets =
      F.hasPersonalityFn() &&
      isFuncletEHPersonality(classifyEHPersonality(F.getPersonalityFn()));
  return !errnoLocator(Unit.getTargetTriple()).empty() &&
         Unit.getCodeModel() != CodeModel::Kernel &&
         !F.hasFnAttribute(Attribute::SanitizeRealtime) && !HasFunclets &&
         IsFromLibrary(LibFunc_malloc) && IsFromLibrary(LibFunc_free);
}

Value *emitAllocation(IRBuilderBase &B, Value &Bytes, const Facts &Known) {
  Function &F = Known.F;
  Module &Unit = *F.getParent();
  CallInst *Errno = B.CreateCall(Unit.getOrInsertFunction(
      errnoLocator(Unit.getTargetTriple()), B.getPtrTy()));
  Errno->setDoesNotAccessMemory();
  Errno->setDoesNotThrow();
  Errno->addFnAttr(Attribute::WillReturn);
  // LLVM takes malloc to leave errno alone, and would drop plain accesses.
  Instruction *Saved = B.CreateLoad(B.getIntNTy(Known.TLI.getIntSize()), Errno,
                                    /*isVolatile=*/true, "errno");
  Value *Block = emitMalloc(&Bytes, B, Known.DL, &Known.TLI);
  Instruction *Restored = B.CreateStore(Saved, Errno, /*isVolatile=*/true);
  for (Instruction *I : {cast<Instruction>(Errno), Saved, Restored})
    I->setMetadata("nestfold.errno", MDNode::get(B.getContext(), {}));

  F.removeFnAttr(Attribute::NoFree);
  F.setMemoryEffects(F.getMemoryEffects() |
                     MemoryEffects::inaccessibleMemOnly() |
                     MemoryEffects::errnoMemOnly());
  return Block;
}

} // namespace nestfold
