// The rows of a matrix are all as long as its first.
//
//   for (k = 0; k < m[i].size(); k++)
//       =>   k < m[0].size(), which the guard checks for each i

#include "analysis/Lifter.h"

#include "llvm/Analysis/LoopInfo.h"
#include "llvm/IR/IntrinsicInst.h"

using namespace llvm;

namespace nestfold {

/// Whether the test that ends a loop's course comes from \p V in a few steps.
static bool limitsLoop(const Value &V, const LoopInfo &LI, unsigned Steps = 0) {
  constexpr unsigned MaxSteps = 6, MaxUsers = 6;
  if (Steps > MaxSteps || V.hasNUsesOrMore(MaxUsers))
    return false;
  return any_of(V.users(), [&](const User *U) {
    if (const auto *Branch = dyn_cast<BranchInst>(U)) {
      const Loop *L = LI.getLoopFor(Branch->getParent());
      return L && L->isLoopLatch(Branch->getParent());
    }
    return isa<CastInst, BinaryOperator, ICmpInst, MinMaxIntrinsic>(U) &&
           limitsLoop(*U, LI, Steps + 1);
  });
}

/// A load of the pointer that stands before \p Address in the same entry.
LoadInst *Lifter::pointerBefore(const Polynomial &Address) {
  constexpr unsigned MaxLoads = 64;
  int64_t Size = Known.DL.getPointerSize(), Step = commonStepOf(Address);
  unsigned Seen = 0;
  for (BasicBlock *Block : Here.blocks())
    for (Instruction &I : *Block) {
      auto *Load = dyn_cast<LoadInst>(&I);
      if (!Load || !Load->getType()->isPointerTy())
        continue;
      if (Step <= Size || ++Seen > MaxLoads)
        return nullptr;
      MaybeLifted From =
          read(*Load->getPointerOperand(), *Block, Reading::Bits);
      if (From && From->Value == Address - Size)
        return Load;
    }
  return nullptr;
}

/// \p Load may read the end of a row, or its length.
Lifter::MaybeLifted Lifter::lengthOfFirstRow(LoadInst &Load, Lifted From) {
  Polynomial First = inFirstIteration(From.Value, Symbols);
  if (!First.isInvariant() || !limitsLoop(Load, Known.LI))
    return std::nullopt;
  LoadInst *Start = pointerBefore(From.Value);
  MaybeLifted Row = Start ? definition(*Start) : std::nullopt;
  if (!Row || !Row->Value.asSymbol())
    return std::nullopt;
  bool IsEnd = Load.getType()->isPointerTy();
  auto FieldAt = [&](LoadInst &Like, const Polynomial &Address) {
    bool IsPointer = Like.getType()->isPointerTy();
    if (Address.isInvariant())
      From.Needs.readsFirst(Like);
    return Polynomial(Symbols.loaded(Like, Address, IsPointer,
                                     rangeOfType(Like.getType(), IsPointer)));
  };
  Polynomial Usual = FieldAt(Load, First);
  if (IsEnd) {
    Usual += Row->Value -
             FieldAt(*Start, First - int64_t(Known.DL.getPointerSize()));
    From.Needs.add(Row->Needs);
  }
  From.Needs.unchanged(Load);
  From.Needs.equal(FieldAt(Load, From.Value), Usual, Purpose::RowLengths,
                   Load.getParent());
  return Lifted{Usual, !IsEnd, IsEnd, From.Needs};
}

} // namespace nestfold
