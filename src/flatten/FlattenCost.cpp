#include "flatten/FlattenCost.h"

#include "analysis/Effects.h"
#include "analysis/Vectorizer.h"
#include "report/Describe.h"

#include "llvm/Analysis/AliasAnalysis.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/IntrinsicInst.h"

using namespace llvm;

namespace nestfold {

/// Past either of these, starting a row costs little beside running it.
static constexpr size_t LargeBody = 256;
static constexpr int64_t LongRow = 1024;

/// The vectoriser can tell that `a[i][j]` and `a[i-1][j]` do not meet within a
/// row. In the flat loop they overlap, at a distance that it does not know.
static const Access *writeThatFeedsLaterRows(const Accesses &Memory) {
  struct Group {
    const Access *First;
    const Access *Write = nullptr;
    bool Spread = false;
  };
  SmallDenseMap<const Symbol *, Group> ByBase;
  for (const Access &A : Memory.all()) {
    if (!A.base() || A.Address->isInvariant())
      continue;
    Group &G = ByBase.try_emplace(A.base(), Group{&A}).first->second;
    G.Spread |= !(*A.Address - *G.First->Address).asConstant();
    if (A.Writes)
      G.Write = &A;
    if (G.Spread && G.Write)
      return G.Write;
  }
  return nullptr;
}

/// The flat loop has no type tags. The vectoriser checks addresses instead, but
/// cannot where an index comes from data.
static const Access *accessThatNeedsTypeTag(const Accesses &Memory) {
  constexpr unsigned MaxQueries = 4096;
  AAResults &AA = Memory.counters().facts().AA;
  auto Tagged = [](const Access &A) {
    return MemoryLocation::getBeforeOrAfter(A.Pointer, A.I->getAAMetadata());
  };
  unsigned Queries = 0;
  for (const Access &A : Memory.all()) {
    if (A.Address || !A.I->hasMetadata(LLVMContext::MD_tbaa))
      continue;
    for (const Access &B : Memory.all())
      if (++Queries > MaxQueries ||
          ((A.Writes || B.Writes) && Memory.mayAlias(A, B) &&
           AA.isNoAlias(Tagged(A), Tagged(B))))
        return &A;
  }
  return nullptr;
}

/// Rows that are too short for the vector loop no longer are when flat, and it
/// computes both sides of a branch.
static const Instruction *conditionalArithmetic(const Loop &Inner,
                                                const DominatorTree &DT) {
  for (const BasicBlock *Block : Inner.blocks())
    if (!DT.dominates(Block, Inner.getLoopLatch()))
      if (auto I = find_if(*Block, mayRaiseFPException); I != Block->end())
        return &*I;
  return nullptr;
}

/// The vectoriser loads the cells between those of a strided read too. Where it
/// picks both operands from such vectors, LLVM then computes before it picks.
static const Instruction *arithmeticOnGaps(const Loop &Inner,
                                           const Accesses &Memory) {
  auto Strided = loadsWithGaps(Inner, Memory);
  for (const BasicBlock *Block : Inner.blocks())
    for (const Instruction &I : *Block)
      if (isa<BinaryOperator, CmpInst>(I) && mayRaiseFPException(I) &&
          all_of(I.operand_values(),
                 [&](const Value *V) { return Strided.contains(V); }) &&
          any_of(I.operand_values(),
                 [](const Value *V) { return V->hasOneUser(); }))
        return &I;
  return nullptr;
}

static bool staysScalar(const Band &Loops, const FlattenPlan &Plan,
                        const Accesses &Memory) {
  const Facts &Known = Memory.counters().facts();
  Loop &Inner = *Loops.inner().L;
  auto IsSerial = [&](PHINode &Phi) {
    return Loops.isCarried(Phi) && !is_contained(Plan.Dropped, &Phi) &&
           classifyPhi(Phi, Inner, Known) != PhiKind::Vectorizable;
  };
  return staysScalar(Inner, Memory, IsSerial);
}

/// A guard doubles the nest, which only short rows of cheap work repay.
static std::optional<Refusal> whyNotWorthCopying(const Band &Loops,
                                                 const FlattenPlan &Plan,
                                                 const Accesses &Memory) {
  const Polynomial &Row = Loops.isCallsOnly()
                              ? Memory.of(*Loops.rowCalls().front())->Size
                              : Plan.Lengths.back();
  if (Row.asConstant().value_or(0) >= LongRow)
    return refuse(Reason::NoGain, "the rows are long already");
  for (const Instruction *Effect : Memory.effects())
    if (isa<CallBase>(Effect) && !isa<IntrinsicInst>(Effect) &&
        Effect->mayHaveSideEffects() &&
        !cast<CallBase>(Effect)->onlyWritesMemory())
      return refuse(Reason::NoGain, describe(*Effect) + " takes the time");
  // A nest inside a loop is often a small window, and pays for its guard anew
  // at each position.
  if (!Loops.outermost().isOutermost() && staysScalar(Loops, Plan, Memory))
    return refuse(Reason::NoGain, "the flat loop could not be vectorised");
  size_t Size = 0;
  for (const BasicBlock *Block : Loops.inner().L->blocks())
    Size += Block->size();
  if (Size > LargeBody)
    return refuse(Reason::NoGain, "the body takes the time");
  return std::nullopt;
}

/// For size, the vectoriser takes only loops that need no scalar remainder.
static bool mayBeVectorizedForSize(const FlattenPlan &Plan,
                                   const Facts &Known) {
  return !Known.F.hasMinSize() && (Plan.Lengths.back().asConstant() ||
                                   machineFor(Known.F, Known.TTI).canMask(32));
}

/// A few bytes are at stake, so any doubt counts against it.
static bool mayGrow(const Band &Loops, const FlattenPlan &Plan,
                    const GuardPlan &Guard, const Facts &Known) {
  // An outer loop's own counter only pays for the product of the lengths.
  constexpr size_t PerCounter = 2;
  size_t Saved = count_if(Plan.Dropped, [&](const Instruction *I) {
    return !Loops.repeats(*I) && !isa<PHINode, CastInst>(I) && !isHint(*I);
  });
  auto IsCompound = [](const Symbol &S) { return !S.Operands.empty(); };
  if (Plan.Iterations.mentions(IsCompound) ||
      any_of(Plan.Recomputed, [&](const FlatValue &Flat) {
        return Flat.Start.mentions(IsCompound);
      }))
    return true;
  // In an enclosing loop, that product takes one more register.
  return Guard.cost() != 0 || !Loops.outermost().isOutermost() ||
         Saved <= PerCounter * Loops.outerLevels().size() ||
         mayBeVectorizedForSize(Plan, Known);
}

std::optional<Refusal> whyNotWorthFlattening(const Band &Loops,
                                             const FlattenPlan &Plan,
                                             const GuardPlan &Guard,
                                             const Accesses &Memory) {
  const Facts &Known = Memory.counters().facts();
  if (Known.F.hasOptSize() && mayGrow(Loops, Plan, Guard, Known))
    return refuse(Reason::WouldGrow);
  const Access *Obstacle = writeThatFeedsLaterRows(Memory);
  const Instruction *Avoided =
      conditionalArithmetic(*Loops.inner().L, Known.DT);
  if (Avoided && !staysScalar(Loops, Plan, Memory))
    return refuse(Reason::IdleLanes, describe(*Avoided));
  if (const Instruction *Strided = arithmeticOnGaps(*Loops.inner().L, Memory);
      Strided && !staysScalar(Loops, Plan, Memory))
    return refuse(Reason::GapLanes, describe(*Strided));
  if (const Access *Tagged =
          Obstacle ? nullptr : accessThatNeedsTypeTag(Memory);
      Tagged && !staysScalar(Loops, Plan, Memory))
    Obstacle = Tagged;
  if (Obstacle)
    return refuse(Reason::NoGain, describe(*Obstacle->I) +
                                      " could not be vectorised across rows");
  if (Guard.checksAnything())
    return whyNotWorthCopying(Loops, Plan, Memory);
  return std::nullopt;
}

} // namespace nestfold
