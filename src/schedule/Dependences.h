#ifndef NESTFOLD_SCHEDULE_DEPENDENCES_H
#define NESTFOLD_SCHEDULE_DEPENDENCES_H

#include "schedule/model/Model.h"

#include <memory>

struct isl_ctx;

namespace nestfold {

/// Asks isl which instances of statements touch the same memory.
///
/// Each question is about one iteration of the `Depth` outermost loops, which
/// the statements share. Past the quota, everything depends on everything.
class Dependences {
public:
  /// For all questions about one nest; about half a second.
  static constexpr unsigned long MaxOperations = 3000000;

  explicit Dependences(const Model &M);

  /// The test of legality: \p Order must run any two accesses to one place, of
  /// which one writes, in the order that the program did.
  std::optional<Refusal> whyIllegal(Code Order, unsigned Depth);

  /// Whether some instance of \p Second must wait for one of \p First.
  bool mustPrecede(const Statement &First, const Statement &Second,
                   unsigned Depth);

  /// Whether \p A of \p S and \p B of \p T can be the same place.
  bool mayMeet(const Statement &S, const Reference &A, const Statement &T,
               const Reference &B, unsigned Depth);

  /// Where a value that an iteration reads may come from, at worst.
  enum class Source { SameIteration, BeforeLoop, EarlierIteration };
  /// That of \p Read of \p Reader. All iterations of \p Loop must be sure to
  /// write the same cells of its array.
  Source sourceOf(Code Loop, unsigned Depth, const Statement &Reader,
                  const Reference &Read);

  /// Whether no two iterations of \p Loop conflict in memory.
  bool isParallel(Code Loop, unsigned Depth);

  bool exhausted() const { return Exhausted; }

private:
  class Pairs;
  isl_ctx *context();

  const Model &M;
  std::unique_ptr<isl_ctx, void (*)(isl_ctx *)> Context;
  bool Exhausted = false;
};

} // namespace nestfold

#endif
