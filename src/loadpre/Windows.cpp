#include "loadpre/Windows.h"

#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/IR/Instructions.h"

#include <numeric>

using namespace llvm;

namespace nestfold {
namespace {

/// All the accesses of one type at Anchor + Step * (iteration + a constant).
struct Track {
  Type *Ty;
  Polynomial Anchor;
  Polynomial Step;
  struct Stop {
    int64_t Position;
    const Access *A;
  };
  SmallVector<Stop, 4> Stops;
};

} // namespace

SmallVector<unsigned, 8> slotsIn(Slots Set) {
  SmallVector<unsigned, 8> Found;
  for (; Set; Set &= Set - 1)
    Found.push_back(countr_zero(Set));
  return Found;
}

/// How many whole steps \p Start holds, judged by one term of \p Step.
static int64_t stepsIn(const Polynomial &Start, const Polynomial &Step) {
  if (Step.isZero())
    return 0;
  const Polynomial::Term &Unit = Step.terms().back();
  for (const Polynomial::Term &T : Start.terms())
    if (T.Factors == Unit.Factors && isInt<48>(T.Coefficient))
      return divideFloorSigned(T.Coefficient, Unit.Coefficient);
  return 0;
}

/// The track on which \p A alone lies.
static std::optional<Track> trackOf(const Access &A, const Symbol &Counter) {
  if (!isa<LoadInst, StoreInst>(A.I) || !A.Address)
    return std::nullopt;
  Type *Ty = getLoadStoreType(A.I);
  if (!Ty->isIntOrIntVectorTy() && !Ty->isFPOrFPVectorTy() &&
      !Ty->isPtrOrPtrVectorTy())
    return std::nullopt;
  std::optional<Polynomial::Line> Line = A.Address->along(Counter);
  if (!Line || !Line->Slope.isInvariant() || !Line->Rest.isInvariant() ||
      Line->Slope.mentions(*A.base()))
    return std::nullopt;
  int64_t Position = stepsIn(Line->Rest, Line->Slope);
  Polynomial Anchor = Line->Rest - Line->Slope * Position;
  // Every address that a rewrite asks for must be within the budget too.
  Polynomial Iteration = Polynomial(Counter) + Position;
  if (!(Anchor + Line->Slope * (Iteration + 2 * Window::MaxWidth)).isValid())
    return std::nullopt;
  return Track{Ty, Anchor, Line->Slope, {{Position, &A}}};
}

static SmallVector<Track, 0> findTracks(const BodyGraph &Graph,
                                        const Accesses &Memory) {
  const Symbol &Counter = Memory.counters().counter(*Graph.L);
  SmallVector<Track, 0> Tracks;
  DenseMap<hash_code, SmallVector<unsigned, 1>> ByHash;
  for (const Access &A : Memory.all()) {
    std::optional<Track> New =
        Graph.nodeOf(*A.I).InSubloop ? std::nullopt : trackOf(A, Counter);
    if (!New)
      continue;
    auto &Similar = ByHash[hash_value(New->Anchor)];
    const auto *Same = find_if(Similar, [&](unsigned Index) {
      const Track &Old = Tracks[Index];
      return Old.Ty == New->Ty && Old.Anchor == New->Anchor &&
             Old.Step == New->Step;
    });
    if (Same != Similar.end()) {
      Tracks[*Same].Stops.append(New->Stops);
    } else {
      Similar.push_back(Tracks.size());
      Tracks.push_back(std::move(*New));
    }
  }
  return Tracks;
}

/// \p Stops are sorted by position.
static Window windowOver(const Track &T, ArrayRef<Track::Stop> Stops,
                         const BodyGraph &Graph) {
  int64_t First = Stops.front().Position;
  Window W{T.Ty, Stops.front().A->Size.constantTerm(),
           T.Anchor + T.Step * First, T.Step,
           unsigned(Stops.back().Position - First + 1)};
  for (auto [Position, A] : Stops)
    W.Members.push_back({A, unsigned(Position - First)});
  sort(W.Members, [&](const Window::Member &A, const Window::Member &B) {
    return Graph.precedes(*A.A->I, *B.A->I);
  });
  return W;
}

/// Whether a member reaches some cell before a load does.
static bool hasReuse(const Window &W) {
  Slots Touched = 0;
  for (const Window::Member &M : W.Members) {
    bool Trails = !W.moves() || M.Slot + 1 < W.Width;
    if (!M.A->Writes && (Trails || (Touched & only(M.Slot))))
      return true;
    Touched |= only(M.Slot);
  }
  return false;
}

static SmallVector<Window, 0> keepFullest(SmallVector<Window, 0> Windows) {
  SmallVector<unsigned> Order(Windows.size());
  std::iota(Order.begin(), Order.end(), 0);
  sort(Order, [&](unsigned A, unsigned B) {
    return std::pair(Windows[B].Members.size(), A) <
           std::pair(Windows[A].Members.size(), B);
  });
  return map_to_vector<0>(ArrayRef(Order).take_front(MaxWindows),
                          [&](unsigned I) { return std::move(Windows[I]); });
}

SmallVector<Window, 0> findWindows(const BodyGraph &Graph,
                                   const Accesses &Memory) {
  SmallVector<Window, 0> Windows;
  for (Track &T : findTracks(Graph, Memory)) {
    sort(T.Stops, [&](const Track::Stop &A, const Track::Stop &B) {
      return A.Position != B.Position ? A.Position < B.Position
                                      : Graph.precedes(*A.A->I, *B.A->I);
    });
    for (ArrayRef<Track::Stop> Rest = T.Stops; !Rest.empty();) {
      size_t Count = 1;
      while (Count < Rest.size() &&
             Rest[Count].Position - Rest[Count - 1].Position <=
                 Window::MaxDistance &&
             Rest[Count].Position - Rest[0].Position < Window::MaxWidth)
        ++Count;
      if (Window W = windowOver(T, Rest.take_front(Count), Graph); hasReuse(W))
        Windows.push_back(std::move(W));
      Rest = Rest.drop_front(Count);
    }
  }
  return keepFullest(std::move(Windows));
}

} // namespace nestfold
