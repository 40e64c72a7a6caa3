// The sizes and strides at which a tile beats the original loops.

#include "schedule/Cost.h"
#include "schedule/transform/Tiler.h"

using namespace llvm;

namespace nestfold {

/// Rows that lie a power of two apart fall into one set of the cache, and throw
/// each other out before their lines are used up.
void Tiler::requireSpreadRows(const TileChoice &C, Tile &T, Proposal &P) const {
  constexpr int64_t Margin = CacheLine / 4;
  SmallVector<const Reference *> Walked = walkedRows(C);
  unsigned Lines = bit_ceil(T.Wide.width() * unsigned(Walked.size()));
  if (C.FewRows || Lines <= CacheWays)
    return;
  int64_t Period =
      std::max<int64_t>(2 * BytesPerWay * CacheWays / Lines, 8 * CacheLine);
  for (const Reference *Ref : Walked)
    if (auto Stride = strideOf(Ref->Address, M.dim(C.Lane));
        Stride && Stride->isInvariant()) {
      Polynomial Shifted = *Stride + (Margin - 1);
      Polynomial Phase =
          Shifted - M.symbols().quotient(Shifted, Period) * Period;
      // Short rows lie in few lines, whatever their phase.
      Polynomial Safe =
          M.symbols().max(Phase - (2 * Margin - 1),
                          Period / 2 - M.symbols().max(*Stride, -*Stride));
      if (Safe.isValid())
        addConstraint(Safe, P.Gains);
      T.NeedsSpreadRows = true;
    }
}

/// Whether \p Loop adds up bytes, or their differences, in a wider type.
static bool sumsBytes(Code Loop) {
  return all_of(Loop, [](const Statement &S) {
    auto Multiplies = [](const Node &N) {
      return N.Kind == Node::Operation &&
             cast<Instruction>(N.V)->getOpcode() == Instruction::Mul;
    };
    return S.Folds == Folding::InAnyOrder && !S.target().Ty->isIntegerTy(8) &&
           none_of(S.Nodes, Multiplies) &&
           any_of(S.Refs,
                  [](const Reference &Ref) { return Ref.Ty->isIntegerTy(8); });
  });
}

/// Adds the trip counts from which the tile beats the original.
void Tiler::requireSizes(const TileChoice &C, const Tile &T,
                         Proposal &P) const {
  // Packing has to be paid for by reuse, and moving single elements by the
  // loops inside. A vector with three lanes in use still beats scalars.
  constexpr int64_t MinReuse = 12, MinInnerTrips = 8, FewLanes = 3;
  const Shape &In = T.Wide;
  auto HasStrided = [&](bool Packed) {
    return any_of(P.Chosen, [&](const Statement &S) {
      return !S.isRare() &&
             ((!Packed && !runsInStep(M, T, In, S)) ||
              any_of(S.Refs, [&](const Reference &Ref) {
                return Ref.Packed.has_value() == Packed &&
                       motionOf(M, Ref, T.LaneDepth) >= Motion::Near;
              }));
    });
  };
  bool Scatters = HasStrided(/*Packed=*/false),
       IsLarge = C.Row && At.ForLargeSizes;
  bool WasScalar = !isVectorizable(M, Hot, Hot.front().depth() - 1);

  int64_t Lanes = In.Lanes;
  if (In.Transposes || In.Lanes == 1 ||
      (IsLarge && (!WasScalar || !HasStrided(/*Packed=*/true))))
    Lanes = In.width();
  else if (T.Masks && WasScalar && !Scatters && !IsLarge &&
           masksAreFree(M, Hot.front().target(), In.Lanes))
    Lanes = FewLanes;
  // An edge of scalars competes with vectors.
  if (!WasScalar && HasInnerLoop && !T.Masks)
    Lanes = std::max<int64_t>(Lanes, int64_t(4) * In.Lanes);
  // Only the longest rows of a triangle fill their vectors.
  if (!Path[C.Lane]->count().isInvariant())
    Lanes *= 2;
  requireTrips(M, Path, C.Lane, Lanes, P.Gains);
  if (IsLarge || In.Transposes)
    requireTrips(
        M, Path, *C.Row,
        std::max<int64_t>(
            In.Rows,
            MinReuse * (WasScalar || !HasStrided(/*Packed=*/true) ? 1 : 4)),
        P.Gains);
  else if (C.Row && !WasScalar)
    requireTrips(M, Path, *C.Row, In.Rows, P.Gains);

  // One instruction sums a register of bytes, which no tile can match.
  if (!WasScalar && HasInnerLoop && sumsBytes(Hot))
    if (Polynomial Trips =
            M.mostTrips(Hot.front().Path, Hot.front().depth() - 1);
        Trips.isValid())
      addConstraint(4 * int64_t(In.Lanes) - 1 - Trips, P.Gains);

  Polynomial Inner = M.volume(Hot.front().Path, Last + 1);
  if (HasInnerLoop && Scatters && Inner.isValid())
    addConstraint(Inner - MinInnerTrips, P.Gains);
  // A load that follows a store under a mask has to wait for it.
  Polynomial Work = Inner * M.mostTrips(Path, C.Lane);
  if (Lanes < In.Lanes && !C.Row && Work.isValid())
    addConstraint(Work - MinInnerTrips * MinInnerTrips, P.Gains);
}

} // namespace nestfold
