#ifndef NESTFOLD_REROLL_COST_H
#define NESTFOLD_REROLL_COST_H

#include "reroll/Merge.h"
#include "reroll/Nested.h"
#include "reroll/VectorRun.h"

namespace nestfold {

/// How a rolled loop compares with the copies, as LLVM will compile them.
struct SpeedEstimate {
  /// The ratio of their times, for a long run.
  double Gain;
  /// The number of copies from which the rolled loop is faster.
  unsigned BreakEven;
};

/// A rolled loop is faster only if the vectoriser takes it, so this refuses
/// unless that is likely. \p Found is flat.
Result<SpeedEstimate> estimateSpeed(const Pattern &Found, const Body &Code,
                                    Indices &Index, const Facts &Known);

/// How many copies the vectoriser should run at once, if that repays the guard
/// and the SLP vectoriser would not do as well.
Result<unsigned> widthThatPays(const VectorRun &Run, const Body &Code,
                               Indices &Index, const Facts &Known);

/// Whether the copies are independent of each other's results, and could be the
/// lanes of at least one whole vector.
bool fillsVectors(const Pattern &Found, const Body &Code, const Facts &Known);

/// Whether \p L is outermost, in a function that also has a nest. Its share of
/// the time is then too small to repay a slower start.
bool standsBesideNest(const llvm::Loop &L, const llvm::LoopInfo &LI);

/// Whether the loop around \p L does more than run it and the remainders of
/// \p Merge. Flattening cannot join the runs then, and each pays for the setup.
bool sharesOuterLoop(const llvm::Loop &L, const std::optional<MergePlan> &Merge,
                     const llvm::LoopInfo &LI);

/// Why a rolled loop would not repay a guard, with \p L as its fallback.
std::optional<Refusal> whyNotWorthGuarding(const Pattern &Found,
                                           const llvm::Loop &L,
                                           SpeedEstimate Speed);

/// Into how many vector copies the SLP vectoriser will pack the copies if they
/// stay as they are. Missing if it cannot.
std::optional<unsigned> packedCopies(const Pattern &Found, const Body &Code,
                                     Indices &Index, const Facts &Known);

/// About how many instructions fewer the function will have.
int sizeSaved(const FlatPlan &Plan, const Facts &Known);
int sizeSaved(const MergePlan &Plan, const Facts &Known);
int sizeSaved(const NestedPlan &Plan, Indices &Index, const Facts &Known);

} // namespace nestfold

#endif
