#include "reroll/straight/RunSize.h"

#include "reroll/straight/WideShifts.h"

#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"

using namespace llvm;

namespace nestfold::straight {

/// What a double word takes more to shift by a variable than by a constant.
constexpr int WideShiftBytes = 48;

static int bytesOf(const Instruction &I) {
  if (isa<PHINode, TruncInst, BitCastInst, FreezeInst, PtrToIntInst,
          IntToPtrInst, UnreachableInst>(I) ||
      I.isLifetimeStartOrEnd() || I.isDroppable())
    return 0;
  if (isa<ZExtInst, SExtInst, GetElementPtrInst>(I))
    return 1;
  if (const auto *Branch = dyn_cast<BranchInst>(&I))
    return Branch->isConditional() ? 2 : 0;
  if (const auto *Call = dyn_cast<CallInst>(&I);
      Call && (!Call->getIntrinsicID() || isa<MemIntrinsic>(Call)))
    return 4 + 2 * int(Call->arg_size());
  Type *Ty = isa<StoreInst>(I) ? I.getOperand(0)->getType() : I.getType();
  if (Ty->isFPOrFPVectorTy())
    return 4;
  return Ty->getScalarSizeInBits() > I.getDataLayout().getPointerSizeInBits()
             ? 4
             : 3;
}

int bytesOfSteps(const Listing &Code, unsigned Begin, unsigned End) {
  int Bytes = 0;
  for (unsigned At = Begin; At < End; ++At)
    Bytes += bytesOf(Code[At]);
  return Bytes;
}

/// Whether \p Address is only loaded from and stored to, at fixed offsets.
static bool isNeverIndexed(const Value &Address) {
  return all_of(Address.users(), [&](const User *U) {
    const auto *Offset = dyn_cast<GetElementPtrInst>(U);
    return Offset ? Offset->hasAllConstantIndices() && isNeverIndexed(*Offset)
                  : getLoadStorePointerOperand(U) == &Address ||
                        isa<LifetimeIntrinsic>(U);
  });
}

int bytesOfFunction(const Function &F) {
  SmallPtrSet<const Value *, 8> InRegisters;
  int Bytes = 0;
  for (const Instruction &I : instructions(F)) {
    const Value *Address = getLoadStorePointerOperand(&I);
    if (isa<AllocaInst>(I) && isNeverIndexed(I))
      InRegisters.insert(&I);
    else if (Address ? !InRegisters.contains(getUnderlyingObject(Address))
                     : !isa<AllocaInst, GetElementPtrInst>(I))
      Bytes += bytesOf(I);
  }
  return Bytes;
}

/// What a copy spends on a constant of its own that no immediate holds.
static int bytesOfLiteral(const Series &Rule, const DataLayout &DL) {
  if (Rule.Kind != Series::Table)
    return 0;
  int Entry = DL.getTypeAllocSize(Rule.Entries[0]->getType()).getFixedValue();
  return Entry < 2 ? 0 : Entry;
}

int bytesSaved(const Run &R, const Listing &Code) {
  const Window &Where = R.Where;
  const DataLayout &DL = Code[0].getDataLayout();
  int Saved = bytesOfSteps(Code, Where.position(1, 0), Where.end()) - LoopBytes;
  for (const PatternNode *Step : R.Found.Operations) {
    for (auto [U, Input] : zip(Step->model().operands(), Step->Operands)) {
      if (!Input || !Input->Rule)
        continue;
      Saved += bytesOfLiteral(*Input->Rule, DL) * int(Where.Copies);
      // A stored constant passes through a register.
      if (isa<StoreInst>(Step->model()))
        Saved += 2 * int(Where.Copies);
      if (isWideShiftAmount(U))
        Saved -= WideShiftBytes;
    }
    for (const PatternNode *Passed : Step->ExitValues)
      Saved += Passed->Rule ? 4 * int(Where.Copies) : 0;
  }
  for (const PatternNode &N : R.Found.Nodes) {
    if (N.Rule)
      Saved -= N.Rule->bytes(DL);
    else if (N.Kind == PatternNode::Carried)
      Saved -= ageOf(N) > 1 || isa<PoisonValue>(N.entering()) ? 4 : 1;
  }
  return Saved;
}

Gain rate(int Saved, const Listing &Code, unsigned Begin, unsigned End) {
  if (Saved >= 24 && 3 * Saved >= bytesOfSteps(Code, Begin, End))
    return Gain::Clear;
  return Saved >= 4 ? Gain::Likely : Gain::Any;
}

} // namespace nestfold::straight
