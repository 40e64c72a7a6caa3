#include "reroll/straight/Regularize.h"

#include "analysis/Effects.h"
#include "compat/Containers.h"
#include "compat/IR.h"

#include "llvm/Analysis/AliasAnalysis.h"
#include "llvm/Analysis/InstructionSimplify.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Instructions.h"
#include "llvm/IR/PatternMatch.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"
#include "llvm/Transforms/Utils/Local.h"
#include "llvm/Transforms/Utils/PromoteMemToReg.h"

using namespace llvm;

namespace nestfold::straight {

void joinBlocks(Function &F) {
  for (BasicBlock &Block : make_early_inc_range(F))
    MergeBlockIntoPredecessor(&Block);
}

static bool holdsOneType(const AllocaInst &Slot) {
  return Slot.getAllocatedType()->isSingleValueType() &&
         all_of(Slot.users(), [&](const User *U) {
           return !isa<LoadInst, StoreInst>(U) ||
                  getLoadStoreType(U) == Slot.getAllocatedType();
         });
}

SmallVector<AllocaInst *> variablesOf(Function &F) {
  SmallVector<AllocaInst *> Variables;
  for (Instruction &I : F.getEntryBlock())
    if (auto *Slot = dyn_cast<AllocaInst>(&I);
        Slot && isAllocaPromotable(Slot) && holdsOneType(*Slot))
      Variables.push_back(Slot);
  return Variables;
}

/// Null for a variable with several.
using OnlyStores = DenseMap<const Value *, StoreInst *>;

/// Adds the instructions that give \p Root, operands first. Returns whether
/// they would give the same at \p Later, in their own block.
static bool collectMovable(Value &Root, const Instruction &Later,
                           const OnlyStores &Stores,
                           SmallVectorImpl<Instruction *> &Into,
                           unsigned Depth = 0) {
  constexpr unsigned MaxDepth = 4;
  auto *I = dyn_cast<Instruction>(&Root);
  if (!I)
    return true;
  if (!I->hasOneUse() || I->getParent() != Later.getParent())
    return false;
  if (auto *Load = dyn_cast<LoadInst>(I)) {
    const StoreInst *Store = Stores.lookup(Load->getPointerOperand());
    if (!Store ||
        (Store->getParent() == I->getParent() && I->comesBefore(Store)))
      return false;
  } else if (Depth == MaxDepth || !isa<BinaryOperator, CastInst>(I) ||
             I->isIntDivRem() || mayRaiseFPException(*I) ||
             !all_of(I->operand_values(), [&](Value *V) {
               return collectMovable(*V, Later, Stores, Into, Depth + 1);
             })) {
    return false;
  }
  Into.push_back(I);
  return true;
}

void substituteTemporaries(Function &F) {
  SmallVector<AllocaInst *> Variables = variablesOf(F);
  OnlyStores Stores;
  for (AllocaInst *Slot : Variables)
    for (User *U : Slot->users())
      if (auto *Store = dyn_cast<StoreInst>(U))
        if (auto [Entry, IsNew] = Stores.try_emplace(Slot, Store); !IsNew)
          Entry->second = nullptr;

  // All are judged before one moves, which makes LLVM number the block again.
  struct Move {
    LoadInst *Read;
    StoreInst *Write;
    SmallVector<Instruction *> Work;
  };
  SmallVector<Move, 0> Moves;
  SmallPtrSet<const Value *, 32> Taken;
  for (AllocaInst *Slot : Variables) {
    StoreInst *Write = Stores.lookup(Slot);
    if (!Write || !Slot->hasNUses(2))
      continue;
    Move Each{
        dyn_cast<LoadInst>(*find_if_not(Slot->users(), IsaPred<StoreInst>)),
        Write,
        {}};
    if (!Each.Read || !isa<BinaryOperator>(Write->getValueOperand()) ||
        !collectMovable(*Write->getValueOperand(), *Each.Read, Stores,
                        Each.Work) ||
        Write->getParent() != Each.Read->getParent() ||
        !Write->comesBefore(Each.Read) || Taken.contains(Each.Read) ||
        any_of(Each.Work, [&](auto *I) { return Taken.contains(I); }))
      continue;
    Taken.insert(Each.Read);
    insertAll(Taken, Each.Work);
    Moves.push_back(std::move(Each));
  }
  for (const auto &[Read, Write, Work] : Moves) {
    for (Instruction *I : Work)
      moveBefore(*I, Read->getIterator());
    Read->replaceAllUsesWith(Write->getValueOperand());
    Read->eraseFromParent();
    Write->eraseFromParent();
  }
}

void promoteVariables(Function &F) {
  SmallVector<AllocaInst *> Variables = variablesOf(F);
  // A phi with an undefined input would be omitted, and only in the first copy.
  SmallVector<Instruction *> Starts;
  for (AllocaInst *Slot : Variables) {
    IRBuilder<> B(Slot->getNextNode());
    Starts.push_back(
        B.Insert(new FreezeInst(PoisonValue::get(Slot->getAllocatedType()))));
    B.CreateStore(Starts.back(), Slot);
  }
  DominatorTree Dominators(F);
  PromoteMemToReg(Variables, Dominators);
  for (Instruction *Start : Starts) {
    Start->replaceAllUsesWith(UndefValue::get(Start->getType()));
    Start->eraseFromParent();
  }
  removeUnreachableBlocks(F);
  joinBlocks(F);
}

void joinRotations(Function &F) {
  using namespace PatternMatch;
  SmallVector<WeakTrackingVH> Dead;
  for (Instruction &I : instructions(F)) {
    Value *Word = nullptr;
    const APInt *Left = nullptr, *Right = nullptr;
    unsigned Bits =
        I.getType()->isIntegerTy() ? I.getType()->getIntegerBitWidth() : 0;
    if (!match(&I,
               m_c_Or(m_OneUse(m_Shl(m_Value(Word), m_APInt(Left))),
                      m_OneUse(m_LShr(m_Deferred(Word), m_APInt(Right))))) ||
        Left->uge(Bits) || *Right != Bits - Left->getZExtValue())
      continue;
    Value *Amount = ConstantInt::get(I.getType(), *Right);
    I.replaceAllUsesWith(IRBuilder<>(&I).CreateIntrinsic(
        I.getType(), Intrinsic::fshr, {Word, Word, Amount}));
    Dead.emplace_back(&I);
  }
  RecursivelyDeleteTriviallyDeadInstructions(Dead);
}

static bool continuesChain(const Instruction &I) {
  return I.hasOneUse() && I.user_back()->getOpcode() == I.getOpcode();
}

/// Whether \p I is an integer operation that joins the first two terms of a
/// chain, and those are alike.
static bool startsChain(const Instruction &I) {
  if (!isa<BinaryOperator>(I) || !I.getType()->isIntegerTy() ||
      !I.isAssociative() || !continuesChain(I))
    return false;
  return all_of(I.operands(), [&](const Value *V) {
    const auto *Term = dyn_cast<Instruction>(V);
    return Term && Term->hasOneUse() && Term->getParent() == I.getParent() &&
           !isa<PHINode>(Term) && Term->getOpcode() != I.getOpcode() &&
           Term->getValueID() == I.getOperand(0)->getValueID();
  });
}

void completeChains(Function &F) {
  for (Instruction &I : instructions(F)) {
    if (!startsChain(I))
      continue;
    // Shorter chains are no runs, and more often parts of a copy.
    if (!continuesChain(*I.user_back()))
      continue;
    auto *A = cast<Instruction>(I.getOperand(0));
    auto *B = cast<Instruction>(I.getOperand(1));
    Instruction *Term = A->comesBefore(B) ? A : B;
    Instruction *Head = I.clone();
    Head->setOperand(0, ConstantExpr::getIdentity(&I, I.getType()));
    Head->setOperand(1, Term);
    Head->insertAfter(Term);
    I.replaceUsesOfWith(Term, Head);
  }
}

namespace {

/// Orders a range of plain loads, plain stores and computations. The stores
/// keep their order, and nothing moves above one.
class Sinker {
public:
  explicit Sinker(AAResults &AA) : AA(AA) {}

  void add(Instruction &I);
  /// Puts the range before \p End, and returns whether its order is new.
  bool finish(Instruction &End);

private:
  void place(Instruction &Root);

  AAResults &AA;
  SmallVector<Instruction *> Old, New;
  SmallPtrSet<Instruction *, 32> Waiting;
  SmallVector<LoadInst *> Loads;
};

} // namespace

/// Each waiting load costs a query at each store.
constexpr unsigned MostWaitingLoads = 64;

void Sinker::place(Instruction &Root) {
  SmallVector<Instruction *> Stack = {&Root};
  while (!Stack.empty()) {
    Instruction *I = Stack.back(), *Next = nullptr;
    // The rest of a chain goes before the term that joins it.
    for (Value *V : I->operands())
      if (auto *Input = dyn_cast<Instruction>(V);
          Waiting.contains(Input) &&
          (!Next || (Input->getOpcode() == I->getOpcode() &&
                     Next->getOpcode() != I->getOpcode())))
        Next = Input;
    if (Next) {
      Stack.push_back(Next);
    } else if (Waiting.erase(Stack.pop_back_val())) {
      New.push_back(I);
    }
  }
}

void Sinker::add(Instruction &I) {
  Old.push_back(&I);
  Waiting.insert(&I);
  if (auto *Load = dyn_cast<LoadInst>(&I))
    Loads.push_back(Load);
  auto *Store = dyn_cast<StoreInst>(&I);
  if (!Store)
    return;
  if (auto *Stored = dyn_cast<Instruction>(Store->getValueOperand());
      Waiting.contains(Stored))
    place(*Stored);
  erase_if(Loads, [&](LoadInst *Load) { return !Waiting.contains(Load); });
  // Only addresses tell accesses apart.
  MemoryLocation Written = MemoryLocation::get(Store).getWithoutAATags();
  for (LoadInst *Load : Loads)
    if (Loads.size() > MostWaitingLoads ||
        !AA.isNoAlias(Written, MemoryLocation::get(Load).getWithoutAATags()))
      place(*Load);
  place(*Store);
}

bool Sinker::finish(Instruction &End) {
  for (Instruction *I : Old)
    if (none_of(I->users(), [&](User *U) {
          return Waiting.contains(cast<Instruction>(U));
        }))
      place(*I);
  bool IsNew = New != Old;
  if (IsNew)
    for (Instruction *I : New)
      moveBefore(*I, End.getIterator());
  Old.clear();
  New.clear();
  Loads.clear();
  return IsNew;
}

static bool mayBeSunk(const Instruction &I) {
  if (isa<LoadInst, StoreInst>(I))
    return !I.isVolatile() && !I.isAtomic();
  const auto *Call = dyn_cast<CallInst>(&I);
  if (Call && (!isSafeToSpeculativelyExecute(Call) || Call->isConvergent()))
    return false;
  return !I.mayReadOrWriteMemory() && !I.mayHaveSideEffects() &&
         !I.isTerminator() && !I.isEHPad() && !isa<PHINode, AllocaInst>(I);
}

bool sinkToUsers(const Facts &Known) {
  Sinker Range(Known.AA);
  bool Changed = false;
  for (Instruction &I : instructions(Known.F))
    if (mayBeSunk(I))
      Range.add(I);
    else
      Changed |= Range.finish(I);
  return Changed;
}

void tidy(Function &F) {
  SmallVector<WeakTrackingVH> Dead;
  for (Instruction &I : instructions(F)) {
    if (isa<BinaryOperator, GetElementPtrInst>(I) &&
        !I.getType()->isFPOrFPVectorTy())
      if (Value *Simpler = simplifyInstruction(&I, F.getDataLayout()))
        I.replaceAllUsesWith(Simpler);
    if (isInstructionTriviallyDead(&I))
      Dead.emplace_back(&I);
  }
  RecursivelyDeleteTriviallyDeadInstructionsPermissive(Dead);
  joinBlocks(F);
}

} // namespace nestfold::straight
