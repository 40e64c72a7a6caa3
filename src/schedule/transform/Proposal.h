#ifndef NESTFOLD_SCHEDULE_TRANSFORM_PROPOSAL_H
#define NESTFOLD_SCHEDULE_TRANSFORM_PROPOSAL_H

#include "schedule/Dependences.h"
#include "schedule/model/Tile.h"

#include "llvm/ADT/BitVector.h"

/// The ways to rewrite one loop. None asks whether its order is legal: the
/// search sorts them by cost, and has the best ones checked.
namespace nestfold {

struct Proposal {
  /// The statements that it rewrote, in their new loops.
  StatementList Chosen;
  /// The rest of the loop, to run before or after them.
  StatementList Others = {};
  /// "interchanged loops j and k".
  std::string Description = {};
  /// Invariants that are `>= 0` where it pays.
  Constraints Gains = {};
};

/// The loop to be rewritten.
struct Site {
  Model &M;
  Dependences &Order;
  Code Loop;
  unsigned Depth;
  /// Whether to propose what only large sizes repay.
  bool ForLargeSizes;
  /// Owns the tiles that proposals point to.
  std::deque<Tile> &Tiles;
};

using Proposals = std::vector<Proposal>;

/// Selection.cpp: the innermost loops that do a fair share of the work.
llvm::SmallVector<Code> hotLoopsOf(Code Loop, unsigned Depth);
/// The sets of statements around \p Hot that could be pulled out of the loop
/// together. All are inside the loop of \p Hot at \p Last.
llvm::SmallVector<llvm::BitVector> groupsAround(const Site &At, Code Hot,
                                                unsigned Last);
/// Pulls \p Group out, so that its loops down to \p Last can be reordered.
std::optional<Proposal> select(const Site &At, const llvm::BitVector &Group,
                               unsigned Last);
/// Adds that the loop of \p Path at \p Depth runs at least \p Trips times.
void requireTrips(const Model &M, llvm::ArrayRef<const Level *> Path,
                  unsigned Depth, int64_t Trips, Constraints &Gains);

/// Interchange.cpp: another loop becomes the innermost.
void proposeInterchanges(const Site &At, Proposals &Into);

/// Tiling.cpp: outer loops run in the lanes of vector registers.
void proposeTiles(const Site &At, Proposals &Into);

/// Mirroring.cpp: a column that is read again and again comes from a transposed
/// copy of its array.
void proposeMirrors(const Site &At, Proposals &Into);

/// Skewing.cpp: the rows of a recurrence run side by side, each a little behind
/// the one before.
void proposeWavefronts(const Site &At, Proposals &Into);
/// Several time steps of a stencil sweep the grid together.
void proposeTimeSkews(const Site &At, Proposals &Into);
/// Sibling loops, which `At.Loop` holds here, sweep their arrays together.
void proposeFusions(const Site &At, Proposals &Into);

/// Splitting.cpp: these only cut loops into pieces, for others to work on.
/// The borders, where an index is clamped or a tap is skipped, come off.
std::optional<Proposal> splitBorders(const Site &At);
/// The iteration that overwrites what the others read comes out.
std::optional<Proposal> splitAtMeetingPoint(const Site &At);
/// A triangle becomes strips, each a rectangle and a ragged edge.
std::optional<Proposal> splitTriangle(const Site &At);

/// WorkArrays.cpp: the iterations of a strip get their own copies of the arrays
/// that each fills anew. This too only opens the way for others.
std::optional<Proposal> separateWorkArrays(const Site &At);

} // namespace nestfold

#endif
