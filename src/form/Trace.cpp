#include "form/Trace.h"

#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/Module.h"

using namespace llvm;

namespace nestfold {

void traceRewrite(Workspace &W, BasicBlock &Block, StringRef What) {
  if (!W.Trace)
    return;
  IRBuilder<> B(Block.getTerminator());
  FunctionCallee Hook = Block.getModule()->getOrInsertFunction(
      "__nestfold_trace", B.getVoidTy(), B.getPtrTy());
  CallInst *Call = B.CreateCall(Hook, B.CreateGlobalString(What));
  // Later passes must find the program's memory as free as without the call.
  Call->setOnlyAccessesInaccessibleMemory();
  Call->setDoesNotThrow();
  Call->addFnAttr(Attribute::WillReturn);
  W.Form.abandonMemorySSA();
}

} // namespace nestfold
