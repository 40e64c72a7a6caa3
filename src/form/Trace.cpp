#include "form/Trace.h"

#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/Module.h"

using namespace llvm;

namespace nestfold {

void emitTrace(IRBuilderBase &B, StringRef What) {
  FunctionCallee Hook = B.GetInsertBlock()->getModule()->getOrInsertFunction(
      "__nestfold_trace", B.getVoidTy(), B.getPtrTy());
  CallInst *Call = B.CreateCall(Hook, B.CreateGlobalString(What));
  // The program may define the hook, and a call that can be inlined needs a
  // place.
  if (DISubprogram *Own = Call->getFunction()->getSubprogram();
      Own && !Call->getDebugLoc())
    Call->setDebugLoc(DILocation::get(B.getContext(), 0, 0, Own));
  // Later passes must find the program's memory as free as without the call.
  Call->setOnlyAccessesInaccessibleMemory();
  Call->setDoesNotThrow();
  Call->addFnAttr(Attribute::WillReturn);
}

void traceRewrite(Workspace &W, BasicBlock &Block, StringRef What) {
  if (!W.Trace)
    return;
  IRBuilder<> B(Block.getTerminator());
  emitTrace(B, What);
  W.Form.abandonMemorySSA();
}

} // namespace nestfold
