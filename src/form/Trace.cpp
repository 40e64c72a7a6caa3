#include "form/Trace.h"

#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/Module.h"

using namespace llvm;

namespace nestfold {

void emitTrace(IRBuilderBase &B, StringRef What) {
  FunctionCallee Hook = B.GetInsertBlock()->getModule()->getOrInsertFunction(
      "__nestfold_trace", B.getVoidTy(), B.getPtrTy());
  CallInst *Call = B.CreateCall(Hook, B.CreateGlobalString(What));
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
