#include "analysis/Speculation.h"

#include "analysis/Effects.h"
#include "analysis/Nest.h"
#include "compat/Containers.h"
#include "target/Platform.h"
#include "llvm/Analysis/Loads.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/Instructions.h"

using namespace llvm;

namespace nestfold {
namespace {

/// Finds what makes the scope go straight from its entry to one load.
class PathToLoad {
public:
  PathToLoad(const Accesses &Memory, LoadInst &Load)
      : Memory(Memory), Values(Memory.counters()), Load(Load) {}

  std::optional<EarlyLoad> from(BasicBlock &Block);

private:
  using Path = std::optional<EarlyLoad>;

  Path explore(BasicBlock &Block);
  Path follow(BasicBlock &From, BasicBlock &To);
  Path fork(BranchInst &Branch);
  bool require(Value &Condition, bool Holds, BasicBlock &Where, EarlyLoad &Way);
  bool pass(BasicBlock &Block, EarlyLoad &Way);

  const Accesses &Memory;
  Counters &Values;
  LoadInst &Load;
  DenseMap<BasicBlock *, Path> Explored;
};

} // namespace

static constexpr unsigned MaxBlocksOnPath = 256;

std::optional<EarlyLoad> PathToLoad::from(BasicBlock &Block) {
  auto [Cached, IsNew] = Explored.try_emplace(&Block);
  if (!IsNew || Explored.size() > MaxBlocksOnPath)
    return Cached->second;
  Path Way = explore(Block);
  return Explored[&Block] = Way;
}

/// Whether control gets through \p Block, or up to the load in it.
bool PathToLoad::pass(BasicBlock &Block, EarlyLoad &Way) {
  for (Instruction &I : Block) {
    if (&I == &Load)
      break;
    if (!I.isTerminator() && !isGuaranteedToTransferExecutionToSuccessor(&I))
      return false;
    const Access *Write = Memory.of(I);
    // A call, or another thread, might map the memory that the load reads.
    bool MayMap = isBarrier(I, Values.facts().TLI) ||
                  (isa<CallBase>(I) && !Write && !isHint(I) &&
                   !cast<CallBase>(I).onlyAccessesArgMemory());
    if (MayMap && Memory.mayWrite(I, *Memory.of(Load)))
      return false;
    if (I.mayWriteToMemory())
      Way.AfterWrite |=
          any_of(Way.Needs.onMemory().Unchanged, [&](LoadInst *Field) {
            const Access &Read = *Memory.of(*Field);
            auto Reaches = [&](auto *To) { return Memory.mayAlias(*To, Read); };
            return Write ? any_of(Write->phases(), Reaches)
                         : Memory.mayWrite(I, Read);
          });
  }
  return true;
}

PathToLoad::Path PathToLoad::follow(BasicBlock &From, BasicBlock &To) {
  const Loop *L = Values.facts().LI.getLoopFor(&To);
  bool IsBackedge = L && L->getHeader() == &To && L->contains(&From);
  return IsBackedge || !Values.scope().contains(&To) ? std::nullopt : from(To);
}

bool PathToLoad::require(Value &Condition, bool Holds, BasicBlock &Where,
                         EarlyLoad &Way) {
  std::optional<Comparison> Test = Values.comparisonOf(
      Values.checksPass() ? testBehind(Condition) : Condition, Where,
      Way.Needs);
  if (!Test)
    return false;
  if (!Holds)
    Test = Test->negated();
  Polynomial First = inFirstIteration(Test->Difference, Values.symbols());
  if (!First.isInvariant())
    return false;
  if (Test->Kind == Comparison::Zero)
    Way.Conditions.push_back(-First);
  if (Test->Kind == Comparison::NonZero && !First.isZero())
    First = First.terms().back().Coefficient > 0 ? First : -First;
  Way.Conditions.push_back(First - (Test->Kind == Comparison::NonZero));
  return rangeOf(Way.Conditions.back()).High >= 0;
}

PathToLoad::Path PathToLoad::fork(BranchInst &Branch) {
  BasicBlock &Block = *Branch.getParent();
  Path IfTrue = follow(Block, *Branch.getSuccessor(0));
  Path IfFalse = follow(Block, *Branch.getSuccessor(1));
  if (IfTrue && IfFalse) {
    for (const Polynomial &Condition : IfFalse->Conditions)
      if (!is_contained(IfTrue->Conditions, Condition))
        IfTrue->Conditions.push_back(Condition);
    IfTrue->Needs.add(IfFalse->Needs);
    IfTrue->AfterWrite |= IfFalse->AfterWrite;
    return IfTrue;
  }
  Path Way = IfTrue ? IfTrue : IfFalse;
  if (!Way || !require(*Branch.getCondition(), bool(IfTrue), Block, *Way))
    return std::nullopt;
  return Way;
}

PathToLoad::Path PathToLoad::explore(BasicBlock &Block) {
  Path Way;
  const Loop *L = Values.facts().LI.getLoopFor(&Block);
  if (L && L->getHeader() == &Block && !L->contains(&Load)) {
    // A loop on the way ends if it and the loops in it are bound to.
    BasicBlock *Exit = L->getUniqueExitBlock();
    if (!Exit || !(Way = follow(Block, *Exit)))
      return std::nullopt;
    for (const Loop *Inner : L->getLoopsInPreorder())
      if (!isMustProgress(Inner) && !Values.backedgeCount(*Inner, Way->Needs))
        return std::nullopt;
    // Waiting for another thread counts as progress.
    auto MayWait = [&](Instruction &I) {
      return isBarrier(I, Values.facts().TLI);
    };
    bool Passes = all_of(L->blocks(), [&](BasicBlock *Inside) {
      return none_of(*Inside, MayWait) && pass(*Inside, *Way);
    });
    return Passes ? Way : std::nullopt;
  }

  auto *Branch = dyn_cast<BranchInst>(Block.getTerminator());
  if (&Block == Load.getParent())
    Way = EarlyLoad{{}, Memory.of(Load)->Needs};
  else if (Branch && Branch->isConditional())
    Way = fork(*Branch);
  else if (Branch)
    Way = follow(Block, *Branch->getSuccessor(0));
  return Way && pass(Block, *Way) ? Way : std::nullopt;
}

/// Whether the program touches all of \p A on its one way into the scope, and
/// cannot free it afterwards.
static bool wasJustTouched(const Access &A, Counters &Values) {
  constexpr unsigned MaxInstructions = 128;
  BasicBlock &Before = Values.scope().before();
  unsigned Seen = 0;
  for (BasicBlock *Block = &Before; Block;
       Block = Block->getUniquePredecessor())
    for (Instruction &I : reverse(*Block)) {
      Value *Pointer = getLoadStorePointerOperand(&I);
      if (++Seen > MaxInstructions || isBarrier(I, Values.facts().TLI) ||
          (!Pointer && I.mayWriteToMemory() && !isHint(I)))
        return false;
      Assumptions Needs;
      if (Pointer && getLoadStoreType(&I) == A.I->getType() &&
          Values.valueOf(*Pointer, Before, Reading::Bits, Needs) == A.Address &&
          Needs.empty())
        return true;
    }
  return false;
}

/// Whether what \p Pointer points to may have been freed by the end of \p Last.
/// `dereferenceable` speaks only of the moment when a pointer is defined.
static bool mayHaveBeenFreed(const Value &Pointer, const BasicBlock &Last,
                             const TargetLibraryInfo &TLI) {
  constexpr unsigned MaxInstructions = 1024;
  const Value *Object = getUnderlyingObject(&Pointer);
  if (isa<AllocaInst>(Object) || !Object->canBeFreed())
    return false;
  // A phi or a select only passes on what was promised earlier.
  const Value *Promise = isa<CallBase, LoadInst>(Object) ? Object : nullptr;
  SmallSetVector<const BasicBlock *, 16> Blocks;
  Blocks.insert(&Last);
  unsigned Seen = 0;
  for (size_t Next = 0; Next < Blocks.size(); ++Next) {
    auto Code = reverse(*Blocks[Next]);
    auto I = Code.begin();
    for (; I != Code.end() && &*I != Promise; ++I)
      if (++Seen > MaxInstructions || isBarrier(*I, TLI))
        return true;
    if (I == Code.end())
      insertAll(Blocks, predecessors(Blocks[Next]));
  }
  return false;
}

/// Whether the address is known to be readable on entry to the scope.
static bool isReadable(const Accesses &Memory, LoadInst &Load) {
  Counters &Values = Memory.counters();
  const Facts &Known = Values.facts();
  const Access &A = *Memory.of(Load);
  const Symbol *Base = A.base();
  if (!Base || Base->Kind != Symbol::Parameter || !Load.isUnordered() ||
      isSanitized(Known.F))
    return false;
  if (wasJustTouched(A, Values))
    return true;
  std::optional<int64_t> End =
      (*A.Address - Polynomial(*Base) + A.Size).asConstant();
  if (!End || *End < A.Size.constantTerm() || *End > INT32_MAX)
    return false;
  APInt Size(Known.DL.getIndexTypeSizeInBits(Base->V->getType()), *End);
  BasicBlock &Before = Values.scope().before();
  return isDereferenceableAndAlignedPointer(Base->V, Align(1), Size, Known.DL,
                                            Before.getTerminator(), &Known.AC,
                                            &Known.DT, &Known.TLI) &&
         !mayHaveBeenFreed(*Base->V, Before, Known.TLI);
}

static std::optional<EarlyLoad> wayTo(const Accesses &Memory, LoadInst &Load) {
  Counters &Values = Memory.counters();
  std::optional<EarlyLoad> Way =
      PathToLoad(Memory, Load).from(*Values.scope().blocks().front());
  if (!Way)
    return Way;

  // The way was read under assumptions. Their checks over the whole scope may
  // need this very load, so check first what they say of the first iteration.
  for (const Inequality &Need : std::exchange(Way->Needs.Inequalities, {})) {
    Polynomial First = inFirstIteration(Need.Value, Values.symbols());
    if (!First.isInvariant() || Need.Value.mentions([&](const Symbol &S) {
          return S.Kind == Symbol::Counter && !S.L->contains(&Load);
        }))
      return std::nullopt;
    if (rangeOf(First).Low < 0)
      Way->Conditions.push_back(First);
  }
  return Way;
}

std::optional<EarlyLoad> planEarlyLoad(const Accesses &Memory, LoadInst &Load) {
  constexpr unsigned MaxTries = 8;
  if (isReadable(Memory, Load))
    return EarlyLoad{};

  // Any load of the field shows that it can be read. The first asks the least.
  std::optional<EarlyLoad> Best;
  unsigned Tries = 0;
  for (const Access &A : Memory.all()) {
    auto *Other = dyn_cast<LoadInst>(A.I);
    if (!Other || Other->getType() != Load.getType() ||
        A.Address != Memory.of(Load)->Address)
      continue;
    std::optional<EarlyLoad> Way = wayTo(Memory, *Other);
    if (Way && !Way->AfterWrite)
      return Way;
    if (!Best)
      Best = std::move(Way);
    if (++Tries == MaxTries)
      break;
  }
  return Best;
}

} // namespace nestfold
