#include "reroll/straight/Excerpt.h"

#include "compat/IR.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/IR/DebugInfo.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Module.h"
#include "llvm/Transforms/Utils/GlobalStatus.h"
#include "llvm/Transforms/Utils/ValueMapper.h"

using namespace llvm;

namespace nestfold::straight {

namespace {

/// Declares each global when the first use of it is copied.
class Declarer final : public ValueMaterializer {
public:
  Declarer(Module &Into, const ValueToValueMapTy &Copies)
      : Into(Into), Copies(Copies) {}
  Value *materialize(Value *V) override;

private:
  Module &Into;
  const ValueToValueMapTy &Copies;
};

} // namespace

Value *Declarer::materialize(Value *V) {
  // The label of a function that is only declared is just some address.
  if (const auto *Label = dyn_cast<BlockAddress>(V);
      Label && !Copies.count(Label->getBasicBlock()))
    return new GlobalVariable(
        Into, Type::getInt8Ty(V->getContext()), /*isConstant=*/true,
        GlobalValue::ExternalLinkage, nullptr, "label", nullptr,
        GlobalValue::NotThreadLocal, V->getType()->getPointerAddressSpace());
  const auto *Old = dyn_cast<GlobalValue>(V);
  if (!Old)
    return nullptr;
  auto Linkage = Old->hasExternalWeakLinkage()
                     ? GlobalValue::ExternalWeakLinkage
                     : GlobalValue::ExternalLinkage;
  if (auto *Ty = dyn_cast<FunctionType>(Old->getValueType())) {
    Function *New = Function::Create(Ty, Linkage, Old->getAddressSpace(),
                                     Old->getName(), &Into);
    if (const auto *Like = dyn_cast<Function>(Old))
      New->copyAttributesFrom(Like);
    // A declaration has no personality, and no data before its code.
    New->deleteBody();
    New->setLinkage(Linkage);
    return New;
  }
  const auto *Like = dyn_cast<GlobalVariable>(Old);
  auto *New =
      new GlobalVariable(Into, Old->getValueType(), Like && Like->isConstant(),
                         Linkage, nullptr, Old->getName(), nullptr,
                         Old->getThreadLocalMode(), Old->getAddressSpace());
  if (Like)
    New->copyAttributesFrom(Like);
  return New;
}

/// Adds the constants that \p F uses, and their parts.
static void addConstants(const Function &F, SetVector<const Constant *> &Into) {
  size_t Next = Into.size();
  for (const Instruction &I : instructions(F))
    for (const Value *V : I.operand_values())
      if (isa<GlobalVariable, ConstantExpr, ConstantAggregate>(V))
        Into.insert(cast<Constant>(V));
  for (; Next < Into.size(); ++Next)
    if (!isa<GlobalValue, BlockAddress>(Into[Next]))
      for (const Value *Part : Into[Next]->operand_values())
        Into.insert(cast<Constant>(Part));
}

/// LLVM will fold the loads of such a variable, and so may delete code that the
/// back end could not compile.
static bool isNeverWritten(const GlobalVariable &Variable) {
  GlobalStatus Uses;
  return Variable.hasLocalLinkage() && !Variable.isConstant() &&
         !GlobalStatus::analyzeGlobal(&Variable, Uses) &&
         Uses.StoredType == GlobalStatus::NotStored;
}

/// The operands are still those of \p Body.
static void copyBody(const Function &Like, const Function &Body, Function &Into,
                     ValueToValueMapTy &Copies) {
  Into.copyAttributesFrom(&Like);
  Into.copyMetadata(&Like, 0);
  for (auto [Old, New] : zip(Body.args(), Into.args()))
    Copies[&Old] = &New;
  for (const BasicBlock &Block : Body)
    Copies[&Block] = cloneUnchanged(Block, Copies, Into);
  stripDebugInfo(Into);
}

std::unique_ptr<Module>
makeExcerpt(ArrayRef<const Function *> Functions, const Function &Body,
            function_ref<bool(const GlobalValue &)> MustStay) {
  const Module &Whole = *Body.getParent();
  auto M = std::make_unique<Module>(Whole.getName(), Whole.getContext());
  M->setDataLayout(Whole.getDataLayout());
  M->setTargetTriple(Whole.getTargetTriple());
  ValueToValueMapTy Copies;
  Declarer Globals(*M, Copies);
  ValueMapper Mapper(Copies, RF_None, nullptr, &Globals);
  auto Define = [&](const GlobalObject &Old) {
    auto &New = *cast<GlobalObject>(Mapper.mapValue(Old));
    if (!Old.isDiscardableIfUnused() || !MustStay(Old))
      New.setLinkage(Old.getLinkage());
  };

  // The variables of the function and of its draft are there for both.
  SetVector<const Constant *> Used;
  for (const Function *F : Functions) {
    Define(*F);
    addConstants(*F, Used);
  }
  addConstants(Body, Used);
  SmallVector<const GlobalVariable *> Variables;
  for (const Constant *C : Used)
    if (const auto *Old = dyn_cast<GlobalVariable>(C);
        Old && Old->hasInitializer()) {
      Define(*Variables.emplace_back(Old));
      if (isNeverWritten(*Old))
        cast<GlobalVariable>(Copies[Old])->setConstant(true);
    }
  // Only now, since `MustStay` would count the uses in a fresh copy.
  for (const Function *F : Functions)
    copyBody(*F, F == Functions.front() ? Body : *F, *cast<Function>(Copies[F]),
             Copies);
  for (const Function *F : Functions)
    Mapper.remapFunction(*cast<Function>(Copies[F]));
  for (const GlobalVariable *Old : Variables)
    cast<GlobalVariable>(Copies[Old])
        ->setInitializer(Mapper.mapConstant(*Old->getInitializer()));
  if (const NamedMDNode *Flags = Whole.getModuleFlagsMetadata())
    for (const MDNode *Flag : Flags->operands())
      M->getOrInsertModuleFlagsMetadata()->addOperand(Mapper.mapMDNode(*Flag));
  return M;
}

} // namespace nestfold::straight
