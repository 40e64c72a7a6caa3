// A variable whose address goes nowhere but to regions that only read it can be
// written by its own function alone, and that waits for the region to end.

#include "openmp/Captures.h"

#include "form/LoopMarks.h"

#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/Module.h"

using namespace llvm;

namespace nestfold {

static constexpr StringLiteral ForkName = "__kmpc_fork_call";
/// `fork(place, count, region, a, b)` calls `region(thread, bound, a, b)`.
static constexpr unsigned RegionOperand = 2, FirstCapture = 2;
static constexpr unsigned MaxCallDepth = 4;

/// The parameter that \p U becomes, in a callee or a region. Null if that is
/// not known.
static Argument *parameterFor(const Use &U) {
  const auto *Call = dyn_cast<CallBase>(U.getUser());
  Function *Callee =
      Call && Call->isArgOperand(&U) ? Call->getCalledFunction() : nullptr;
  unsigned Number = U.getOperandNo();
  if (Callee && Callee->getName() == ForkName && Number > RegionOperand) {
    Callee = dyn_cast<Function>(Call->getArgOperand(RegionOperand));
    Number = Number - RegionOperand - 1 + FirstCapture;
  }
  return Callee && Callee->hasLocalLinkage() && Number < Callee->arg_size()
             ? Callee->getArg(Number)
             : nullptr;
}

/// Whether all that comes of \p U is plain loads.
static bool onlyReads(const Use &U, unsigned Depth = 0) {
  if (const auto *Load = dyn_cast<LoadInst>(U.getUser()))
    return Load->isSimple();
  const Argument *Parameter = Depth < MaxCallDepth ? parameterFor(U) : nullptr;
  return Parameter && all_of(Parameter->uses(), [&](const Use &Next) {
           return onlyReads(Next, Depth + 1);
         });
}

static bool isWrittenOnlyByItsFunction(const AllocaInst &Variable) {
  return all_of(Variable.uses(), [](const Use &U) {
    return isa<LifetimeIntrinsic>(U.getUser()) || onlyReads(U) ||
           (isa<StoreInst>(U.getUser()) &&
            U.getOperandNo() == StoreInst::getPointerOperandIndex());
  });
}

PreservedAnalyses MarkCapturesPass::run(Module &M, ModuleAnalysisManager &) {
  Function *Fork = M.getFunction(ForkName);
  if (!Fork)
    return PreservedAnalyses::all();
  DenseMap<const AllocaInst *, bool> IsFixed;
  for (User *U : Fork->users()) {
    auto *Call = dyn_cast<CallBase>(U);
    if (!Call || Call->getCalledFunction() != Fork)
      continue;
    for (const Use &Capture : Call->args()) {
      const auto *Variable = dyn_cast<AllocaInst>(Capture);
      Argument *Parameter = Variable ? parameterFor(Capture) : nullptr;
      if (!Parameter || !Parameter->getType()->isPointerTy() ||
          !Parameter->getParent()->hasOneUse() ||
          Parameter->getParent()->hasOptNone() ||
          isOptedOut(*Parameter->getParent()))
        continue;
      auto [Answer, IsNew] = IsFixed.try_emplace(Variable);
      if (IsNew)
        Answer->second = isWrittenOnlyByItsFunction(*Variable);
      if (Answer->second)
        Parameter->addAttr(Attribute::NoAlias);
    }
  }
  return IsFixed.empty() ? PreservedAnalyses::all() : PreservedAnalyses::none();
}

} // namespace nestfold
