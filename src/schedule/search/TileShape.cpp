#include "schedule/search/TileShape.h"

#include "schedule/cost/Recurrences.h"

using namespace llvm;

namespace nestfold::schedule {

SmallVector<const Access *> sharedOperands(const Site &At,
                                           const TileLoops &In) {
  SmallVector<const Access *> Operands;
  for (const Statement &S : At.Body)
    for (const Access *A : S.Reads)
      if (In.Rows && !S.isRare() && A->mentions(*In.Lanes->Variable) &&
          !A->mentions(*In.Rows->Variable) &&
          any_of(In.Inside,
                 [&](auto *L) { return A->mentions(*L->Variable); }) &&
          !is_contained(make_pointee_range(Operands), *A))
        Operands.push_back(A);
  return Operands;
}

/// How many registers each iteration needs: for what the hot loop carries, and
/// for what its statements pass to each other.
static unsigned registersHeld(const Site &At, const TileLoops &In) {
  SmallPtrSet<const Array *, 4> Carried;
  for (const Statement &S : At.Body)
    if (!At.varies(S, S.target(), *In.Inside.back()))
      Carried.insert(S.target().Of);
  unsigned Passed = 1;
  for (size_t Cut = 1; Cut < At.Body.size(); ++Cut) {
    SmallPtrSet<const Array *, 8> Live;
    for (const Statement &S : drop_begin(At.Body, Cut))
      for (const Access *A : S.Reads)
        if (declares(At.hot().Body, *A->Of) && !A->Ty->isIntegerTy(1) &&
            any_of(ArrayRef(At.Body).take_front(Cut),
                   [&](auto &Writer) { return Writer.target().Of == A->Of; }))
          Live.insert(A->Of);
    Passed = std::max(Passed, Live.size());
  }
  // The last statement can use up one of those as it goes.
  return std::max(Carried.size(), 1U) + Passed - 1;
}

static unsigned countScattered(const Site &At, const For &Lanes) {
  SmallVector<const Access *> Found;
  for (const Statement &S : At.Body)
    for (const Access *A : S.accesses())
      if (motionOf(At.K, *A, *Lanes.Variable) == Motion::Scattered &&
          (A == &S.target() || !is_contained(make_pointee_range(Found), *A)))
        Found.push_back(A);
  return Found.size();
}

/// Whether a read moves along the lanes in the innermost loop too.
static bool slides(const Site &At, const TileLoops &In) {
  return any_of(At.Body, [&](const Statement &S) {
    return any_of(S.Reads, [&](const Access *A) {
      return all_of(ArrayRef{In.Lanes, In.Inside.back()}, [&](const For *L) {
        return is_contained({Motion::Forward, Motion::Backward},
                            motionOf(At.K, *A, *L->Variable));
      });
    });
  });
}

/// With no loop inside, rows pay if they turn columns into rows. The tile then
/// covers whole cache lines both ways.
static SmallVector<Shape> shapesWithoutLoop(const Site &At, const TileLoops &In,
                                            unsigned Lanes) {
  constexpr unsigned MaxSide = 16;
  if (!In.Rows)
    return {{1, 1, Lanes}, {1, 4, Lanes}};
  for (const Statement &S : At.Body)
    for (const Access *A : S.accesses())
      if (motionOf(At.K, *A, *In.Lanes->Variable) == Motion::Scattered &&
          motionOf(At.K, *A, *In.Rows->Variable) == Motion::Forward &&
          isLaneType(A->Ty)) {
        unsigned Side = std::min<unsigned>(
            At.Target.cacheLine() / At.K.sizeOf(A->Ty), MaxSide);
        Lanes = std::min(Lanes, Side);
        SmallVector<Shape> Shapes = {{Side, 1, Lanes}};
        if (Side > Lanes)
          Shapes.push_back({Side, 2, Lanes});
        return Shapes;
      }
  return {};
}

/// The shape within \p Most that does the most work for each load.
static Shape bestWithin(Shape Most, unsigned Held, unsigned Operands,
                        unsigned Registers) {
  // One register for what a row contributes, and one for a product.
  constexpr unsigned Spare = 2;
  auto WorkPerLoad = [](const Shape &S) {
    return double(S.Rows * S.Vectors) / (S.Rows + S.Vectors);
  };
  Shape Best{1, 1, Most.Lanes};
  for (unsigned Vectors = 1; Vectors <= Most.Vectors; Vectors *= 2)
    for (unsigned Rows = 2; Rows <= Most.Rows; ++Rows)
      if (Shape Other{Rows, Vectors, Most.Lanes};
          (Held * Rows + Operands) * Vectors + Spare <= Registers &&
          WorkPerLoad(Other) > WorkPerLoad(Best))
        Best = Other;
  return Best;
}

SmallVector<Shape> shapesFor(const Site &At, const TileLoops &In) {
  const Machine &Target = At.Target;
  double Columns = At.tripsOf(*In.Lanes);
  unsigned Lanes = At.lanesFor(In.Body),
           FloatBits = widthsOf(In.Body).NarrowestFloat;
  unsigned Narrowest = FloatBits ? Target.ShuffleBits / FloatBits : 2;
  while (Lanes > Narrowest && Lanes >= 2 * Columns)
    Lanes /= 2;
  if (In.Inside.empty())
    return Lanes > 1 ? shapesWithoutLoop(At, In, Lanes) : SmallVector<Shape>();

  // A long body has work enough for the units, and must not be copied often.
  constexpr unsigned MaxOperations = 400;
  unsigned Operations = 0;
  for (const Statement &S : statementsOf(In.Body))
    Operations += S.Assignment->expressions().size();
  unsigned Slots = std::max(MaxOperations / Operations, 1U),
           Held = registersHeld(At, In);
  SmallVector<Shape> Shapes;
  auto Add = [&](Shape New) {
    while (New.Vectors > 1 &&
           (New.width() >= 2 * Columns || New.Rows * New.Vectors > Slots))
      New.Vectors /= 2;
    if (New.Rows * New.width() > 1 && (New.Rows > 1) == bool(In.Rows) &&
        !is_contained(Shapes, New))
      Shapes.push_back(New);
  };

  if (In.Rows) {
    unsigned Rows = unsigned(std::min<double>(At.tripsOf(*In.Rows), Slots));
    unsigned Operands = sharedOperands(At, In).size();
    for (Shape Most : {Shape{6, 4, Lanes}, Shape{4, 2, Lanes}}) {
      Most.Rows = std::min(Most.Rows, Rows);
      if (Operands)
        Add(bestWithin(Most, Held, Operands, Target.VectorRegisters));
    }
    return Shapes;
  }
  // So many chains hide the latency of an addition.
  auto Chains =
      unsigned(Target.FloatArithmetic.Latency * Target.VectorOperations);
  Chains = bit_floor(
      std::min(Chains, std::max(Target.VectorRegisters / (Held + 1), 1U)));
  // A window that slides puts every load of a whole line across two. The widest
  // vectors then gain nothing for the clock that they cost.
  // Otherwise, more than a few lines of each row would only crowd the caches.
  constexpr unsigned MaxLines = 4;
  if (!slides(At, In) && Lanes > 1)
    Chains = std::min<unsigned>(Chains, MaxLines * Target.cacheLine() * 8 /
                                            Target.VectorBits);
  else if (Target.VectorBits > Target.VectorizerBits &&
           Lanes == At.lanesFor(In.Body))
    Lanes = std::max(Lanes / 2, 1U);
  unsigned Scattered = countScattered(At, *In.Lanes);
  if (!Scattered || Lanes == 1) {
    Add({1, Chains, Lanes});
    Add({1, std::min(Chains, 2U), Lanes});
    return Shapes;
  }
  // Each lane walks along a row, which needs a register and a way of the cache.
  auto Ways = unsigned(Target.Caches[0].Ways);
  Add({1, std::max(2 * Ways / Lanes, 1U), Lanes});
  unsigned Few = std::max(Ways / (Scattered > 1 ? 2 : 1), Narrowest);
  Add({1, std::max(Few / Lanes, 1U), std::min(Lanes, Few)});
  Add({1, std::min(Chains, Few), 1});
  return Shapes;
}

} // namespace nestfold::schedule
