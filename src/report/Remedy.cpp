#include "report/Remedy.h"

#include "report/Describe.h"
#include "report/Refusal.h"

#include "llvm/Analysis/CFG.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"

using namespace llvm;

namespace nestfold {

StringRef adviceOf(Remedy R) {
  switch (R) {
  case Remedy::None:
    return "";
  case Remedy::AddRestrict:
    return "declare the pointers restrict if they never overlap";
  case Remedy::HoistCall:
    return "move the call out of the loop, or let it be inlined";
  case Remedy::AllowReassociation:
    return "allow reassociation, with #pragma clang fp reassociate(on) or "
           "-ffast-math";
  case Remedy::WidenCounter:
    return "give the counter a wider type, such as size_t";
  case Remedy::OptimizeForSpeed:
    return "build this function with -O2 or -O3";
  }
  llvm_unreachable("every remedy has advice");
}

/// Whether inlining \p Callee would leave straight code with no other call.
static bool isPlainLeaf(const Function &Callee) {
  SmallVector<std::pair<const BasicBlock *, const BasicBlock *>> Backedges;
  FindFunctionBackedges(Callee, Backedges);
  return Backedges.empty() &&
         none_of(instructions(Callee), [](const Instruction &I) {
           return isa<CallBase>(I) && !isa<IntrinsicInst>(I);
         });
}

/// Whether \p Call looks like an accessor or a formula. A call that is made for
/// its effects, or that does the loop's work, has to stay where it is.
static bool onlyComputes(const CallBase &Call) {
  const Function *Callee = Call.getCalledFunction();
  if (!Callee || Callee->isIntrinsic() || Callee->isVarArg())
    return false;
  if (!Callee->isDeclaration())
    return isPlainLeaf(*Callee);
  // A pointer is the mark of a stream or a state, except as a constant `this`.
  bool IsConstMember = Callee->getName().starts_with("_ZNK");
  return !Call.use_empty() && !Call.returnDoesNotAlias() &&
         none_of(drop_begin(Call.args(), IsConstMember && !Call.arg_empty()),
                 [](const Value *V) { return V->getType()->isPointerTy(); });
}

static bool onlySetsErrno(const CallBase &Call) {
  return Call.getType()->isFloatingPointTy() && Call.onlyWritesMemory() &&
         Call.getCalledFunction()->isDeclaration();
}

/// The call that \p Blamed describes, if it and every other call in \p L that
/// has effects could go.
static const CallBase *removableCall(const Loop &L, StringRef Blamed) {
  const CallBase *Found = nullptr;
  for (const BasicBlock *Block : L.blocks())
    for (const Instruction &I : *Block) {
      const auto *Call = dyn_cast<CallBase>(&I);
      if (!Call || isa<IntrinsicInst>(Call) || !Call->mayHaveSideEffects())
        continue;
      if (!onlyComputes(*Call))
        return nullptr;
      if (!Found && describe(I) == Blamed)
        Found = Call;
    }
  return Found;
}

static bool isRust(const Function &F) {
  const DISubprogram *Written = F.getSubprogram();
  return Written && Written->getUnit() &&
         Written->getUnit()->getProducer().contains("rustc");
}

StringRef adviceFor(const Refusal &Why, const Loop &L) {
  Remedy Fix = Why.entry().Fix;
  if (Fix == Remedy::HoistCall) {
    const CallBase *Call = removableCall(L, Why.Details.front());
    if (!Call)
      return "";
    if (onlySetsErrno(*Call))
      return "build with -fno-math-errno, if the program does not read errno";
  }
  if (!isRust(*L.getHeader()->getParent()))
    return adviceOf(Fix);
  switch (Fix) {
  case Remedy::AddRestrict:
    return "pass the arrays to the function as slices, each a parameter";
  case Remedy::AllowReassociation:
    return "";
  case Remedy::WidenCounter:
    return "give the counter a wider type, such as usize";
  case Remedy::OptimizeForSpeed:
    return "build this crate with opt-level 2 or 3";
  default:
    return adviceOf(Fix);
  }
}

} // namespace nestfold
