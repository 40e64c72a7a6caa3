// How many rows and vectors a tile has.

#include "schedule/Cost.h"
#include "schedule/transform/Tiler.h"

#include "llvm/Analysis/TargetTransformInfo.h"

using namespace llvm;

namespace nestfold {

/// What the hot loop loads into lanes, and another of the tile's loops reuses.
SmallVector<const Reference *>
Tiler::reusedOperands(const TileChoice &C) const {
  SmallVector<const Reference *> Operands;
  for (const Statement &S : Hot)
    for (const Reference &Ref : drop_begin(S.Refs)) {
      auto Reuses = [&](unsigned Depth) { return !varies(M, Ref, Depth); };
      if (!S.isRare() &&
          none_of(Operands,
                  [&](auto *Other) { return isSameCell(Ref, *Other); }) &&
          varies(M, Ref, C.Lane) && M.variesFrom(Ref.Address, Last + 1) &&
          (C.Row ? Reuses(*C.Row) : any_of(seq(At.Depth, Last + 1), Reuses)))
        Operands.push_back(&Ref);
    }
  return Operands;
}

/// The references for which each lane walks along a row of its own, one for
/// each array.
SmallVector<const Reference *> Tiler::walkedRows(const TileChoice &C) const {
  SmallVector<const Reference *> Walked;
  for (const Statement &S : Group)
    for (const Reference &Ref : S.Refs)
      if (!C.Packs && S.depth() > Last + 1 &&
          motionOf(M, Ref, C.Lane) == Motion::Far &&
          motionOf(M, Ref, S.depth() - 1) != Motion::Still &&
          motionOf(M, Ref, S.depth() - 1) != Motion::Far &&
          none_of(Walked, [&](auto *Other) { return Other->Of == Ref.Of; }))
        Walked.push_back(&Ref);
  return Walked;
}

/// With no loop inside, a tile pays if it turns columns into rows. It covers
/// whole cache lines both ways.
std::optional<Shape> Tiler::transposingShape(const TileChoice &C) const {
  unsigned Lanes = lanesFor(M, Hot);
  if (!C.Row || C.Scalar || Lanes == 1)
    return std::nullopt;
  for (const Statement &S : Hot)
    for (const Reference &Ref : S.Refs)
      if (motionOf(M, Ref, C.Lane) == Motion::Far &&
          motionOf(M, Ref, *C.Row) == Motion::Forward && isLaneType(Ref.Ty)) {
        unsigned Side = std::min<unsigned>(CacheLine / sizeOf(M, Ref), 16);
        Lanes = std::min(Lanes, Side);
        return Shape{Side, std::min(Side / Lanes, 2U), Lanes, false, true};
      }
  return std::nullopt;
}

/// The most values that pass from one statement of an innermost loop to later
/// ones at a time. Flags have registers of their own, or a short life.
static unsigned countTemporaries(Code Loop) {
  unsigned Most = 0;
  for (size_t Cut = 1; Cut < Loop.size(); ++Cut) {
    SmallPtrSet<const Array *, 8> Live;
    for (const Statement &S : Loop.drop_front(Cut))
      for (const Reference &Ref : drop_begin(S.Refs))
        if (Ref.isPrivateTo(S.depth() - 1) && !Ref.Ty->isIntegerTy(1) &&
            writes(Loop.take_front(Cut), Ref.Of))
          Live.insert(Ref.Of);
    Most = std::max(Most, Live.size());
  }
  return Most;
}

std::optional<Shape> Tiler::shapeFor(const TileChoice &C) const {
  if (!HasInnerLoop)
    return transposingShape(C);
  unsigned Inner = Hot.front().depth() - 1;
  SmallPtrSet<const Array *, 4> Carried;
  unsigned Scattered = 0;
  for (const Statement &S : Hot)
    for (const Reference &Ref : drop_begin(S.Refs)) {
      if (any_of(Hot, [&](auto &W) {
            return feedsAfter(M, W.target(), Ref, Inner);
          }))
        Carried.insert(Ref.Of);
      Scattered += motionOf(M, Ref, C.Lane) >= Motion::Near && !C.Packs;
    }
  // The last statement can use up one temporary as it goes.
  unsigned Held = std::max<unsigned>(Carried.size(), 1) +
                  std::max(countTemporaries(Hot), 1U) - 1;

  Shape Best;
  double LaneTrips = Path[C.Lane]->Trips;
  Best.Lanes =
      C.Scalar ? 1 : std::min(lanesFor(M, Hot), bit_floor(unsigned(LaneTrips)));
  if (C.FewRows) {
    LaneTrips = std::min<double>(
        LaneTrips, walkedRows(C).size() > 1 ? CacheWays / 2 : CacheWays);
    Best.Lanes = std::min(Best.Lanes, bit_floor(unsigned(LaneTrips)));
  }
  const TargetTransformInfo &TTI = M.Values.facts().TTI;
  unsigned Registers =
      std::min(TTI.getNumberOfRegisters(TTI.getRegisterClassForType(
                   Best.Lanes > 1, Hot.front().target().Ty)),
               32U);
  unsigned MostVectors = unsigned(LaneTrips) / Best.Lanes;
  // One register for what a row contributes, and one for a product.
  constexpr unsigned Spare = 2;
  if (!C.Row) {
    // Eight chains hide the latency of an addition. Scattered operands take an
    // address register for each lane.
    unsigned Wanted = !Scattered       ? 8
                      : Best.Lanes > 1 ? 2
                      : Scattered > 1  ? 4
                                       : 8;
    Best.Vectors = std::min({Wanted, MostVectors, Registers / (Held + 1)});
    return Best.width() > 1 ? std::optional(Best) : std::nullopt;
  }

  SmallVector<const Reference *> Reused = reusedOperands(C);
  unsigned Operands = Reused.size();
  if (!C.Packs && any_of(Reused, [&](auto *Ref) {
        return motionOf(M, *Ref, C.Lane) >= Motion::Near;
      }))
    MostVectors = std::min(MostVectors, Tile::MaxScattered / Best.Lanes);
  auto WorkPerLoad = [](const Shape &S) {
    return double(S.Rows * S.Vectors) / (S.Rows + S.Vectors);
  };
  // Small problems would leave most of a larger tile empty.
  Shape Most = At.ForLargeSizes ? Shape{6, 4} : Shape{4, 2};
  for (unsigned Vectors = 1; Vectors <= std::min(Most.Vectors, MostVectors);
       ++Vectors)
    for (unsigned Rows = 2; Rows <= Most.Rows && Rows <= Path[*C.Row]->Trips;
         ++Rows)
      if (Shape Other{Rows, Vectors, Best.Lanes};
          (Held * Rows + Operands) * Vectors + Spare <= Registers &&
          Vectors != 3 && WorkPerLoad(Other) > WorkPerLoad(Best))
        Best = Other;
  return Operands && Best.Rows > 1 ? std::optional(Best) : std::nullopt;
}

} // namespace nestfold
