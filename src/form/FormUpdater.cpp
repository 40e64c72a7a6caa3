#include "form/FormUpdater.h"

#include "llvm/IR/Verifier.h"
#include "llvm/Support/raw_ostream.h"

using namespace llvm;

namespace nestfold {

void FormUpdater::finishRewrite(StringRef Name) {
  Changed = true;
  if (VerifyEach && verifyFunction(Known.F, &errs()))
    reportFatalInternalError("nestfold: broken IR after " + Name);
}

} // namespace nestfold
