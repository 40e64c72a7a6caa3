#include "schedule/ir/Operations.h"
#include "schedule/steps/Text.h"

using namespace llvm;

namespace nestfold::schedule {

/// Told that a loop is parallel, LLVM's vectoriser moves strided accesses
/// together, even past a store of the same iteration.
static bool hasStridedUpdate(const Kernel &K, const For &L) {
  return any_of(statementsOf(L.Body), [&](const Statement &S) {
    return any_of(S.accesses(), [&](const Access *A) {
      return motionOf(K, *A, *L.Variable) == Motion::Scattered &&
             writes(L.Body, *A->Of);
    });
  });
}

void setKind(Plan &P, Variable Loop, LoopKind Kind, unsigned Width,
             unsigned Lanes) {
  Path To = P.begin(Loop);
  if (!P)
    return;
  if (Kind == LoopKind::Threads)
    return void(P.refuse("that kind has a step of its own"));
  For L = cast<For>(*To.back());
  L.Order = Kind;
  L.Width = Width;
  L.Lanes = Lanes;
  if (L.isInStep()) {
    std::optional<Window> Strip =
        windowOf(P.kernel(), L.index(), To, To.size() - 1);
    if (!Strip || rangeOf(Strip->Size).High > Width || !Lanes || Width % Lanes)
      return void(P.refuse("the loop is no strip of that width"));
    if (Kind == LoopKind::Jammed &&
        (!L.onlyLoop() || L.onlyLoop()->Order != LoopKind::Lanes))
      return void(P.refuse("the loop holds more than a loop over lanes"));
    P.requireParallel(Loop);
  } else if (L.isIndependent() &&
             !layOutBuffers(P.kernel(), L.Body).Offsets.empty()) {
    return void(P.refuse("its iterations share the memory of a buffer"));
  } else if (L.isIndependent() &&
             (hasStridedUpdate(P.kernel(), L) ||
              P.dependences().whyCarried(To, /*WithScalars=*/false))) {
    return void(P.refuse("its iterations conflict"));
  }
  P.commit(textOf("setKind", Loop, LoopKindNames[unsigned(Kind)], Width, Lanes),
           Plan::Change::Shape, To, P.kernel().add(std::move(L)));
}

} // namespace nestfold::schedule
