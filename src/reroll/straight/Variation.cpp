#include "reroll/straight/Variation.h"

#include "analysis/Target.h"

#include "llvm/Analysis/TargetTransformInfo.h"
#include "llvm/Analysis/VectorUtils.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/Module.h"
#include "llvm/Transforms/Utils/Local.h"

using namespace llvm;

namespace nestfold::straight {

/// What a latch says of its loop, apart from where it stands in the source.
static SmallVector<Metadata *> loopPropertiesOf(const Instruction &I) {
  SmallVector<Metadata *> Properties;
  if (const MDNode *ID = I.getMetadata(LLVMContext::MD_loop))
    for (Metadata *Property : drop_begin(ID->operands()))
      if (!isa_and_nonnull<DILocation>(Property))
        Properties.push_back(Property);
  return Properties;
}

bool areOneOperation(const Instruction &A, const Instruction &B) {
  if (A.isTerminator() && loopPropertiesOf(A) != loopPropertiesOf(B))
    return false;
  if (const auto *Switch = dyn_cast<SwitchInst>(&A))
    return A.isSameOperationAs(&B) &&
           equal(Switch->cases(), cast<SwitchInst>(B).cases(),
                 [](const auto &X, const auto &Y) {
                   return X.getCaseValue() == Y.getCaseValue();
                 });
  if (!isa<LoadInst, StoreInst>(A) && A.isSameOperationAs(&B))
    return !isa<CallInst>(A) || cast<CallInst>(A).getFunctionType() ==
                                    cast<CallInst>(B).getFunctionType();
  if (!isa<LoadInst, StoreInst>(A) ||
      !A.isSameOperationAs(&B, Instruction::CompareIgnoringAlignment))
    return false;
  // With the lesser alignment, or an address that is no longer a constant, the
  // back end could split the access.
  return !(A.isVolatile() || A.isAtomic()) ||
         std::min(getLoadStoreAlignment(&A), getLoadStoreAlignment(&B))
                 .value() >=
             A.getDataLayout().getTypeStoreSize(getLoadStoreType(&A));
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

bool mayBeTabulated(Constant &C, const Facts &Known) {
  if (Known.F.getFnAttribute("no-jump-tables").getValueAsBool() ||
      !Known.TTI.shouldBuildLookupTables())
    return false;
  if (isa<ConstantFP>(C))
    return keepsBitsInRegisters(*C.getType(), Known);
  if (isa<ConstantInt, ConstantPointerNull>(C))
    return true;
  // An address in position-independent data needs a relocation at run time.
  const auto *Global = dyn_cast<GlobalValue>(C.stripInBoundsConstantOffsets());
  return Global && !C.isThreadDependent() && !C.isDLLImportDependent() &&
         Known.F.getParent()->getPICLevel() == PICLevel::NotPIC &&
         Known.TTI.shouldBuildLookupTablesForConstant(&C);
}

} // namespace nestfold::straight
