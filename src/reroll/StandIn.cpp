#include "reroll/StandIn.h"

#include "analysis/Target.h"
#include "compat/IR.h"

#include "llvm/Analysis/VectorUtils.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/Module.h"
#include "llvm/Transforms/Utils/Local.h"

using namespace llvm;

namespace nestfold {

bool canBeMerged(const Instruction &I) {
  const auto *Call = dyn_cast<CallBase>(&I);
  return !isa<AllocaInst>(I) && !I.getType()->isTokenTy() &&
         !(Call && (Call->isConvergent() || Call->cannotMerge() ||
                    Call->hasFnAttr(Attribute::ReturnsTwice)));
}

bool mustRunOnce(const Instruction &I) {
  return I.mayHaveSideEffects() || I.isTerminator() || isa<FreezeInst>(I);
}

static bool haveSameCases(const SwitchInst &A, const SwitchInst &B) {
  return all_of(zip_equal(A.cases(), B.cases()), [](const auto &Pair) {
    auto [OfA, OfB] = Pair;
    return OfA.getCaseValue() == OfB.getCaseValue();
  });
}

static bool areOneAccess(const Instruction &A, const Instruction &B) {
  if (!A.isSameOperationAs(&B, Instruction::CompareIgnoringAlignment))
    return false;
  // With the lesser alignment, or an address that is no longer a constant, the
  // back end could split the access.
  return !(A.isVolatile() || A.isAtomic()) ||
         std::min(getLoadStoreAlignment(&A), getLoadStoreAlignment(&B))
                 .value() >=
             A.getDataLayout().getTypeStoreSize(getLoadStoreType(&A));
}

OperandMatch matchOperands(const Instruction &Model, const Instruction &Copy) {
  if (Model.getOpcode() != Copy.getOpcode() || !canBeMerged(Model) ||
      !canBeMerged(Copy))
    return {};
  if (isa<LoadInst, StoreInst>(Model))
    return {areOneAccess(Model, Copy)};
  if (const auto *Test = dyn_cast<CmpInst>(&Model)) {
    const auto &Other = cast<CmpInst>(Copy);
    if (Model.getOperand(0)->getType() != Copy.getOperand(0)->getType())
      return {};
    return {Test->getPredicate() == Other.getPredicate(),
            Test->getPredicate() == Other.getSwappedPredicate()};
  }
  if (!Model.isSameOperationAs(&Copy, compareIntersectedAttributes()))
    return {};
  if (const auto *Switch = dyn_cast<SwitchInst>(&Model))
    return {Switch->getNumCases() == cast<SwitchInst>(Copy).getNumCases() &&
            haveSameCases(*Switch, cast<SwitchInst>(Copy))};
  if (const auto *Call = dyn_cast<CallBase>(&Model);
      Call && Call->getFunctionType() != cast<CallBase>(Copy).getFunctionType())
    return {};
  return {true, Model.isCommutative()};
}

/// Whether indirect calls in \p F are checked or go through a thunk.
static bool guardsIndirectCalls(const Function &F) {
  auto HasFlag = [&](StringRef Name) {
    const auto *Flag = mdconst::dyn_extract_or_null<ConstantInt>(
        F.getParent()->getModuleFlag(Name));
    return Flag && !Flag->isZero();
  };
  StringRef Features = F.getFnAttribute("target-features").getValueAsString();
  return HasFlag("kcfi") || HasFlag("cfguard") ||
         HasFlag("cf-protection-branch") ||
         HasFlag("branch-target-enforcement") ||
         F.getParent()->getModuleFlag("CFI Canonical Jump Tables") ||
         F.hasFnAttribute("ptrauth-calls") || Features.contains("+retpoline");
}

static bool fitsInWord(const Instruction &I) {
  return I.getType()->isIntegerTy() &&
         I.getType()->getIntegerBitWidth() <=
             I.getDataLayout().getPointerSizeInBits();
}

static bool mayVaryInCall(const CallInst &Call, const Use &U) {
  const Function *Callee = Call.getCalledFunction();
  if (Call.isCallee(&U))
    // An inline definition may have no address, and Arm's linker skips a direct
    // call of a missing weak function.
    return Callee && !Callee->isIntrinsic() &&
           !Callee->hasAvailableExternallyLinkage() &&
           !Callee->hasExternalWeakLinkage() &&
           !Callee->hasFnAttribute(Attribute::AlwaysInline) &&
           !Callee->hasFnAttribute("dontcall-error") &&
           !Callee->hasFnAttribute("dontcall-warn") &&
           !guardsIndirectCalls(*Call.getFunction());
  if (Intrinsic::ID ID = Call.getIntrinsicID())
    return ID == Intrinsic::fmuladd ||
           (isa<MemIntrinsic>(Call) && U->getType()->isPointerTy()) ||
           (isTriviallyVectorizable(ID) && fitsInWord(Call));
  // LLVM evaluates pow(x, 2.0) itself, and the library may round otherwise.
  return !(Callee && Callee->isDeclaration() &&
           Call.getType()->isFloatingPointTy() &&
           U->getType()->isFloatingPointTy());
}

Use &operandLike(const Use &Model, Instruction &Copy, bool Swapped,
                 function_ref<BasicBlock *(BasicBlock &)> EdgeLike) {
  unsigned Index = Model.getOperandNo();
  if (const auto *Phi = dyn_cast<PHINode>(Model.getUser()))
    Index = cast<PHINode>(Copy).getBasicBlockIndex(
        EdgeLike(*Phi->getIncomingBlock(Model)));
  else if (Swapped && Index < 2)
    Index = 1 - Index;
  return Copy.getOperandUse(Index);
}

bool mayVary(const Use &U) {
  const auto &I = *cast<Instruction>(U.getUser());
  if (!canReplaceOperandWithVariable(&I, U.getOperandNo()))
    return false;
  if (!isa<Constant>(U))
    return true;
  if (const auto *Call = dyn_cast<CallInst>(&I))
    return mayVaryInCall(*Call, U);
  if (I.getOpcode() == Instruction::Mul)
    return multipliesInline(*I.getFunction(),
                            I.getType()->getScalarSizeInBits(),
                            /*Checked=*/false);
  if (U.getOperandNo() != 1)
    return true;
  return !I.isIntDivRem() && (!I.isShift() || fitsInWord(I));
}

static void intersectMetadata(Instruction &Merged, const Instruction &Copy) {
  using Context = LLVMContext;
  // LLVM drops the kinds that it has no rule for, even where both agree.
  SmallVector<std::pair<unsigned, MDNode *>> Own;
  Merged.getAllMetadataOtherThanDebugLoc(Own);
  if (Own.empty())
    return;
  combineMetadataForCSE(&Merged, &Copy, /*DoesKMove=*/true);
  for (auto [Kind, Node] : Own) {
    if (is_contained<unsigned>({Context::MD_tbaa, Context::MD_tbaa_struct,
                                Context::MD_access_group,
                                Context::MD_mem_parallel_loop_access},
                               Kind))
      Merged.setMetadata(Kind, nullptr);
    else if (Kind == Context::MD_loop || Kind == Context::MD_prof ||
             Copy.getMetadata(Kind) == Node)
      Merged.setMetadata(Kind, Node);
  }
  // LLVM takes this one from either side.
  Merged.setMetadata(Context::MD_invariant_group, nullptr);
}

void intersectClaims(Instruction &Merged, ArrayRef<Value *> Copies) {
  Merged.setMetadata(LLVMContext::MD_DIAssignID, nullptr);
  auto *Call = dyn_cast<CallBase>(&Merged);
  for (const Value *Each : Copies) {
    const auto &Copy = cast<Instruction>(*Each);
    Merged.andIRFlags(&Copy);
    intersectMetadata(Merged, Copy);
    if (isa<LoadInst, StoreInst>(Merged))
      setLoadStoreAlignment(&Merged, std::min(getLoadStoreAlignment(&Merged),
                                              getLoadStoreAlignment(&Copy)));
    if (Call)
      intersectAttributes(*Call, cast<CallBase>(Copy));
  }
  // Attributes go by position, and some copies may have their operands swapped.
  if (Call && Call->isCommutative())
    Call->setAttributes(Call->getAttributes()
                            .removeParamAttributes(Call->getContext(), 0)
                            .removeParamAttributes(Call->getContext(), 1));
}

} // namespace nestfold
