#include "schedule/SplitEntry.h"

#include "schedule/emit/Outliner.h"

#include "llvm/ADT/DepthFirstIterator.h"
#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/PatternMatch.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"
#include "llvm/Transforms/Utils/Cloning.h"

using namespace llvm;
using namespace PatternMatch;

namespace nestfold::schedule {

using BlockSet = df_iterator_default_set<BasicBlock *>;

/// Whether a copy of \p F, called from it, does what \p F would have done.
static bool canDelegate(Function &F) {
  auto OwnsMemory = [](const Argument &A) {
    return A.hasPassPointeeByValueCopyAttr() || A.hasSwiftErrorAttr() ||
           A.hasNestAttr();
  };
  auto SeesFrame = [](const Instruction &I) {
    const auto *Call = dyn_cast<CallBase>(&I);
    return isa<AllocaInst>(I) || I.getParent()->hasAddressTaken() ||
           (Call &&
            (Call->isInlineAsm() || Call->isMustTailCall() ||
             is_contained(
                 {Intrinsic::returnaddress, Intrinsic::addressofreturnaddress,
                  Intrinsic::frameaddress, Intrinsic::sponentry},
                 Intrinsic::IndependentIntrinsics(Call->getIntrinsicID()))));
  };
  return !F.isVarArg() && !F.hasGC() && !F.hasPrefixData() &&
         !F.hasPrologueData() &&
         is_contained({CallingConv::C, CallingConv::Fast},
                      F.getCallingConv()) &&
         none_of(F.getAttributes().getFnAttrs(), describesEntry) &&
         none_of(F.args(), OwnsMemory) && none_of(instructions(F), SeesFrame);
}

/// The branch on whether \p Guard ran a version, if nothing happens before it.
static BranchInst *branchAfter(CallInst &Guard) {
  auto *Branch = dyn_cast<BranchInst>(Guard.getParent()->getTerminator());
  return Branch && Branch->isConditional() &&
                 match(Branch->getCondition(),
                       m_ExtractValue<0>(m_Specific(&Guard)))
             ? Branch
             : nullptr;
}

/// Finds the blocks that lead to \p Guards. Fails unless they can run twice,
/// and they and what follows a version are small.
static bool findEntry(ArrayRef<CallInst *> Guards, BlockSet &Before) {
  constexpr size_t MaxPerGuard = 96;
  BlockSet After;
  size_t Size = 0;
  for (CallInst *Guard : Guards) {
    BranchInst *Branch = branchAfter(*Guard);
    if (!Branch)
      return false;
    for (BasicBlock *Block :
         inverse_depth_first_ext(Guard->getParent(), Before)) {
      Size += Block->sizeWithoutDebug();
      if (!isa<BranchInst>(Block->getTerminator()) ||
          any_of(*Block, [&](Instruction &I) {
            return I.mayHaveSideEffects() && !isa<AssumeInst>(I) &&
                   !is_contained(Guards, &I);
          }))
        return false;
    }
    for (BasicBlock *Block : depth_first_ext(Branch->getSuccessor(0), After))
      Size += Block->sizeWithoutDebug();
  }
  return Size <= MaxPerGuard * Guards.size() &&
         none_of(After,
                 [&](BasicBlock *Block) { return Before.contains(Block); });
}

/// A copy of \p F in which no version ever runs.
static Function &copyWithoutGuards(Function &F, ArrayRef<CallInst *> Guards) {
  ValueToValueMapTy Copies;
  Function &Original = *CloneFunction(&F, Copies);
  Original.removeFromParent();
  F.getParent()->getFunctionList().insertAfter(F.getIterator(), &Original);
  Original.setName(F.getName() + ".original");
  Original.setLinkage(GlobalValue::InternalLinkage);
  Original.setDLLStorageClass(GlobalValue::DefaultStorageClass);
  Original.setUnnamedAddr(GlobalValue::UnnamedAddr::Global);
  Original.setComdat(F.getComdat());
  for (unsigned Kind : {LLVMContext::MD_type, LLVMContext::MD_kcfi_type,
                        LLVMContext::MD_func_sanitize})
    Original.eraseMetadata(Kind);
  for (CallInst *Guard : Guards) {
    auto *Copy = cast<Instruction>(Copies[Guard]);
    Copy->replaceAllUsesWith(Constant::getNullValue(Copy->getType()));
    Copy->eraseFromParent();
  }
  return Original;
}

static BasicBlock &jumpTo(Function &Original, Function &F) {
  IRBuilder<> B(BasicBlock::Create(F.getContext(), "original", &F));
  if (DISubprogram *Described = F.getSubprogram())
    B.SetCurrentDebugLocation(DILocation::get(
        F.getContext(), Described->getScopeLine(), 0, Described));
  CallInst *Call = B.CreateCall(
      &Original, SmallVector<Value *>(make_pointer_range(F.args())));
  Call->setAttributes(F.getAttributes().removeFnAttributes(F.getContext()));
  if (F.hasFnAttribute(Attribute::StrictFP))
    Call->addFnAttr(Attribute::StrictFP);
  Call->setCallingConv(F.getCallingConv());
  Call->setTailCall();
  B.CreateRet(F.getReturnType()->isVoidTy() ? nullptr : Call);
  return *B.GetInsertBlock();
}

Function *splitEntry(Function &F, ArrayRef<CallInst *> Guards) {
  BlockSet Before;
  if (!canDelegate(F) || !findEntry(Guards, Before))
    return nullptr;

  Function &Original = copyWithoutGuards(F, Guards);
  BasicBlock &Jump = jumpTo(Original, F);
  for (BasicBlock &Block : F) {
    if (!Before.contains(&Block))
      continue;
    Instruction *Branch = Block.getTerminator();
    bool Ran = any_of(
        Guards, [&](CallInst *Guard) { return Guard->getParent() == &Block; });
    for (unsigned Edge : seq<unsigned>(Ran, Branch->getNumSuccessors()))
      if (BasicBlock *To = Branch->getSuccessor(Edge); !Before.contains(To)) {
        To->removePredecessor(&Block, /*KeepOneInputPHIs=*/true);
        Branch->setSuccessor(Edge, &Jump);
      }
  }
  EliminateUnreachableBlocks(F);

  return &Original;
}

} // namespace nestfold::schedule
