#include "loadpre/Events.h"

#include "analysis/Effects.h"

#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/IntrinsicInst.h"

using namespace llvm;

namespace nestfold {
namespace {

class EventFinder {
public:
  EventFinder(const Window &W, const BodyGraph &Graph, const Accesses &Memory,
              AssumptionPolicy &Policy, Assumptions &Into);

  Event ofWrite(const Access &Write, Slots Stores);
  Event ofEffect(Instruction &Effect) const;

private:
  std::optional<Polynomial> offsetOf(const Access &Write) const;
  std::optional<Slots> slotsHit(const Polynomial &Offset, int64_t Bytes) const;
  bool keepApart(const Access &Write, const Polynomial &Offset, Slots Cells);
  bool keepDisjoint(const Access &Write);

  const Window &W;
  const BodyGraph &Graph;
  const Accesses &Memory;
  Counters &Values;
  AssumptionPolicy &Policy;
  Assumptions &Into;
  /// One access for each answer that alias analysis might give.
  SmallVector<const Access *, 2> Distinct;
};

} // namespace

/// Offsets and sizes below this cannot wrap round any address space.
static constexpr int64_t Near = 1 << 13;

EventFinder::EventFinder(const Window &W, const BodyGraph &Graph,
                         const Accesses &Memory, AssumptionPolicy &Policy,
                         Assumptions &Into)
    : W(W), Graph(Graph), Memory(Memory), Values(Memory.counters()),
      Policy(Policy), Into(Into) {
  SmallDenseSet<AAMDNodes, 4> Seen;
  // The stores of a fixed cell count too, since they may be deferred.
  for (const Window::Member &M : W.Members)
    if ((!M.A->Writes || !W.moves()) &&
        Seen.insert(M.A->I->getAAMetadata()).second)
      Distinct.push_back(M.A);
}

/// From slot 0 to \p Write, if the two move in step.
std::optional<Polynomial> EventFinder::offsetOf(const Access &Write) const {
  std::optional<int64_t> Bytes = Write.Size.asConstant();
  if (!Write.Address || !Bytes || *Bytes < 0 || *Bytes > Near || W.Size > Near)
    return std::nullopt;
  Polynomial Offset =
      *Write.Address - W.addressOf(0, Polynomial(Values.counter(*Graph.L)));
  if (!Offset.isValid() || !Offset.isInvariant())
    return std::nullopt;
  return Offset;
}

/// Missing unless every distance is a constant.
std::optional<Slots> EventFinder::slotsHit(const Polynomial &Offset,
                                           int64_t Bytes) const {
  std::optional<int64_t> Start = Offset.asConstant();
  std::optional<int64_t> Step = W.Step.asConstant();
  if (!Start || !Step)
    return std::nullopt;
  unsigned Bits = Values.facts().DL.getPointerSizeInBits();
  Slots Hit = 0;
  for (unsigned Slot = 0; Slot != W.Width; ++Slot) {
    int64_t Distance =
        SignExtend64(uint64_t(*Start) - uint64_t(*Step) * Slot, Bits);
    if (Distance < W.Size && Distance > -Bytes)
      Hit |= only(Slot);
  }
  return Hit;
}

/// Assumes that \p Write, at \p Offset, is above or below each of \p Cells.
bool EventFinder::keepApart(const Access &Write, const Polynomial &Offset,
                            Slots Cells) {
  unsigned Bits = Values.facts().DL.getPointerSizeInBits();
  int64_t Farthest = (int64_t(1) << std::min(Bits, 62U)) - Near;
  Assumptions Needs = Write.Needs;
  bool Possible = true;
  auto Miss = [&](const Polynomial &Low, const Polynomial &High) {
    Polynomial Above = Offset - High - W.Size;
    Polynomial Below = Low - Offset - Write.Size;
    // Addresses that are a whole address space apart are the same.
    for (const Polynomial &Need :
         {Values.symbols().max(Above, Below), Farthest - (Offset - Low),
          Farthest - (High - Offset)}) {
      Possible &= Need.isValid() && rangeOf(Need).High >= 0;
      if (Possible)
        Needs.nonNegative(Need, Purpose::Distance);
    }
  };
  if (std::optional<int64_t> Step = W.Step.asConstant()) {
    Polynomial Last = W.Step * (W.Width - 1);
    Miss(*Step < 0 ? Last : 0, *Step < 0 ? 0 : Last);
  } else {
    for (unsigned Slot : slotsIn(Cells))
      Miss(W.Step * Slot, W.Step * Slot);
  }
  return Possible && Policy.allow(Needs, Into);
}

/// A cell that no load reads may change freely, so the loads stand for all.
bool EventFinder::keepDisjoint(const Access &Write) {
  if (!Write.Address)
    return false;
  Assumptions Needs;
  for (const Window::Member &Load : W.loads())
    Needs.disjoint(Write, *Load.A);
  return Policy.allow(Needs, Into);
}

Event EventFinder::ofWrite(const Access &Write, Slots Stores) {
  Event E{Write.I, 0, Stores};
  Slots Others = W.all() & ~Stores;
  if (!Others || none_of(Distinct, [&](const Access *Load) {
        return Memory.mayAlias(Write, *Load);
      }))
    return E;

  std::optional<Polynomial> Offset = offsetOf(Write);
  std::optional<Slots> Hit =
      Offset ? slotsHit(*Offset, Write.Size.constantTerm()) : std::nullopt;
  if (Hit && (Stores || Policy.allow(Write.Needs, Into))) {
    E.Clobbers = *Hit & Others;
    return E;
  }

  // Reloading one cell now and then is cheaper than a second copy of the loop.
  const BodyGraph::Node &Place = Graph.nodeOf(*Write.I);
  bool Guardable =
      !Hit && !Policy.isExhausted() && (W.moves() || Place.Frequency > Rarely);
  // Two arrays are best compared whole, and two parts of one by distance.
  bool SameArray = Offset && Write.base() == W.firstLoad().base();
  if (Guardable && ((!SameArray && keepDisjoint(Write)) ||
                    (Offset && keepApart(Write, *Offset, Others))))
    return E;

  E.Clobbers = Others;
  E.Testable = !W.moves() && !Hit && isa<StoreInst>(Write.I) &&
               !Place.InSubloop && Place.Frequency > 1 - Rarely &&
               Write.Pointer->getType() == W.firstLoad().Pointer->getType() &&
               Write.Size.constantTerm() <= Near && W.Size <= Near;
  return E;
}

Event EventFinder::ofEffect(Instruction &Effect) const {
  Event E{&Effect};
  if (any_of(Distinct, [&](const Access *Load) {
        return Memory.mayWrite(Effect, *Load);
      })) {
    E.Clobbers = W.all();
    // An intrinsic may start or end the life of a variable.
    E.Remaps =
        isBarrier(Effect, Values.facts().TLI) || isa<IntrinsicInst>(Effect);
  }
  E.Stops = E.Remaps || !isGuaranteedToTransferExecutionToSuccessor(&Effect);
  return E;
}

Events findEvents(const Window &W, const BodyGraph &Graph,
                  const Accesses &Memory, AssumptionPolicy &Policy,
                  Assumptions &Into) {
  EventFinder Finder(W, Graph, Memory, Policy, Into);
  Events Found(Graph.Nodes.size());
  auto Add = [&](const Event &E) {
    if (E.Loads || E.Stores || E.Clobbers || E.Stops)
      Found[Graph.indexOf(*E.I)].push_back(E);
  };

  SmallDenseMap<const Access *, Slots> Stores;
  for (auto [A, Slot] : W.Members) {
    if (A->Writes)
      Stores[A] = only(Slot);
    else
      Add({A->I, only(Slot)});
  }
  for (const Access &Write : Memory.all())
    if (Write.Writes)
      Add(Finder.ofWrite(Write, Stores.lookup(&Write)));
  for (Instruction *Effect : Memory.effects())
    Add(Finder.ofEffect(*Effect));

  for (auto &InBlock : Found)
    sort(InBlock,
         [](const Event &A, const Event &B) { return A.I->comesBefore(B.I); });
  return Found;
}

SmallVector<Instruction *> findReaders(const Window &W, const BodyGraph &Graph,
                                       const Accesses &Memory,
                                       AssumptionPolicy &Policy,
                                       Assumptions &Into) {
  EventFinder Finder(W, Graph, Memory, Policy, Into);
  SmallPtrSet<const Access *, 8> Own;
  for (const Window::Member &Load : W.loads())
    Own.insert(Load.A);
  SmallVector<Instruction *> Readers;
  // A read meets the cell exactly where a write in its place would.
  for (const Access &Read : Memory.all())
    if (!Read.Writes && !Own.contains(&Read) &&
        Finder.ofWrite(Read, 0).Clobbers)
      Readers.push_back(Read.I);
  return Readers;
}

} // namespace nestfold
