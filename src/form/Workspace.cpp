#include "form/Workspace.h"

#include "report/Describe.h"

#include "llvm/IR/OptBisect.h"

using namespace llvm;

namespace nestfold {

bool passesBisection(StringRef Pass, StringRef What, const Function &F) {
  OptPassGate &Gate = F.getContext().getOptPassGate();
  return !Gate.isEnabled() ||
         Gate.shouldRunPass(Pass, (What + " in " + F.getName()).str());
}

bool Workspace::mayRewrite(StringRef What) const {
  return Pass.empty() || passesBisection(Pass, What, Known.F);
}

bool Workspace::mayRewrite(const Loop &L) const {
  return mayRewrite("the loop at " + placeOf(L));
}

} // namespace nestfold
