#ifndef NESTFOLD_SCHEDULE_TRANSFORM_TILER_H
#define NESTFOLD_SCHEDULE_TRANSFORM_TILER_H

#include "schedule/transform/Proposal.h"

namespace nestfold {

/// One way to tile a group. Depths are those before the loops are reordered.
struct TileChoice {
  unsigned Lane;
  std::optional<unsigned> Row;
  bool Scalar;
  bool Packs;
  /// Whether it walks along so few rows that they cannot fill a cache set.
  bool FewRows = false;
};

/// Of the first-level caches of most processors.
inline constexpr unsigned CacheWays = 8, BytesPerWay = 4096;

/// Tiles the loops of one group from `At.Depth` down to `Last`.
class Tiler {
public:
  Tiler(const Site &At, const Proposal &Selected, unsigned Last)
      : At(At), M(At.M), Selected(Selected), Group(Selected.Chosen), Last(Last),
        Path(llvm::ArrayRef(Group.front().Path).take_front(Last + 1)),
        Hot(hotLoopsOf(Group, At.Depth).front()),
        HasInnerLoop(Hot.front().depth() > Last + 1) {}

  void proposeAll(Proposals &Into);

private:
  bool canRunInStep(unsigned Depth) const;
  llvm::SmallVector<const Reference *>
  reusedOperands(const TileChoice &C) const;
  llvm::SmallVector<const Reference *> walkedRows(const TileChoice &C) const;
  std::optional<Shape> shapeFor(const TileChoice &C) const;
  std::optional<Shape> transposingShape(const TileChoice &C) const;
  std::optional<Proposal> build(const TileChoice &C);
  bool planBlocks(Tile &T, StatementList &Tiled, bool Packs);
  std::string describe(const TileChoice &C, const Tile &T) const;
  void requireSpreadRows(const TileChoice &C, Tile &T, Proposal &P) const;
  void requireSizes(const TileChoice &C, const Tile &T, Proposal &P) const;

  const Site &At;
  Model &M;
  const Proposal &Selected;
  Code Group;
  unsigned Last;
  llvm::ArrayRef<const Level *> Path;
  Code Hot;
  bool HasInnerLoop;
};

} // namespace nestfold

#endif
