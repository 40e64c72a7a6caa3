#include "analysis/Nest.h"

#include "analysis/Accesses.h"
#include "compat/Containers.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/Analysis/AliasAnalysis.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/Instructions.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace llvm;

namespace nestfold {
namespace {

/// Finds the values of a loop that counters and invariants do not determine.
class DataValues {
public:
  /// Instructions in one counter's update; past it, the phi counts as data.
  static constexpr unsigned MaxUpdateSize = 256;
  /// Alias queries for one loop; past it, a load counts as data.
  static constexpr unsigned MaxQueries = 4096;

  DataValues(const Loop &Outer, const Facts &Known);

  bool contains(const Instruction &I) const { return Data.contains(&I); }

private:
  bool isSource(Instruction &I);
  bool isStable(LoadInst &Load);
  bool isCounter(PHINode &Phi, const Loop &L);
  bool isStep(Value &V, const Loop &L, bool MayGrow);

  const Loop &Outer;
  const Facts &Known;
  SmallVector<const Instruction *> Writers;
  unsigned Queries = 0;
  DenseMap<std::tuple<const Value *, const Loop *, unsigned>, bool> Steps;
  unsigned Recursion = 0;
  SmallSetVector<const Instruction *, 32> Data;
};

} // namespace

static bool hasEffect(const Instruction &I) {
  if (const auto *Call = dyn_cast<CallBase>(&I); Call && Call->isConvergent())
    return true;
  return I.mayHaveSideEffects() || isa<AllocaInst>(I);
}

/// Whether the exit test of \p L compares \p V.
static bool steers(const Value &V, const Loop &L) {
  auto Exits = [&](const User *U) {
    const auto *Branch = dyn_cast<BranchInst>(U);
    return Branch && L.contains(Branch) && L.isLoopExiting(Branch->getParent());
  };
  return isa<Instruction>(V) && any_of(V.users(), [&](const User *U) {
           return isa<CmpInst>(U) && any_of(U->users(), Exits);
         });
}

DataValues::DataValues(const Loop &Outer, const Facts &Known)
    : Outer(Outer), Known(Known) {
  for (BasicBlock *Block : Outer.blocks())
    for (Instruction &I : *Block)
      if (I.mayWriteToMemory() && !isHint(I))
        Writers.push_back(&I);
  for (BasicBlock *Block : Outer.blocks())
    for (Instruction &I : *Block)
      if (isSource(I))
        Data.insert(&I);
  for (size_t Next = 0; Next < Data.size(); ++Next)
    for (const User *U : Data[Next]->users())
      if (const auto *I = cast<Instruction>(U); Outer.contains(I))
        Data.insert(I);
}

bool DataValues::isSource(Instruction &I) {
  if (auto *Phi = dyn_cast<PHINode>(&I))
    return Known.LI.isLoopHeader(I.getParent()) &&
           !isCounter(*Phi, *Known.LI.getLoopFor(I.getParent()));
  if (auto *Load = dyn_cast<LoadInst>(&I))
    return !isStable(*Load);
  return I.mayReadFromMemory() || hasEffect(I);
}

/// Whether \p Load reads the same value every time, as a reloaded bound does.
bool DataValues::isStable(LoadInst &Load) {
  Value *Pointer = Load.getPointerOperand();
  if (!Load.isSimple() || !isStep(*Pointer, Outer, /*MayGrow=*/false))
    return false;
  // Alias scopes and sizes would speak of one iteration only.
  AAMDNodes Types;
  Types.TBAA = Load.getAAMetadata().TBAA;
  auto Place = MemoryLocation::getBeforeOrAfter(Pointer, Types);
  return none_of(Writers, [&](const Instruction *Writer) {
    return ++Queries > MaxQueries ||
           isModSet(Known.AA.getModRefInfo(Writer, Place));
  });
}

/// Whether \p V is the same throughout \p L or, with \p MayGrow, follows from
/// its plain counters. ScalarEvolution could tell, but looks at all earlier
/// loops.
bool DataValues::isStep(Value &V, const Loop &L, bool MayGrow) {
  constexpr unsigned MaxRecursion = 32;
  if (L.isLoopInvariant(&V))
    return true;
  std::tuple<const Value *, const Loop *, unsigned> Key(&V, &L, MayGrow);
  if (auto [Cached, IsNew] = Steps.try_emplace(Key, false);
      !IsNew || Recursion == MaxRecursion)
    return Cached->second;
  SaveAndRestore Deeper(Recursion, Recursion + 1);

  auto &I = cast<Instruction>(V);
  bool Is = false;
  if (auto *Load = dyn_cast<LoadInst>(&I)) {
    Is = isStable(*Load);
  } else if (auto *Phi = dyn_cast<PHINode>(&I)) {
    BinaryOperator *Next = nullptr;
    Value *Start = nullptr, *By = nullptr;
    Is = MayGrow && I.getParent() == L.getHeader() &&
         matchSimpleRecurrence(Phi, Next, Start, By) &&
         (Next->getOpcode() == Instruction::Add ||
          Next->getOpcode() == Instruction::Sub) &&
         isStep(*By, L, /*MayGrow=*/false);
  } else if (I.getType()->isIntOrPtrTy() && !I.mayReadFromMemory() &&
             !hasEffect(I)) {
    Is = all_of(I.operand_values(),
                [&](Value *Operand) { return isStep(*Operand, L, MayGrow); });
  }
  return Steps[Key] = Is;
}

/// A counter only ever has steps added to it, here or in a subloop. One that
/// decides when the loop ends may advance by any arithmetic, such as doubling.
bool DataValues::isCounter(PHINode &Phi, const Loop &L) {
  SmallSetVector<Instruction *, 8> Update;
  auto AddOperands = [&](Instruction &I) {
    for (Value *Operand : I.operands())
      if (auto *Def = dyn_cast<Instruction>(Operand); Def && L.contains(Def))
        Update.insert(Def);
  };
  AddOperands(Phi);
  bool Steers = steers(Phi, L) ||
                any_of(Update, [&](Instruction *I) { return steers(*I, L); });
  // An index that runs through the rows of a triangle grows by a counter.
  bool Runs = any_of(Phi.users(), [&](const User *U) {
    return Known.LI.getLoopFor(cast<Instruction>(U)->getParent()) != &L &&
           L.contains(cast<Instruction>(U));
  });

  for (size_t Next = 0; Next < Update.size(); ++Next) {
    Instruction &I = *Update[Next];
    if (&I == &Phi || isStep(I, L, Runs))
      continue;
    bool Adds = I.getOpcode() == Instruction::Add ||
                I.getOpcode() == Instruction::Sub ||
                isa<GetElementPtrInst, CastInst>(I) ||
                (isa<PHINode>(I) && I.getParent() != L.getHeader());
    if ((!Adds && !Steers) || Update.size() > MaxUpdateSize)
      return false;
    AddOperands(I);
  }
  return true;
}

SmallVector<Instruction *> workBetweenLoops(const Loop &Outer,
                                            const Facts &Known) {
  DataValues Data(Outer, Known);
  SmallVector<Instruction *> Work;
  for (BasicBlock *Block : Outer.blocks()) {
    if (Known.LI.getLoopFor(Block) != &Outer)
      continue;
    for (Instruction &I : *Block)
      if (Data.contains(I) && !isHint(I) &&
          !isa<PHINode, CastInst, FreezeInst>(I))
        Work.push_back(&I);
  }
  return Work;
}

bool nestsPerfectly(const Loop &Outer, const Facts &Known) {
  return Outer.getSubLoops().size() == 1 &&
         workBetweenLoops(Outer, Known).empty();
}

/// Whether every way from the exit \p Start of \p L soon comes to a call that
/// does not return.
static bool isDeadEnd(const BasicBlock &Start, const Loop &L) {
  constexpr size_t MaxBlocks = 16;
  SmallSetVector<const BasicBlock *, MaxBlocks> Seen;
  Seen.insert(&Start);
  for (size_t Next = 0; Next < Seen.size(); ++Next) {
    const Instruction *Last = Seen[Next]->getTerminator();
    if (Next == MaxBlocks || isa<ReturnInst>(Last) ||
        L.getOutermostLoop()->contains(Last))
      return false;
    if (const auto *Call = dyn_cast<InvokeInst>(Last))
      Seen.insert(Call->getNormalDest());
    else
      insertAll(Seen, successors(Last));
  }
  return true;
}

bool endsAtLatchOrFails(const Loop &L) {
  SmallVector<Loop::Edge> Exits;
  L.getExitEdges(Exits);
  const BasicBlock *Latch = L.getLoopLatch();
  return Latch && L.isLoopExiting(Latch) && all_of(Exits, [&](Loop::Edge Exit) {
           auto [From, To] = Exit;
           if (From != Latch)
             return isDeadEnd(*To, L);
           return To->getUniquePredecessor() &&
                  (L.isOutermost() || L.getParentLoop()->contains(To));
         });
}

Value &testBehind(Value &Condition) {
  auto *Freeze = dyn_cast<FreezeInst>(&Condition);
  return Freeze && Freeze->hasOneUse() ? *Freeze->getOperand(0) : Condition;
}

} // namespace nestfold
