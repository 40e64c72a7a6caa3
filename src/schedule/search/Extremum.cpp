// The longer a search for a maximum has run, the more seldom it finds one. So
// its start runs as written, and later strips only if they hold a new maximum.

#include "schedule/cost/Vectorized.h"
#include "schedule/search/Strategy.h"

using namespace llvm;

namespace nestfold::schedule {

void skipStripsOfSearch(const Site &At) {
  constexpr int64_t Strip = 64, Start = 2 * Strip;
  const For &Hot = At.hot();
  if (At.tripsOf(Hot) < 2 * Start ||
      !all_of(At.Body,
              [](const Statement &S) { return S.target().isScalar(); }) ||
      vectorize(At.K, At.Target, At.To, Recurrences(Hot)))
    return;
  Plan P = At.From;
  Polynomial First = Hot.First + Start;
  Polynomial Strips = At.K.Symbols.quotient(Hot.Last + 1 - First, Strip);
  splitRange(P, Hot.Variable, {First, First + Strips * Strip - 1});
  stripMine(P, Hot.Variable, Strip, First);
  skipIdle(P, Hot.Variable);
  At.offer(std::move(P), "skipped the strips of loop " +
                             labelOf(*Hot.Variable) +
                             " that hold no new extreme");
}

} // namespace nestfold::schedule
