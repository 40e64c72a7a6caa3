#include "schedule/emit/Pool.h"

#include "compat/IR.h"
#include "form/SharedState.h"
#include "target/Platform.h"

#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/IntrinsicsAArch64.h"
#include "llvm/IR/Module.h"
#include "llvm/TargetParser/ARMTargetParser.h"

using namespace llvm;

namespace nestfold::schedule {

// Objects of different releases are linked together, so a change to the layout
// needs a new name.
//
//   struct { char *Memory; int Taken[Slots]; } __nestfold_pool_v1;
static constexpr StringLiteral PoolName = "__nestfold_pool_v1";
static constexpr int64_t Slots = 8;
/// The last slot is this many times as large as each of the others.
static constexpr int64_t LastSlotFactor = 8;

static int64_t slotBytes(const DataLayout &DL) {
  return DL.getPointerSizeInBits() < 64 ? 1 << 20 : 4 << 20;
}

/// Elsewhere, an atomic exchange may be a call to a library.
static bool exchangesInline(const Function &F) {
  Triple Target = tripleOf(*F.getParent());
  if (Target.isARM() || Target.isThumb())
    return ARM::parseArchVersion(Target.getArchName()) >= 7;
  if (Target.isRISCV())
    return hasFeature(F, "+a");
  return Target.isX86() || Target.isAArch64() || Target.isPPC64() ||
         Target.isSystemZ() || Target.isLoongArch64();
}

int64_t stackCapacity(const Function &F) {
  // A kernel's stack is small, and on Windows a frame of a page calls __chkstk.
  const Module &Unit = *F.getParent();
  Triple Target = tripleOf(Unit);
  if (Unit.getDataLayout().getAllocaAddrSpace())
    return 0;
  bool IsTight = Target.isOSWindows() || Target.isUEFI() ||
                 Unit.getCodeModel() == CodeModel::Kernel;
  return IsTight ? 1024 : 4096;
}

int64_t poolCapacity(const Function &F) {
  // A slot that passes between threads would hide their races from TSan.
  bool HasPool = isHosted(F) && exchangesInline(F) &&
                 F.getParent()->getCodeModel() != CodeModel::Tiny &&
                 !F.hasFnAttribute(Attribute::SanitizeThread);
  return HasPool ? LastSlotFactor * slotBytes(F.getDataLayout()) : 0;
}

static GlobalVariable &poolOf(Module &Unit) {
  if (GlobalVariable *Known = Unit.getNamedGlobal(PoolName))
    return *Known;
  LLVMContext &Context = Unit.getContext();
  auto Zeros = [&](unsigned Bits, int64_t Count) {
    return Constant::getNullValue(
        ArrayType::get(Type::getIntNTy(Context, Bits), Count));
  };
  GlobalVariable &Memory = defineMerged(
      Unit, PoolName + "_memory",
      Zeros(8, (Slots - 1 + LastSlotFactor) * slotBytes(Unit.getDataLayout())));
  // This puts it after all other data, outside the 2 GiB that code can reach.
  // Hence the pointer to it.
  if (tripleOf(Unit).getArch() == Triple::x86_64)
    Memory.setCodeModel(CodeModel::Large);
  return defineMerged(Unit, PoolName,
                      ConstantStruct::getAnon({&Memory, Zeros(32, Slots)}));
}

/// By this mark, `nestfold check` tells the pool from the program's memory.
static Instruction *mark(Instruction *I) {
  I->setMetadata("nestfold.pool", MDNode::get(I->getContext(), {}));
  return I;
}

/// Sets \p Flag. The result is zero if that claimed it.
static Value *exchange(CodeBuilder &B, Value *Flag, const Function &F) {
  if (!hasFeature(F, "+outline-atomics") || hasFeature(F, "+lse"))
    return mark(B.CreateAtomicRMW(AtomicRMWInst::Xchg, Flag, B.getInt32(1),
                                  Align(4), AtomicOrdering::Acquire));
  // AArch64 would call a helper. A store that fails counts as a taken slot.
  auto Exclusive = [&](Intrinsic::ID Which, ArrayRef<Value *> Operands) {
    CallInst *Call = B.CreateIntrinsic(Which, Flag->getType(), Operands);
    Call->addParamAttr(
        Operands.size() - 1,
        Attribute::get(B.getContext(), Attribute::ElementType, B.getInt32Ty()));
    return mark(Call);
  };
  Value *Old = Exclusive(Intrinsic::aarch64_ldaxr, Flag);
  Value *Failed = Exclusive(Intrinsic::aarch64_stxr, {B.getInt64(1), Flag});
  return B.CreateOr(B.CreateTrunc(Old, B.getInt32Ty()), Failed);
}

PoolSlot claimSlot(CodeBuilder &B, Value &Bytes, BasicBlock &Busy) {
  Function &F = B.function();
  GlobalVariable &Pool = poolOf(*F.getParent());
  Value *Size = B.getInt64(slotBytes(F.getDataLayout()));
  auto FlagOf = [&](Value *Slot) {
    return B.CreateGEP(Pool.getValueType(), &Pool,
                       {B.getInt32(0), B.getInt32(1), Slot});
  };

  Value *None = B.getInt64(-1), *Last = B.getInt64(Slots - 1);
  AllocaInst *Claimed = B.variable(None);
  Value *First =
      B.CreateSelect(B.CreateICmpULE(&Bytes, Size), B.getInt64(0), Last);
  B.loop(First, Last, 1, "claim", B.finalProperties(), [&](Value *Slot) {
    B.when(B.CreateICmpEQ(B.get(Claimed), None), [&] {
      B.set(Claimed,
            B.CreateSelect(B.CreateIsNull(exchange(B, FlagOf(Slot), F)), Slot,
                           None));
    });
  });
  Value *Slot = B.get(Claimed);
  B.leaveUnless(*B.CreateICmpNE(Slot, None), Busy);

  Value *Block = B.CreatePtrAdd(mark(B.CreateLoad(B.getPtrTy(), &Pool)),
                                B.CreateMul(Slot, Size), "slot");
  // Any offset is aligned to a byte, so this claims nothing. It carries the
  // size.
  mark(B.CreateAssumption(
      B.getTrue(),
      OperandBundleDef("align",
                       std::vector<Value *>{Block, B.getInt64(1), &Bytes})));
  return {Block, FlagOf(Slot)};
}

void releaseSlot(IRBuilderBase &B, const PoolSlot &Slot) {
  StoreInst *Release = B.CreateAlignedStore(B.getInt32(0), Slot.Flag, Align(4));
  Release->setAtomic(AtomicOrdering::Release);
  mark(Release);
}

} // namespace nestfold::schedule
