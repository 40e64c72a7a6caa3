// The longer a search for a maximum has run, the more seldom it finds one. So
// its start runs as written, and later strips only if they hold a new maximum.
// Whatever else the loop does gets a loop of its own in each strip.

#include "schedule/cost/Vectorized.h"
#include "schedule/search/Isolate.h"

using namespace llvm;

namespace nestfold::schedule {

/// The statements that update a scalar from one iteration to the next, and
/// those that read what they write.
static Group searchIn(const For &L) {
  SmallVector<Statement, 0> Body = statementsOf(L.Body);
  Group Taken(Body.size());
  if (all_of(Body, [](auto &S) { return S.target().isScalar(); }))
    return Taken.set();
  SmallPtrSet<const Array *, 8> State;
  for (bool Grew = true; std::exchange(Grew, false);)
    for (auto [Number, S] : enumerate(Body)) {
      const Array &Target = *S.target().Of;
      Taken[Number] =
          (Target.isScalar() && !declares(L.Body, Target)) ||
          any_of(S.accesses(), [&](auto *A) { return State.contains(A->Of); });
      Grew |= Taken[Number] && State.insert(&Target).second;
    }
  return Taken;
}

void skipStripsOfSearch(const Site &At) {
  constexpr int64_t Strip = 64;
  const For &Hot = At.hot();
  if (At.tripsOf(Hot) < 4 * Strip || searchIn(Hot).none() ||
      vectorize(At.K, At.Target, At.To, Recurrences(Hot)))
    return;
  // A search that goes on from row to row has had its start.
  bool Starts =
      At.Loops.size() == 1 ||
      any_of(statementsOf(At.Loops.end()[-2]->Body), [&](const Statement &S) {
        return !S.isInside(Hot) && S.target().isScalar();
      });
  Plan P = At.From;
  Polynomial First = Hot.First + (Starts ? 2 * Strip : 0);
  Polynomial Strips = At.K.Symbols.quotient(Hot.Last + 1 - First, Strip);
  splitRange(P, Hot.Variable, {First, First + Strips * Strip - 1});
  stripMine(P, Hot.Variable, Strip, First);
  // The split drops the statements that never run in a whole strip.
  const For *Whole = P ? P.loop(Hot.Variable) : nullptr;
  if (!Whole)
    return;
  std::string Note = isolate(P, Hot.Variable, Hot.Variable, searchIn(*Whole));
  skipIdle(P, Hot.Variable);
  At.offer(std::move(P), Note + "skipped the strips of loop " +
                             labelOf(*Hot.Variable) +
                             " that hold no new extreme");
}

} // namespace nestfold::schedule
