//   for j: for i: a[i][j] = ...    =>    for i: for j: a[i][j] = ...

#include "schedule/Cost.h"
#include "schedule/transform/Loops.h"
#include "schedule/transform/Proposal.h"

#include <cmath>

using namespace llvm;

namespace nestfold {

/// Grows with the strides of a loop; a product of sizes is more than one size.
static double strideWeight(const Model &M, Code Group, unsigned Depth) {
  double Weight = 0;
  for (const Statement &S : Group)
    for (const Reference &Ref : S.Refs)
      for (const Polynomial::Term &T : Ref.Address.terms())
        if (Polynomial(T).mentions(M.dim(Depth)))
          Weight += double(std::abs(T.Coefficient)) *
                    std::pow(Level::UsualTrips, T.Factors.size() - 1);
  return Weight;
}

static void proposeOrder(const Site &At, const Proposal &Selected,
                         ArrayRef<unsigned> Order, Proposals &Into) {
  constexpr int64_t MinTrips = 8;
  ArrayRef<const Level *> Path = Selected.Chosen.front().Path;
  std::optional<LoopBand> Loops = reorder(At.M, Path, At.Depth, Order);
  if (!Loops)
    return;
  Proposal &P = Into.emplace_back(
      Proposal{permute(At.M, Selected.Chosen, At.Depth, Order, *Loops),
               Selected.Others});
  P.Description = "interchanged loops " + labelOf(*Path[Order.back()]) +
                  " and " + labelOf(*Path.back());
  requireTrips(At.M, Path, Order.back(),
               std::max<int64_t>(MinTrips, 2 * lanesFor(At.M, P.Chosen)),
               P.Gains);
}

void proposeInterchanges(const Site &At, Proposals &Into) {
  for (Code Hot : hotLoopsOf(At.Loop, At.Depth)) {
    unsigned Last = Hot.front().depth() - 1;
    if (Last == At.Depth)
      continue;
    for (const BitVector &Group : groupsAround(At, Hot, Last)) {
      std::optional<Proposal> Selected = select(At, Group, Last);
      for (unsigned Inner = At.Depth; Selected && Inner < Last; ++Inner) {
        SmallVector<unsigned> AsWritten = to_vector(seq(At.Depth, Last + 1));
        erase(AsWritten, Inner);
        AsWritten.push_back(Inner);
        auto Rank = [&](unsigned Depth) {
          return std::pair(-strideWeight(At.M, Selected->Chosen, Depth), Depth);
        };
        SmallVector<unsigned> ByStride = AsWritten;
        sort(ByStride.begin(), ByStride.end() - 1,
             [&](unsigned A, unsigned B) { return Rank(A) < Rank(B); });
        proposeOrder(At, *Selected, ByStride, Into);
        if (ByStride != AsWritten)
          proposeOrder(At, *Selected, AsWritten, Into);
      }
    }
  }
}

} // namespace nestfold
