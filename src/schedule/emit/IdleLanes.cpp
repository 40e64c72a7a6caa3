#include "schedule/emit/IdleLanes.h"

#include "compat/IR.h"
#include "form/LoopMarks.h"

#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"

using namespace llvm;

namespace nestfold::schedule {

bool fillPairedDivisions(Function &F) {
  // Other targets have registers of that size.
  if (!tripleOf(*F.getParent()).isX86() ||
      !(isGenerated(F) || hasRewrittenLoop(F)))
    return false;
  bool Changed = false;
  Type *Pair = FixedVectorType::get(Type::getFloatTy(F.getContext()), 2);
  for (Instruction &I : make_early_inc_range(instructions(F))) {
    if (I.getOpcode() != Instruction::FDiv || I.getType() != Pair)
      continue;
    IRBuilder<> B(&I);
    auto Repeated = [&](Value *V) {
      Value *Whole = B.CreateShuffleVector(V, {0, 1, 0, 1});
      return B.CreateArithmeticFence(Whole, Whole->getType());
    };
    Value *Dividend = Repeated(I.getOperand(0));
    Value *Whole = B.CreateFDivFMF(Dividend, Repeated(I.getOperand(1)), &I);
    I.replaceAllUsesWith(B.CreateShuffleVector(Whole, {0, 1}));
    I.eraseFromParent();
    Changed = true;
  }
  return Changed;
}

} // namespace nestfold::schedule
