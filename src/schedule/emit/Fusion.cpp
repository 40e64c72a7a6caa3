#include "schedule/emit/Fusion.h"

#include "target/Platform.h"

#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/PatternMatch.h"

using namespace llvm;
using namespace llvm::PatternMatch;

namespace nestfold::schedule {

static constexpr StringLiteral UnfencedAttribute = "nestfold-unfenced";

void forbidFusion(Function &F) {
  // AVX-512 brings fused instructions with it.
  if (hasFeature(F, "+avx512f"))
    F.addFnAttr(UnfencedAttribute);
  for (Instruction &I : make_early_inc_range(instructions(F))) {
    if (!isa<FPMathOperator>(I))
      continue;
    I.setHasAllowContract(false);
    if (!match(&I, m_Intrinsic<Intrinsic::fmuladd>()))
      continue;
    IRBuilder<> B(&I);
    B.setFastMathFlags(I.getFastMathFlags());
    I.replaceAllUsesWith(B.CreateFAdd(
        B.CreateFMul(I.getOperand(0), I.getOperand(1)), I.getOperand(2)));
    I.eraseFromParent();
  }
}

bool fenceProducts(Function &F) {
  if (!F.hasFnAttribute(UnfencedAttribute))
    return false;
  F.removeFnAttr(UnfencedAttribute);
  for (Instruction &I : instructions(F)) {
    Type *Real = I.getType()->getScalarType();
    if ((I.getOpcode() != Instruction::FMul &&
         !match(&I, m_Intrinsic<Intrinsic::powi>())) ||
        (!Real->isFloatTy() && !Real->isDoubleTy()))
      continue;
    IRBuilder<> B(I.getNextNode());
    B.SetCurrentDebugLocation(I.getDebugLoc());
    CallInst *Fence = B.CreateArithmeticFence(&I, I.getType());
    I.replaceUsesWithIf(Fence, [&](Use &U) { return U.getUser() != Fence; });
  }
  return true;
}

} // namespace nestfold::schedule
