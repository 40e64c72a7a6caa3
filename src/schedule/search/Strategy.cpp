#include "schedule/search/Strategy.h"

#include <cmath>

using namespace llvm;

namespace nestfold::schedule {

Site::Site(const Plan &From, Variable Hot, const Machine &Target,
           const Sizes &Typical, std::vector<Offer> &Offers)
    : From(From), K(From.kernel()), Target(Target), To(From.pathTo(Hot)),
      Loops(loopsOf(To)), Body(statementsOf(To.back()->Body, To)),
      Typical(Typical), Offers(Offers) {}

double Site::tripsOf(const For &L) const {
  std::optional<Window> Values = windowOf(K, L.index(), To, depthOf(L));
  return Values ? Typical(Values->Size) : 1;
}

double Site::inTheMiddle(const Polynomial &P) const {
  Sizes In = Typical;
  for (const For *L : Loops)
    In.set(*L->Variable, std::floor(In(L->First + L->Last) / 2));
  return In(P);
}

bool Site::varies(const Statement &S, const Access &A, const For &L) const {
  if (privateDepth(S.Around, *A.Of) > depthOf(L) || A.mentions(*L.Variable))
    return true;
  // A loop over strips moves whatever the loop within a strip does.
  return any_of(loopsOf(S.Around), [&](const For *Inner) {
    return stemOf(*Inner->Variable) == stemOf(*L.Variable) &&
           Inner->First.mentions(*L.Variable) && A.mentions(*Inner->Variable);
  });
}

bool Site::isReduction(const For &L) const {
  const For &Inner = &L == &hot() ? L : **std::next(find(Loops, &L));
  return any_of(
      statementsOf(Inner.Body, PathRef(To).take_front(depthOf(Inner) + 1)),
      [&](const Statement &S) { return !varies(S, S.target(), L); });
}

unsigned Site::lanesFor(BlockRef Nodes) const {
  Widths Bits = widthsOf(Nodes);
  if (!Target.VectorBits ||
      (Bits.NeedsSubnormals && Target.VectorsFlushSubnormals))
    return 1;
  // The rest of a register that is only part full would be computed on too.
  unsigned Least =
      Bits.NarrowestFloat ? Target.ShuffleBits / Bits.NarrowestFloat : 1;
  return std::clamp(Target.lanesOf(bit_ceil(Bits.Widest)), Least, 32U);
}

std::optional<Polynomial> whereTheyMeet(const Access &Write, const Access &Read,
                                        const For &L) {
  if (Write.Of != Read.Of || Read.mentions(*L.Variable))
    return std::nullopt;
  std::optional<Polynomial> Point;
  for (auto [Moving, Fixed] : zip(Write.Subscripts, Read.Subscripts)) {
    if (Moving == Fixed)
      continue;
    std::optional<Polynomial::Line> Line = Moving.along(*L.Variable);
    if (Point || !Line || (Line->Slope != 1 && Line->Slope != -1))
      return std::nullopt;
    Point = (Fixed - Line->Rest) * Line->Slope;
  }
  return Point;
}

void Site::offerVariants(function_ref<void()> Each) const {
  size_t First = Offers.size();
  Each();
  for (size_t Number = First + 1; Number < Offers.size(); ++Number)
    Offers[Number].IsVariant = true;
}

void Site::offer(Plan Steps, std::string Note) const {
  if (Steps)
    Offers.push_back({std::move(Steps), std::move(Note)});
}

} // namespace nestfold::schedule
