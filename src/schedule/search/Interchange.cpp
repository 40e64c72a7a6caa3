//   for j: for i: A[i][j] = ...    =>    for i: for j: A[i][j] = ...

#include "schedule/search/Isolate.h"

#include <cmath>

using namespace llvm;

namespace nestfold::schedule {

/// Grows with the strides along \p L; a product of sizes is more than one size.
static double strideWeight(const Site &At, const For &L) {
  constexpr double UsualSize = 512;
  double Weight = 0;
  for (const Statement &S : At.Body)
    for (const Access *A : S.accesses()) {
      Polynomial Stride = A->strideAlong(*L.Variable).value_or(1 << 30);
      for (const Polynomial::Term &T : Stride.terms())
        Weight += double(std::abs(T.Coefficient)) *
                  std::pow(UsualSize, T.Factors.size());
    }
  return Weight;
}

void interchange(const Site &At) {
  const For &Hot = At.hot();
  for (const auto &[Index, Outer] : enumerate(drop_end(At.Loops))) {
    ArrayRef<const For *> Band = ArrayRef(At.Loops).drop_front(Index);
    // Only shorter strides, or an end to waiting for a sum, can gain.
    if (!At.isReduction(Hot) &&
        strideWeight(At, *Outer) >= strideWeight(At, Hot))
      continue;
    if (none_of(At.Body, [&](const Statement &S) {
          return any_of(S.accesses(),
                        [&](auto *A) { return A->mentions(*Outer->Variable); });
        }))
      continue;
    SmallVector<const For *> AsWritten(Band.drop_front()), ByStride = AsWritten;
    auto Rank = [&](const For *L) {
      return std::pair(-strideWeight(At, *L), At.depthOf(*L));
    };
    sort(ByStride,
         [&](const For *A, const For *B) { return Rank(A) < Rank(B); });
    for (const Group &Taken : groupsOf(At, *Outer, Hot)) {
      Plan Alone = At.From;
      std::string Note = isolate(Alone, Outer->Variable, Hot.Variable, Taken) +
                         "interchanged loops " + labelOf(*Outer->Variable) +
                         " and " + labelOf(*Hot.Variable);
      for (const auto *Rest : {&ByStride, &AsWritten}) {
        auto Order =
            map_to_vector(*Rest, [](const For *L) { return L->Variable; });
        Order.push_back(Outer->Variable);
        Plan P = Alone;
        permute(P, Order);
        At.offer(std::move(P), Note);
        if (ByStride == AsWritten)
          break;
      }
    }
  }
}

} // namespace nestfold::schedule
