// Chooses the statements that a transformation takes out of a loop.

#include "schedule/Cost.h"
#include "schedule/transform/Proposal.h"
#include "schedule/transform/Storage.h"

using namespace llvm;

namespace nestfold {

static void findInnermost(Code Body, unsigned Depth, SmallVector<Code> &Into) {
  for (Code Part : partsOf(Body, Depth)) {
    if (isInnermost(Part, Depth))
      Into.push_back(Part);
    else if (loopOf(Part, Depth))
      findInnermost(Part, Depth + 1, Into);
  }
}

SmallVector<Code> hotLoopsOf(Code Loop, unsigned Depth) {
  constexpr size_t MaxHotLoops = 3;
  SmallVector<Code> Loops;
  findInnermost(Loop, Depth, Loops);
  auto Rank = [&](Code Inner) {
    return std::pair(-weightOf(Inner.front(), Depth), Inner.data());
  };
  sort(Loops, [&](Code A, Code B) { return Rank(A) < Rank(B); });
  Loops.truncate(std::min(Loops.size(), MaxHotLoops));
  while (4 * Rank(Loops.back()).first > Rank(Loops.front()).first)
    Loops.pop_back();
  return Loops;
}

/// Adds the statements that share a scalar private to the loop at \p Depth.
static void closeOverScalars(Code Loop, unsigned Depth, BitVector &Group) {
  SmallPtrSet<const Array *, 8> Scalars;
  for (size_t Before = 0; Before != Group.count();) {
    Before = Group.count();
    for (unsigned Index : Group.set_bits())
      for (const Reference &Ref : Loop[Index].Refs)
        if (Ref.isPrivateTo(Depth))
          Scalars.insert(Ref.Of);
    for (auto [Index, S] : enumerate(Loop))
      if (any_of(S.Refs, [&](auto &Ref) { return Scalars.contains(Ref.Of); }))
        Group.set(Index);
  }
}

SmallVector<BitVector> groupsAround(const Site &At, Code Hot, unsigned Last) {
  constexpr size_t MaxGroups = 6;
  const Statement &Front = Hot.front();
  SmallVector<BitVector> Groups;
  auto Add = [&](unsigned Depth, function_ref<bool(const Statement &)> Takes) {
    BitVector Group(At.Loop.size());
    for (auto [Index, S] : enumerate(At.Loop))
      Group[Index] = Takes(S);
    closeOverScalars(At.Loop, Depth, Group);
    if (Groups.size() < MaxGroups && !is_contained(Groups, Group))
      Groups.push_back(Group);
  };
  for (unsigned Depth : {Last, Front.depth() - 1}) {
    Add(Depth, [&](auto &S) { return S.isInside(*Front.Path[Depth]); });
    for (const Statement &One : Hot)
      Add(Depth, [&](auto &S) { return &S == &One; });
  }
  return Groups;
}

std::optional<Proposal> select(const Site &At, const BitVector &Group,
                               unsigned Last) {
  Proposal P;
  for (auto [Index, S] : enumerate(At.Loop))
    (Group[Index] ? P.Chosen : P.Others).push_back(S);
  if (!expandSharedScalars(At.M, At.Depth, {&P.Chosen, &P.Others}))
    return std::nullopt;
  for (const Statement &S : P.Chosen)
    for (const Reference &Ref : S.Refs)
      if (Ref.isPrivateTo(At.Depth) && !Ref.isPrivateTo(Last) &&
          !expandScalar(At.M, *Ref.Of, At.Depth, &P.Chosen))
        return std::nullopt;
  return P;
}

void requireTrips(const Model &M, ArrayRef<const Level *> Path, unsigned Depth,
                  int64_t Trips, Constraints &Gains) {
  Polynomial Most = M.mostTrips(Path, Depth);
  if (Most.isValid())
    addConstraint(Most - Trips, Gains);
}

} // namespace nestfold
