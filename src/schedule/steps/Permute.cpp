#include "schedule/steps/Scan.h"
#include "schedule/steps/Text.h"

using namespace llvm;

namespace nestfold::schedule {

/// Whether the bounds of \p Loops, in that order, mention only those before.
static bool keepsBounds(ArrayRef<const For *> Loops) {
  return all_of(enumerate(Loops), [&](const auto &Each) {
    return none_of(Loops.drop_front(Each.index()), [&](const For *Inner) {
      return Each.value()->First.mentions(*Inner->Variable) ||
             Each.value()->Last.mentions(*Inner->Variable);
    });
  });
}

void permute(Plan &P, ArrayRef<Variable> Order) {
  Path Deepest;
  SmallVector<const For *> Loops;
  for (Variable Loop : Order) {
    Path To = P.begin(Loop);
    if (!P)
      return;
    Loops.push_back(cast<For>(To.back()));
    if (To.size() > Deepest.size())
      Deepest = To;
  }
  PathRef Band = PathRef(Deepest).drop_until(
      [&](const Node *N) { return is_contained(Loops, N); });
  if (Band.empty() || equal(loopsOf(Band), Loops))
    return;
  if (!std::ranges::is_permutation(loopsOf(Band), Loops) ||
      any_of(Band.drop_back(), [](auto *N) { return N->Body.size() != 1; }) ||
      any_of(Loops, [](const For *L) { return L->Order != LoopKind::Serial; }))
    return void(P.refuse("the loops hold more than each other"));

  Kernel &K = P.kernel();
  Block Body = Band.back()->Body;
  bool HasConstraints = false;
  for (const Node *N : reverse(Band))
    if (const auto *Branch = dyn_cast<If>(N)) {
      if (Branch->Test || Branch->Where.size() > 1)
        Body = {K.withBody(*Branch, Body)};
      else
        HasConstraints = true;
    }

  PathRef Outside = PathRef(Deepest).drop_back(Band.size());
  std::optional<Scan> New = Scan();
  if (HasConstraints || !keepsBounds(Loops))
    New = scan(K, domainOf(Band), Order, domainOf(Outside));
  else
    append_range(New->Loops, make_pointee_range(Loops));
  if (!New)
    return void(P.refuse("the bounds cannot be solved for that order"));
  for (auto [L, Old] : zip(New->Loops, Loops))
    L.Location = Old->Location;
  P.commit(textOf("permute", Order), Plan::Change::Order,
           PathRef(Deepest).take_front(Outside.size() + 1),
           New->around(K, Body));
}

} // namespace nestfold::schedule
