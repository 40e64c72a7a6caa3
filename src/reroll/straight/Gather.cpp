#include "reroll/straight/Gather.h"

#include "reroll/straight/Regularize.h"
#include "reroll/straight/RunSize.h"

#include "llvm/ADT/IntEqClasses.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/PostDominators.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/IntrinsicInst.h"

using namespace llvm;

namespace nestfold::straight {

/// The most bytes that gathering adds to a function's stack frame.
constexpr unsigned MostGathered = 512;
/// Fewer copies, or less code, do not repay the loads and the stores.
constexpr unsigned FewestCopies = 4;
constexpr int FewestBytes = 64;
/// LLVM may turn a smaller block into selections.
constexpr unsigned SmallestBranchingBlock = 256;

namespace {

using Family = SmallVector<AllocaInst *>;

struct Variable {
  AllocaInst *Slot;
  /// The most steps from a store to a load that follows it.
  unsigned Lifetime = 0;
  /// How often a copy has it where the next copy has another variable.
  unsigned Roles = 0;
};

/// Sorts the variables into families, whose members stand in for each other
/// from copy to copy.
class FamilyFinder {
public:
  FamilyFinder(const Listing &Code, ArrayRef<AllocaInst *> Slots);

  void relate(const Repeat &Stretch);
  /// Those that are worth an array, the most used first.
  SmallVector<Family, 0> families();

private:
  std::optional<unsigned> variableAt(unsigned Position) const;

  const Listing &Code;
  SmallVector<Variable> Variables;
  DenseMap<const Value *, unsigned> Numbers;
  IntEqClasses Related;
};

} // namespace

FamilyFinder::FamilyFinder(const Listing &Code, ArrayRef<AllocaInst *> Slots)
    : Code(Code), Related(Slots.size()) {
  for (AllocaInst *Slot : Slots) {
    Numbers[Slot] = Variables.size();
    Variables.push_back({Slot});
  }
  SmallVector<unsigned> LastStore(Slots.size());
  for (unsigned At : seq(Code.size()))
    if (std::optional<unsigned> Number = variableAt(At)) {
      unsigned &Lifetime = Variables[*Number].Lifetime;
      if (isa<StoreInst>(Code[At]))
        LastStore[*Number] = At;
      Lifetime = std::max(Lifetime, At - LastStore[*Number]);
    }
}

std::optional<unsigned> FamilyFinder::variableAt(unsigned Position) const {
  auto Found = Numbers.find(getLoadStorePointerOperand(&Code[Position]));
  return Found == Numbers.end() ? std::nullopt : std::optional(Found->second);
}

void FamilyFinder::relate(const Repeat &Stretch) {
  auto [Begin, End, Period] = Stretch;
  for (unsigned At : seq(Begin, End - Period)) {
    std::optional<unsigned> Own = variableAt(At);
    std::optional<unsigned> Next = variableAt(At + Period);
    if (!Own || !Next || Own == Next ||
        getLoadStoreType(&Code[At]) != getLoadStoreType(&Code[At + Period]))
      continue;
    // What lasts no longer than a copy is better off in a register.
    if (std::min(Variables[*Own].Lifetime, Variables[*Next].Lifetime) <= Period)
      continue;
    Related.join(*Own, *Next);
    ++Variables[*Own].Roles;
  }
}

SmallVector<Family, 0> FamilyFinder::families() {
  struct Class {
    Family Members;
    unsigned Roles = 0;
  };
  Related.compress();
  SmallVector<Class> All(Related.getNumClasses());
  for (auto [Number, Each] : enumerate(Variables)) {
    Class &Own = All[Related[Number]];
    Own.Members.push_back(Each.Slot);
    Own.Roles += Each.Roles;
  }
  sort(All, [&](const Class &A, const Class &B) {
    return std::pair(B.Roles, Numbers.at(A.Members.front())) <
           std::pair(A.Roles, Numbers.at(B.Members.front()));
  });
  SmallVector<Family, 0> Worthy;
  for (Class &Each : All)
    if (Each.Members.size() >= FewestCopies)
      Worthy.push_back(std::move(Each.Members));
  return Worthy;
}

/// Floats stay apart, since memory may round what a register does not.
static SmallVector<AllocaInst *> findGatherable(Function &F) {
  SmallVector<AllocaInst *> Slots = variablesOf(F);
  erase_if(Slots, [&](const AllocaInst *Slot) {
    return !Slot->getAllocatedType()->isIntegerTy() ||
           Slot->isArrayAllocation() ||
           Slot->getAddressSpace() != F.getDataLayout().getAllocaAddrSpace() ||
           !all_of(Slot->users(), IsaPred<LoadInst, StoreInst>);
  });
  return Slots;
}

/// An access under a condition would keep a branch that LLVM can remove, and
/// that constant-time code must not get.
static void dropSelected(SmallVectorImpl<Family> &Families, Function &F) {
  DominatorTree Dominators(F);
  PostDominatorTree PostDominators(F);
  LoopInfo Loops(Dominators);
  auto IsConditional = [&](const User *U) {
    const BasicBlock *Block = cast<Instruction>(U)->getParent();
    if (hasNItemsOrMore(*Block, SmallestBranchingBlock))
      return false;
    const Loop *L = Loops.getLoopFor(Block);
    return L ? !L->getLoopLatch() ||
                   !Dominators.dominates(Block, L->getLoopLatch())
             : !PostDominators.dominates(Block, &F.getEntryBlock());
  };
  for (Family &Each : Families)
    erase_if(Each,
             [&](auto *Slot) { return any_of(Slot->users(), IsConditional); });
}

static void dropLifetimeMarkers(AllocaInst &Slot) {
  for (User *U : make_early_inc_range(Slot.users()))
    if (auto *Marker = dyn_cast<LifetimeIntrinsic>(U))
      Marker->eraseFromParent();
}

static void gather(const Family &Members, ArrayType *Ty, Function &F) {
  IRBuilder<> B(&F.getEntryBlock().front());
  AllocaInst *Array = B.CreateAlloca(Ty, nullptr, "gathered");
  Align Each = F.getDataLayout().getABITypeAlign(Ty->getElementType());
  for (auto [Index, Slot] : enumerate(Members)) {
    for (User *U : Slot->users())
      if (auto *Load = dyn_cast<LoadInst>(U))
        Load->setAlignment(Each);
      else if (auto *Store = dyn_cast<StoreInst>(U))
        Store->setAlignment(Each);
    B.SetInsertPoint(Slot);
    Slot->replaceAllUsesWith(B.CreateConstInBoundsGEP2_32(Ty, Array, 0, Index));
    Slot->eraseFromParent();
  }
}

static bool isWorthGathering(const Repeat &Stretch, const Listing &Code) {
  auto [Begin, End, Period] = Stretch;
  return End - Begin >= FewestCopies * Period &&
         Code[Begin].getParent() == Code[End - 1].getParent() &&
         bytesOfSteps(Code, Begin + Period, End) >= FewestBytes;
}

unsigned gatherVariables(Function &F) {
  joinBlocks(F);
  for (AllocaInst *Slot : variablesOf(F))
    dropLifetimeMarkers(*Slot);
  substituteTemporaries(F);
  SmallVector<AllocaInst *> Slots = findGatherable(F);
  if (Slots.size() < FewestCopies)
    return 0;
  Listing Code(F, /*AnyCallee=*/false);
  FamilyFinder Finder(Code, Slots);
  DenseSet<std::pair<unsigned, unsigned>> Seen;
  for (const Repeat &Stretch : Code.repeats())
    if (Seen.insert({Stretch.Begin, Stretch.End}).second &&
        isWorthGathering(Stretch, Code))
      Finder.relate(Stretch);

  SmallVector<Family, 0> Families = Finder.families();
  if (!Families.empty())
    dropSelected(Families, F);
  uint64_t Room = MostGathered;
  for (const Family &Members : Families) {
    if (Members.size() < FewestCopies)
      continue;
    auto *Ty = ArrayType::get(Members[0]->getAllocatedType(), Members.size());
    if (uint64_t Bytes = F.getDataLayout().getTypeAllocSize(Ty);
        Bytes <= Room) {
      Room -= Bytes;
      gather(Members, Ty, F);
    }
  }
  return MostGathered - Room;
}

} // namespace nestfold::straight
