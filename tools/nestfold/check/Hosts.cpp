#include "check/Hosts.h"

#include "compat/IR.h"
#include "report/Roles.h"

#include "llvm/ADT/StringSet.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"

#include <set>

using namespace llvm;

namespace nestfold::check {

/// An odd number leaves the threads with unequal shares.
static constexpr int64_t Team = 3;

std::vector<Step> forEachHost(const Step &Change) {
  std::set<StringRef> Hosts;
  for (const Function &F : *Change.After->IR)
    if (const Function *Earlier = Change.Before->IR->getFunction(F.getName());
        F.hasFnAttribute(HostAttribute) && !F.use_empty() &&
        (!Earlier || Earlier->use_empty()))
      Hosts.insert(F.getFnAttribute(HostAttribute).getValueAsString());
  if (Hosts.empty())
    return {Change};
  std::vector<Step> All;
  for (StringRef Host : Hosts)
    All.emplace_back(Change).Host = Host;
  return All;
}

static void runInTurn(CallInst &Fork) {
  IRBuilder<> B(&Fork);
  Value *Count = B.CreateBinaryIntrinsic(Intrinsic::smin, Fork.getArgOperand(2),
                                         B.getInt64(Team));
  auto [Body, Turn] = SplitBlockAndInsertSimpleForLoop(Count, positionOf(Fork));
  B.SetInsertPoint(Body);
  B.SetCurrentDebugLocation(Fork.getDebugLoc());
  B.CreateCall(
      cast<Function>(Fork.getArgOperand(0)),
      {Fork.getArgOperand(1), B.CreateAdd(Count, B.CreateNot(Turn)), Count});
}

static void imitate(Module &M, StringRef Host, const StringSet<> &Earlier) {
  for (Function &F : M) {
    StringRef Role = F.getFnAttribute(RoleAttribute).getValueAsString();
    Attribute Needs = F.getFnAttribute(HostAttribute);
    if (Role.empty() && !Earlier.contains(F.getName()) &&
        (!Needs.isValid() || Needs.getValueAsString() == Host))
      continue;
    for (User *Each : make_early_inc_range(F.users())) {
      auto *Call = dyn_cast<CallInst>(Each);
      if (!Call || Call->getCalledFunction() != &F)
        continue;
      Type *Ty = Call->getType();
      if (Role == "fork")
        runInTurn(*Call);
      else
        Call->replaceAllUsesWith(Role == "threads" ? ConstantInt::get(Ty, Team)
                                 : Role == "processor"
                                     ? Constant::getAllOnesValue(Ty)
                                     : Constant::getNullValue(Ty));
      Call->eraseFromParent();
    }
  }
}

void imitateHost(const Step &Change) {
  StringSet<> Earlier;
  // Of two modules that a user gives, the versions may be what has changed.
  if (!Change.Pass.empty())
    for (const Function &F : *Change.Before->IR)
      if (F.hasFnAttribute(HostAttribute) && !F.use_empty())
        Earlier.insert(F.getName());
  for (const auto &Each : {Change.Before, Change.After})
    imitate(*Each->IR, Change.Host, Earlier);
}

} // namespace nestfold::check
