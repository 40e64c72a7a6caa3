#include "reroll/Order.h"

#include "analysis/Accesses.h"
#include "analysis/AliasTags.h"
#include "analysis/Effects.h"
#include "report/Describe.h"

#include "llvm/ADT/MapVector.h"
#include "llvm/Analysis/AliasAnalysis.h"
#include "llvm/Analysis/ScalarEvolutionExpressions.h"
#include "llvm/Analysis/ValueTracking.h"

using namespace llvm;

namespace nestfold {

static constexpr unsigned MaxStreams = 512;
static constexpr unsigned MaxPairs = 16384;
static constexpr unsigned MaxAccessBytes = 256;

static TypeSize sizeOf(const Instruction &Access) {
  return Access.getDataLayout().getTypeStoreSize(getLoadStoreType(&Access));
}

bool isPlainAccess(const Instruction &I) {
  return isa<LoadInst, StoreInst>(I) && !I.isVolatile() && !I.isAtomic() &&
         sizeOf(I).isFixed() && sizeOf(I) <= MaxAccessBytes;
}

namespace {

/// Goes through the new order. Whatever it has passed that used to come later
/// than the present instruction has changed places with it.
///
/// Addresses at constant distances form a stream, in which bytes are compared
/// exactly. Between two streams, one question to alias analysis does for all.
class OrderCheck {
public:
  OrderCheck(const Body &Code, Indices &Index, const Facts &Known,
             AliasTags Trusted)
      : Code(Code), Index(Index), Known(Known), Trusted(Trusted) {}

  std::optional<Refusal> pass(Instruction &I);
  Result<SmallVector<InstructionPair, 0>> doubts() const;

private:
  /// Of those passed so far, the ones that used to come last.
  struct Latest {
    Instruction *Any = nullptr, *Write = nullptr;
  };
  struct Stream {
    Latest Passed;
    SmallSetVector<Instruction *, 4> Members;
  };

  Instruction *overtaker(const Latest &Passed, Instruction &I,
                         bool Writes) const {
    Instruction *Rival = Writes ? Passed.Any : Passed.Write;
    return Code.position(Rival) > Code.position(&I) ? Rival : nullptr;
  }
  void note(Latest &Passed, Instruction &I, bool Writes) const {
    if (Code.position(&I) > Code.position(Passed.Any))
      Passed.Any = &I;
    if (Writes && Code.position(&I) > Code.position(Passed.Write))
      Passed.Write = &I;
  }
  std::optional<Refusal> passAccess(Instruction &I);
  MemoryLocation locationOf(const SCEV *Key) const;

  const Body &Code;
  Indices &Index;
  const Facts &Known;
  AliasTags Trusted;
  /// Here a write is an effect, which nothing that may fault can cross.
  Latest Effects;
  /// Here a write is a store, and `Any` a call that only reads.
  Latest Stores, Readers;
  MapVector<const SCEV *, Stream> Streams;
  DenseMap<std::pair<const SCEV *, int64_t>, Latest> Bytes;
  SmallSetVector<std::pair<const SCEV *, const SCEV *>, 4> Crossed;
};

} // namespace

std::optional<Refusal> OrderCheck::pass(Instruction &I) {
  bool Plain = isPlainAccess(I);
  bool IsEffect = !Plain && (I.mayHaveSideEffects() ||
                             isBarrier(I, Known.TLI) || Code.isEarlyExit(I));
  if (Instruction *Other = overtaker(Effects, I, IsEffect))
    return refuseEffect(IsEffect ? I : *Other);
  note(Effects, I, IsEffect);

  if (Plain)
    return passAccess(I);
  if (I.mayReadFromMemory()) {
    if (Instruction *Store = overtaker(Stores, I, /*Writes=*/false))
      return refuse(Reason::MayOverlap, describe(I), describe(*Store));
    note(Readers, I, /*Writes=*/false);
  }
  return std::nullopt;
}

std::optional<Refusal> OrderCheck::passAccess(Instruction &I) {
  bool Writes = isa<StoreInst>(I);
  auto [Key, Offset] = Index.locate(*getLoadStorePointerOperand(&I));
  Instruction *Rival = overtaker(Readers, I, Writes);
  for (int64_t Byte : seq<int64_t>(Offset, Offset + sizeOf(I))) {
    Latest &Passed = Bytes[{Key, Byte}];
    Rival = Rival ? Rival : overtaker(Passed, I, Writes);
    note(Passed, I, Writes);
  }
  if (Rival)
    return refuse(Reason::MayOverlap, describe(I), describe(*Rival));

  if (overtaker(Stores, I, Writes)) {
    if (Streams.size() > MaxStreams)
      return overBudget("the number of reordered arrays", MaxStreams);
    for (auto &[OtherKey, Other] : Streams)
      if (OtherKey != Key && overtaker(Other.Passed, I, Writes) &&
          !Crossed.contains({OtherKey, Key}))
        Crossed.insert({Key, OtherKey});
  }
  note(Stores, I, Writes);
  note(Streams[Key].Passed, I, Writes);
  Streams[Key].Members.insert(&I);
  return std::nullopt;
}

MemoryLocation OrderCheck::locationOf(const SCEV *Key) const {
  const auto &Members = Streams.find(Key)->second.Members;
  auto TagsOf = [&](const Instruction *I) {
    return Trusted == AliasTags::All ? I->getAAMetadata()
                                     : lastingAliasTags(*I);
  };
  AAMDNodes Tags = TagsOf(Members.front());
  for (Instruction *I : Members)
    Tags = Tags.merge(TagsOf(I));
  return MemoryLocation::getBeforeOrAfter(
      getLoadStorePointerOperand(Members.front()), Tags);
}

Result<SmallVector<InstructionPair, 0>> OrderCheck::doubts() const {
  DenseMap<const SCEV *, MemoryLocation> Locations;
  if (!Crossed.empty())
    for (const SCEV *Key : make_first_range(Streams))
      Locations[Key] = locationOf(Key);
  SmallVector<InstructionPair, 0> Pairs;
  for (auto [First, Second] : Crossed) {
    if (Known.AA.isNoAlias(Locations[First], Locations[Second]))
      continue;
    const auto &As = Streams.find(First)->second.Members;
    const auto &Bs = Streams.find(Second)->second.Members;
    if (Pairs.size() + As.size() * Bs.size() > MaxPairs)
      return overBudget("the number of reordered accesses", MaxPairs);
    for (Instruction *A : As)
      for (Instruction *B : Bs)
        if (isa<StoreInst>(A) || isa<StoreInst>(B))
          Pairs.push_back({A, B});
  }
  return Pairs;
}

Result<SmallVector<InstructionPair, 0>>
checkOrder(ArrayRef<Instruction *> NewOrder, const Body &Code, Indices &Index,
           const Facts &Known, AliasTags Trusted) {
  SmallVector<Instruction *, 0> Sensitive;
  copy_if(NewOrder, std::back_inserter(Sensitive), [&](Instruction *I) {
    // A branch on poison is undefined, as a division by zero is.
    if (I->isTerminator())
      return I->getNumSuccessors() > 1;
    // Arithmetic that would have been cut off must not raise an exception.
    return !isa<PHINode>(I) && !isHint(*I) &&
           (I->mayReadOrWriteMemory() || !isSafeToSpeculativelyExecute(I) ||
            (Code.mayStop() && mayRaiseFPException(*I)));
  });
  OrderCheck Check(Code, Index, Known, Trusted);
  if (!is_sorted(Sensitive, [&](Instruction *A, Instruction *B) {
        return Code.position(A) < Code.position(B);
      }))
    for (Instruction *I : Sensitive)
      if (std::optional<Refusal> Why = Check.pass(*I))
        return *Why;
  return Check.doubts();
}

std::optional<Refusal> whyNotInOrder(ArrayRef<Instruction *> NewOrder,
                                     const Body &Code, Indices &Index,
                                     const Facts &Known) {
  auto Doubts = checkOrder(NewOrder, Code, Index, Known);
  if (!Doubts)
    return Doubts.refusal();
  if (!Doubts->empty())
    return refuse(Reason::MayOverlap, describe(*Doubts->front().first),
                  describe(*Doubts->front().second));
  return std::nullopt;
}

} // namespace nestfold
