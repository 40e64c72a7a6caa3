#include "check/Isolate.h"

#include "compat/IR.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/Analysis/TargetLibraryInfo.h"
#include "llvm/Analysis/TargetTransformInfo.h"
#include "llvm/ExecutionEngine/Orc/JITTargetMachineBuilder.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/PassInstrumentation.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/TargetSelect.h"
#include "llvm/TargetParser/Host.h"
#include "llvm/Transforms/Scalar/ScalarizeMaskedMemIntrin.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"
#include "llvm/Transforms/Utils/BuildLibCalls.h"
#include "llvm/Transforms/Utils/Cloning.h"
#include "llvm/Transforms/Utils/Local.h"
#include "llvm/Transforms/Utils/LowerAtomic.h"
#include "llvm/Transforms/Utils/PromoteMemToReg.h"

using namespace llvm;

namespace nestfold::check {

/// Callees past this many instructions become stubs.
constexpr unsigned CalleeBudget = 4000;
/// A function past this many takes too long to compile.
constexpr unsigned FunctionBudget = 20000;
constexpr unsigned InliningDepth = 6;

static Error tooLarge() {
  return createStringError("it has more than %u instructions", FunctionBudget);
}

/// Deletes every body but those of \p Root and of the callees that \p Runs.
static void keepCallees(Function &Root, function_ref<bool(Function &)> Runs) {
  Module &M = *Root.getParent();
  for (GlobalAlias &Alias : make_early_inc_range(M.aliases())) {
    Alias.replaceAllUsesWith(Alias.getAliasee());
    Alias.eraseFromParent();
  }
  SetVector<Function *> Kept;
  Kept.insert(&Root);
  for (unsigned Next = 0; Next < Kept.size(); ++Next)
    for (Instruction &I : instructions(*Kept[Next]))
      if (auto *Call = dyn_cast<CallBase>(&I))
        if (Function *Callee = Call->getCalledFunction())
          if (!Callee->isDeclaration() && !Callee->isVarArg() &&
              !Kept.contains(Callee) && Runs(*Callee))
            Kept.insert(Callee);
  for (Function &F : M) {
    F.setComdat(nullptr);
    if (!F.isDeclaration())
      F.addFnAttr(HadBody);
    if (!Kept.contains(&F))
      F.deleteBody();
  }
}

/// Inlines into \p After the functions that \p Before does not use, such as an
/// outlined fast version. The search then covers and steers to their blocks.
static Error inlineNewCallees(const Module &Before, Function &After) {
  auto IsNew = [&](Function &Callee) {
    const Function *Earlier = Before.getFunction(Callee.getName());
    return &Callee != &After && !Callee.isDeclaration() &&
           (!Earlier || Earlier->use_empty());
  };
  uint64_t Size = After.getInstructionCount();
  for (unsigned Depth = 0; Depth < InliningDepth; ++Depth) {
    SmallVector<CallBase *> Calls;
    for (Instruction &I : instructions(After))
      if (auto *Call = dyn_cast<CallBase>(&I))
        if (Function *Callee = Call->getCalledFunction();
            Callee && IsNew(*Callee))
          Calls.push_back(Call);
    for (CallBase *Call : Calls) {
      Size += Call->getCalledFunction()->getInstructionCount();
      if (Size > FunctionBudget)
        return tooLarge();
      InlineFunctionInfo Details;
      InlineFunction(*Call, Details);
    }
  }
  return Error::success();
}

/// One version may have been told what `strlen` does, and the other not yet.
static void describeLibraryCalls(Module &M) {
  TargetLibraryInfoImpl Names(tripleOf(M));
  TargetLibraryInfo Library(Names);
  for (Function &F : M)
    if (F.isDeclaration())
      inferNonMandatoryLibFuncAttrs(F, Library);
}

static void dropUnusedGlobals(Module &M) {
  for (GlobalVariable &Variable : M.globals()) {
    Variable.setComdat(nullptr);
    if (!Variable.isConstant() && Variable.hasInitializer())
      Variable.setInitializer(Constant::getNullValue(Variable.getValueType()));
  }
  for (bool Dropped = true; std::exchange(Dropped, false);) {
    SmallVector<GlobalValue *> Unused;
    for (GlobalValue &Global : M.global_values()) {
      Global.removeDeadConstantUsers();
      if (Global.use_empty() &&
          (!isa<Function>(Global) || Global.isDeclaration()))
        Unused.push_back(&Global);
    }
    for (GlobalValue *Global : Unused)
      Global->eraseFromParent();
    Dropped = !Unused.empty();
  }
  // The two versions' globals are matched by name.
  for (GlobalValue &Global : M.global_values())
    if (!Global.hasName())
      Global.setName("unnamed");
  M.setModuleInlineAsm("");
}

static void copyByValueParameters(Function &F) {
  IRBuilder<> Builder(&F.getEntryBlock().front());
  for (Argument &Parameter : F.args())
    if (Type *Contents = Parameter.getParamByValType()) {
      AllocaInst *Copy = Builder.CreateAlloca(Contents);
      Copy->setAlignment(
          std::max(Copy->getAlign(), Parameter.getParamAlign().valueOrOne()));
      // Field by field, so that a pointer in it is read as a pointer.
      Parameter.replaceAllUsesWith(Copy);
      Builder.CreateStore(
          Builder.CreateAlignedLoad(Contents, &Parameter, Align(1)), Copy);
    }
}

static void lowerIntrinsic(IntrinsicInst &Call) {
  IRBuilder<> Builder(&Call);
  switch (Call.getIntrinsicID()) {
  case Intrinsic::fmuladd:
    // Whether it is fused is the back end's choice, and must be the same twice.
    Builder.setFastMathFlags(Call.getFastMathFlags());
    Call.replaceAllUsesWith(Builder.CreateFAdd(
        Builder.CreateFMul(Call.getOperand(0), Call.getOperand(1)),
        Call.getOperand(2)));
    break;
  case Intrinsic::threadlocal_address:
  case Intrinsic::launder_invariant_group:
  case Intrinsic::strip_invariant_group:
    Call.replaceAllUsesWith(Call.getOperand(0));
    break;
  case Intrinsic::stacksave:
  case Intrinsic::invariant_start:
    Call.replaceAllUsesWith(Constant::getNullValue(Call.getType()));
    break;
  case Intrinsic::stackrestore:
  case Intrinsic::invariant_end:
  case Intrinsic::lifetime_start:
  case Intrinsic::lifetime_end:
  case Intrinsic::prefetch:
  case Intrinsic::sideeffect:
  case Intrinsic::pseudoprobe:
  case Intrinsic::var_annotation:
    break;
  default:
    if (!isFakeUse(Call))
      return;
  }
  Call.eraseFromParent();
}

/// Gives a rewrite a fresh block of just the size that it claims from the pool
/// of working memory, whose slots are then always free.
static void replacePool(Function &F) {
  for (Instruction &I : make_early_inc_range(instructions(F))) {
    if (!I.hasMetadata("nestfold.pool"))
      continue;
    if (auto *Claim = dyn_cast<AssumeInst>(&I)) {
      ArrayRef<Use> BlockAndSize = Claim->getOperandBundleAt(0).Inputs;
      IRBuilder<> Builder(Claim);
      BlockAndSize[0].get()->replaceAllUsesWith(
          Builder.CreateAlloca(Builder.getInt8Ty(), BlockAndSize.back()));
    } else if (!I.use_empty()) {
      I.replaceAllUsesWith(Constant::getNullValue(I.getType()));
    }
    I.eraseFromParent();
  }
}

static void simplify(Function &F) {
  replacePool(F);
  // No stub throws.
  for (BasicBlock &Block : F)
    if (auto *Invoke = dyn_cast<InvokeInst>(Block.getTerminator()))
      changeToCall(Invoke);
  SmallVector<BasicBlock *> Unreachable;
  DominatorTree Dominators(F);
  for (BasicBlock &Block : F)
    if (!Dominators.isReachableFromEntry(&Block))
      Unreachable.push_back(&Block);
  DeleteDeadBlocks(Unreachable);
  F.setPersonalityFn(nullptr);

  for (Instruction &I : make_early_inc_range(instructions(F)))
    if (auto *Call = dyn_cast<IntrinsicInst>(&I))
      lowerIntrinsic(*Call);
  copyByValueParameters(F);

  SmallVector<AllocaInst *> Variables;
  for (Instruction &I : F.getEntryBlock())
    if (auto *Slot = dyn_cast<AllocaInst>(&I); Slot && isAllocaPromotable(Slot))
      Variables.push_back(Slot);
  PromoteMemToReg(Variables, Dominators);
}

static bool isSupported(const Type *T) {
  if (const auto *Vector = dyn_cast<FixedVectorType>(T))
    return Vector->getNumElements() <= 64 &&
           isSupported(Vector->getElementType());
  if (T->isAggregateType())
    return all_of(T->subtypes(), isSupported);
  if (T->isPointerTy())
    return T->getPointerAddressSpace() == 0;
  return T->isIntegerTy() || T->isFloatingPointTy() || T->isVoidTy();
}

static Error requireRunnable(Function &F) {
  for (Instruction &I : instructions(F)) {
    if (isa<CallBrInst, IndirectBrInst, VAArgInst>(I))
      return createStringError("it uses %s", I.getOpcodeName());
    if (!isSupported(I.getType()))
      return createStringError(formatv("it uses the type {0}", *I.getType()));
  }
  return Error::success();
}

static DataLayout hostLayout() {
  InitializeNativeTarget();
  return cantFail(cantFail(orc::JITTargetMachineBuilder::detectHost())
                      .getDefaultDataLayoutForTarget());
}

Error isolate(Function &Before, Function &After) {
  Triple Host(sys::getProcessTriple());
  for (Function *Root : {&Before, &After}) {
    Triple Target = tripleOf(*Root->getParent());
    if (!Target.str().empty() && Target.getArch() != Host.getArch())
      return createStringError("it is built for " + Target.getArchName() +
                               ", and this machine is " + Host.getArchName());
    if (Root->getDataLayout().isDefault())
      Root->getParent()->setDataLayout(hostLayout());
    if (Target.str().empty())
      Root->getParent()->setTargetTriple(spelled(Host));
    if (Root->getInstructionCount() > FunctionBudget)
      return tooLarge();
  }

  unsigned Spent = 0;
  StringSet<> Stubbed;
  keepCallees(Before, [&](Function &Callee) {
    unsigned Size = Callee.getInstructionCount();
    if (Spent + Size > CalleeBudget) {
      Stubbed.insert(Callee.getName());
      return false;
    }
    Spent += Size;
    return true;
  });
  if (Error TooLarge = inlineNewCallees(*Before.getParent(), After))
    return TooLarge;
  keepCallees(After, [&](Function &Callee) {
    return !Stubbed.contains(Callee.getName());
  });

  for (Function *Root : {&Before, &After}) {
    for (Function &F : *Root->getParent())
      if (!F.isDeclaration()) {
        simplify(F);
        if (Error Unsupported = requireRunnable(F))
          return Unsupported;
      }
    dropUnusedGlobals(*Root->getParent());
    describeLibraryCalls(*Root->getParent());
  }
  return Error::success();
}

void lowerAccesses(Function &F) {
  // Without a target, no masked access is legal.
  FunctionAnalysisManager Analyses;
  Analyses.registerPass([] { return PassInstrumentationAnalysis(); });
  Analyses.registerPass([] { return TargetIRAnalysis(); });
  Analyses.registerPass([] { return DominatorTreeAnalysis(); });
  ScalarizeMaskedMemIntrinPass().run(F, Analyses);

  for (Instruction &I : make_early_inc_range(instructions(F))) {
    if (!isa<AtomicRMWInst, AtomicCmpXchgInst>(I))
      continue;
    // The fence stands for it among the events whose order is compared.
    IRBuilder<>(&I).CreateFence(AtomicOrdering::SequentiallyConsistent);
    if (auto *Update = dyn_cast<AtomicRMWInst>(&I))
      lowerAtomicRMWInst(Update);
    else
      lowerAtomicCmpXchgInst(cast<AtomicCmpXchgInst>(&I));
  }
}

} // namespace nestfold::check
