#ifndef NESTFOLD_SCHEDULE_SEARCH_STRATEGY_H
#define NESTFOLD_SCHEDULE_SEARCH_STRATEGY_H

#include "schedule/cost/Sizes.h"
#include "schedule/ir/Operations.h"
#include "schedule/steps/Steps.h"
#include "target/Machine.h"

/// A strategy is a short sequence of steps. It asks neither whether they are
/// legal nor whether they pay: the search finds out both.
namespace nestfold::schedule {

/// An innermost loop that takes much of a plan's time.
class Site {
public:
  struct Offer {
    Plan Steps;
    /// For the remark: "interchanged loops {j} and {k}".
    std::string Note;
    /// Whether it differs from the one before only in a size or an order.
    bool IsVariant = false;
  };

  Site(const Plan &From, Variable Hot, const Machine &Target,
       const Sizes &Typical, std::vector<Offer> &Offers);

  const Plan &From;
  Kernel &K;
  const Machine &Target;
  /// The loop, and all around it.
  Path To;
  llvm::SmallVector<const For *> Loops;
  llvm::SmallVector<Statement, 0> Body;

  const For &hot() const { return *Loops.back(); }
  /// The number in `To` of \p L.
  size_t depthOf(const For &L) const { return llvm::find(To, &L) - To.begin(); }
  /// About the most trips that \p L, one of `Loops`, takes.
  double tripsOf(const For &L) const;
  /// The value of \p P halfway through all the loops.
  double inTheMiddle(const Polynomial &P) const;
  /// Whether each iteration of \p L, one of `Loops`, has an \p A of its own.
  bool varies(const Statement &S, const Access &A, const For &L) const;
  /// Whether all iterations of \p L, one of `Loops`, update some of the same
  /// places.
  bool isReduction(const For &L) const;
  /// How many lanes a vector has for \p Nodes; 1 if they must stay scalar.
  unsigned lanesFor(BlockRef Nodes) const;

  /// Ignores a plan that was refused.
  void offer(Plan Steps, std::string Note) const;
  /// The plans that \p Each offers are variants of its first. They are weighed
  /// only if that is among the best.
  void offerVariants(llvm::function_ref<void()> Each) const;

private:
  const Sizes &Typical;
  std::vector<Offer> &Offers;
};

/// The iteration of \p L in which \p Write reaches \p Read, which stays put.
std::optional<Polynomial> whereTheyMeet(const Access &Write, const Access &Read,
                                        const For &L);

/// \name Strategies that gain by themselves
/// @{

/// Independent iterations of one or two loops run in the lanes of registers.
void tileInRegisters(const Site &At);
/// Another loop becomes the innermost.
void interchange(const Site &At);
/// The rows of a recurrence run side by side, each a little behind the last.
void runAsWavefront(const Site &At);
/// Sweeps in a row take turns on each row of their arrays, and so do several
/// steps of a loop over time around them.
void fuseSweeps(const Site &At);
/// A loop that was distributed takes turns with the tile that it left.
void rejoinStrips(const Site &At);
/// A column that is read again and again comes from a transposed copy.
void mirrorColumns(const Site &At);
/// The iteration that overwrites what the others read runs alone.
void splitAtOverwrite(const Site &At);
/// A search for a maximum looks ahead in vectors.
void skipStripsOfSearch(const Site &At);

/// @}
/// \name Strategies that open the way for others
/// @{

/// The borders, where an index is clamped or a tap is skipped, come off.
void splitBorders(const Site &At);
/// A triangle becomes strips, each a rectangle and a ragged edge.
void splitTriangle(const Site &At);
/// The iterations that may skip a pair of equal counters come off.
void splitDiagonal(const Site &At);
/// An outer loop that bounds the hot one goes a level further in.
void sinkTriangle(const Site &At);
/// Several steps of a pivot loop go over the table together.
void blockPivots(const Site &At);
/// Iterations get their own copies of the arrays that each fills anew.
void separateWorkArrays(const Site &At);
/// Each result of a sum that is scattered gets an iteration of its own.
void gatherSums(const Site &At);
/// Calls and recurrences get loops of their own, a strip at a time.
void splitOffSerialWork(const Site &At);

/// @}

} // namespace nestfold::schedule

#endif
