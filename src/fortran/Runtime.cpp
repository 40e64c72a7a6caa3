#include "fortran/Runtime.h"

#include "form/LoopMarks.h"

#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/IR/OptBisect.h"

using namespace llvm;

namespace nestfold::fortran {

/// In \p Parameters, 0 stands for a pointer and any other number for an integer
/// of that width.
static bool calls(const Value &V, StringRef Name,
                  ArrayRef<unsigned> Parameters) {
  const auto *Call = dyn_cast<CallInst>(&V);
  const Function *Callee = Call ? Call->getCalledFunction() : nullptr;
  return Callee && Callee->isDeclaration() && Callee->getName() == Name &&
         Call->arg_size() == Parameters.size() &&
         all_of_zip(Call->args(), Parameters, [](const Use &U, unsigned Bits) {
           return Bits ? U->getType()->isIntegerTy(Bits)
                       : U->getType() == PointerType::get(U->getContext(), 0);
         });
}

bool isAssign(const Value &V) {
  return V.getType()->isVoidTy() && calls(V, "_FortranAAssign", {0, 0, 0, 32});
}

bool isSpread(const Value &V) {
  return V.getType()->isVoidTy() &&
         calls(V, "_FortranASpread", {0, 0, 32, 64, 0, 32});
}

bool isMalloc(const Value &V) {
  return V.getType()->isPointerTy() && calls(V, "malloc", {64});
}

bool isFree(const Value &V) { return calls(V, "free", {0U}); }

bool mayRewrite(const Instruction &I) {
  OptPassGate &Gate = I.getContext().getOptPassGate();
  return !Gate.isEnabled() ||
         Gate.shouldRunPass("nestfold-fortran",
                            "an array statement in " +
                                I.getFunction()->getName().str());
}

CallInst *callHelper(IRBuilderBase &B, const Twine &Name, Type *Result,
                     ArrayRef<Value *> Arguments,
                     function_ref<void(IRBuilderBase &, Function &)> Define) {
  Function &Caller = *B.GetInsertBlock()->getParent();
  Module &M = *Caller.getParent();
  std::string Symbol = ("nestfold." + Name).str();
  Function *Helper = M.getFunction(Symbol);
  if (!Helper) {
    auto Types =
        map_to_vector(Arguments, [](Value *V) { return V->getType(); });
    Helper = Function::Create(FunctionType::get(Result, Types, false),
                              GlobalValue::InternalLinkage, Symbol, M);
    // flang compiles all functions of a module alike.
    for (Attribute Setting : Caller.getAttributes().getFnAttrs())
      if (Setting.isStringAttribute() ||
          Setting.hasAttribute(Attribute::UWTable))
        Helper->addFnAttr(Setting);
    markGenerated(*Helper);
    IRBuilder<> Body(BasicBlock::Create(M.getContext(), "", Helper));
    Define(Body, *Helper);
  }
  return B.CreateCall(Helper, Arguments);
}

void continueIf(IRBuilderBase &B, Value *Condition, BasicBlock *Otherwise) {
  if (PatternMatch::match(Condition, PatternMatch::m_One()))
    return;
  BasicBlock *Here = B.GetInsertBlock();
  BasicBlock *Next = BasicBlock::Create(B.getContext(), "", Here->getParent(),
                                        Here->getNextNode());
  B.CreateCondBr(Condition, Next, Otherwise);
  B.SetInsertPoint(Next);
}

} // namespace nestfold::fortran
