// Chooses the loops and the packed operands of register tiles.

#include "schedule/Cost.h"
#include "schedule/transform/Loops.h"
#include "schedule/transform/Tiler.h"

#include "llvm/Support/FormatVariadic.h"

using namespace llvm;

namespace nestfold {

/// Whether the iterations of a loop write different places, and agree on the
/// loops inside the tile.
bool Tiler::canRunInStep(unsigned Depth) const {
  auto Mentions = [&](const Polynomial &P) { return P.mentions(M.dim(Depth)); };
  return Path[Depth]->Trips > 1 && !Path[Depth]->OverStrips &&
         all_of(Group, [&](const Statement &S) {
           return varies(M, S.target(), Depth) &&
                  none_of(drop_begin(S.Path, Last + 1), [&](const Level *L) {
                    return Mentions(L->First) || Mentions(L->Last) ||
                           any_of(L->When, Mentions);
                  });
         });
}

/// Whether the block's first iteration may read all that \p S will.
static bool isRectangular(const Model &M, const Tile &T, const Statement &S) {
  unsigned From = *T.BlockDepth;
  return S.Predicates.empty() && S.Where.size() == 1 &&
         !M.variesFrom(S.Where[0], From) &&
         none_of(drop_begin(S.Path, T.LaneDepth + 1), [&](const Level *L) {
           return M.variesFrom(L->First, From) || M.variesFrom(L->Last, From) ||
                  M.variesFrom(L->When, From);
         });
}

/// Sizes the blocks by what they reuse, and lays out the panel.
bool Tiler::planBlocks(Tile &T, StatementList &Tiled, bool Packs) {
  constexpr int64_t MaxAlignment = 8;
  Polynomial MostBytes;
  SmallVector<std::pair<const Statement *, const Reference *>> Counted;
  for (Statement &S : Tiled)
    for (Reference &Ref : drop_begin(S.Refs)) {
      if (S.isRare() || !varies(M, Ref, T.LaneDepth) || Ref.Of->Bytes ||
          !M.variesFrom(Ref.Address, T.LaneDepth + 1) ||
          any_of(seq(*T.BlockDepth, T.LaneDepth),
                 [&](unsigned Depth) { return varies(M, Ref, Depth); }))
        continue;
      const auto *Twin = find_if(Counted, [&](const auto &Earlier) {
        return isSameCell(*Earlier.second, Ref) &&
               Earlier.first->Path == S.Path && Earlier.first->Where == S.Where;
      });
      if (Twin != Counted.end()) {
        Ref.Packed = Twin->second->Packed;
        continue;
      }
      Counted.push_back({&S, &Ref});
      if (Packs && (!isRectangular(M, T, S) || !isLaneType(Ref.Ty) ||
                    Ref.Ty->isIntegerTy(1)))
        return false;
      Polynomial Offset = T.ColumnBytes, Stride = sizeOf(M, Ref), Most = Stride;
      for (const Level *L : reverse(drop_begin(S.Path, T.LaneDepth + 1))) {
        if (!varies(M, Ref, L->Depth))
          continue;
        auto Outer = ArrayRef(S.Path).take_front(L->Depth);
        Offset += (M.var(L->Depth) - L->First) * Stride;
        Stride =
            Stride * M.symbols().max(
                         Packs ? L->count()
                               : M.upperBound(L->count(), Outer, *T.BlockDepth),
                         0);
        Most = Most * M.symbols().max(M.upperBound(L->count(), Outer), 0);
      }
      if (!(Offset + Stride + Most).isValid())
        return false;
      if (Packs)
        Ref.Packed = Offset;
      // Keeps the next operand aligned, if a tile's width does not.
      if (Packs && sizeOf(M, Ref) * T.Wide.width() < MaxAlignment) {
        Stride =
            M.symbols().quotient(Stride + (MaxAlignment - 1), MaxAlignment) *
            MaxAlignment;
        Most += MaxAlignment;
      }
      T.ColumnBytes += Stride;
      MostBytes += Most;
    }
  if (!HasInnerLoop)
    T.ColumnBytes = Tile::BlockBytes / 256;
  if (!Packs)
    return T.ColumnBytes.isValid();
  Polynomial Bytes = M.symbols().max(
      MostBytes * (Tile::MinTilesPerBlock * T.Wide.width()), Tile::BlockBytes);
  T.Panels = &M.Arrays.emplace_back(Array{.Name = "panel", .Bytes = Bytes});
  return Bytes.isValid() && !MostBytes.isZero();
}

static bool canMaskEdges(const Model &M, const Tile &T, Code Tiled) {
  Shape Edge{T.Wide.Rows, 1, T.Wide.Lanes, /*Masked=*/true};
  return T.Wide.Lanes > 1 && all_of(Tiled, [&](const Statement &S) {
           if (!runsInStep(M, T, Edge, S))
             return S.depth() == T.LaneDepth + 1 || S.isRare();
           return all_of(S.Refs, [&](const Reference &Ref) {
             return !Ref.Address.mentions(M.dim(T.LaneDepth)) ||
                    canMask(M, Ref, T.Wide.Lanes);
           });
         });
}

std::string Tiler::describe(const TileChoice &C, const Tile &T) const {
  const Shape &In = T.Wide;
  std::string Packs = T.Panels ? ", with packed operands" : "";
  if (!C.Row)
    return formatv("tiled loop {0} in registers, {1} iterations side by side",
                   labelOf(*Path[C.Lane]), In.width());
  return formatv("tiled loops {0} and {1} in registers, {2} by {3}{4}",
                 labelOf(*Path[*C.Row]), labelOf(*Path[C.Lane]), In.Rows,
                 In.width(), Packs);
}

std::optional<Proposal> Tiler::build(const TileChoice &C) {
  std::optional<Shape> Wide = shapeFor(C);
  SmallVector<const Reference *> Reused = reusedOperands(C);
  if (!Wide || (C.Packs && Reused.empty()))
    return std::nullopt;

  // The loops that change the reused operands go outside the blocks.
  SmallVector<unsigned> Order, Inside;
  for (unsigned Depth : seq(At.Depth, Last + 1)) {
    bool Changes =
        any_of(Reused, [&](auto *Ref) { return varies(M, *Ref, Depth); });
    if (Depth != C.Lane && Depth != C.Row)
      (Changes || Reused.empty() ? Order : Inside).push_back(Depth);
  }
  if (C.Row)
    Inside.push_back(*C.Row);
  Tile &T = At.Tiles.emplace_back(Tile{Last, *Wide});
  if (!Inside.empty()) {
    auto LanesFirst =
        to_vector(concat<const unsigned>(Order, ArrayRef(C.Lane), Inside));
    std::optional<LoopBand> Projected = reorder(M, Path, At.Depth, LanesFirst);
    if (!Projected || (C.Packs && !Projected->Exact))
      return std::nullopt;
    T.BlockDepth = At.Depth + Order.size();
    T.Span = Projected->Loops[Order.size()];
  } else if (C.Packs) {
    return std::nullopt;
  }
  append_range(Order, Inside);
  Order.push_back(C.Lane);

  std::optional<LoopBand> Loops = reorder(M, Path, At.Depth, Order);
  if (!Loops || !isAffine(T.Span.count()))
    return std::nullopt;
  for (Level &L : Loops->Loops)
    L.Tiling = &T;
  Proposal P{permute(M, Group, At.Depth, Order, *Loops), Selected.Others, "",
             Selected.Gains};
  if (T.BlockDepth && !planBlocks(T, P.Chosen, C.Packs))
    return std::nullopt;
  findUniformScalars(M, T, P.Chosen);
  T.Masks = canMaskEdges(M, T, P.Chosen);
  if (!fitsOnStack(M, T, P.Chosen))
    return std::nullopt;
  P.Description = describe(C, T);
  requireSizes(C, T, P);
  requireSpreadRows(C, T, P);
  return P;
}

void Tiler::proposeAll(Proposals &Into) {
  for (const Statement &S : Group)
    if (S.target().Of->isScalar() && !isLaneType(S.target().Ty))
      return;
  auto Candidates = to_vector(make_filter_range(
      seq(At.Depth, Last + 1), [&](unsigned D) { return canRunInStep(D); }));
  auto Try = [&](TileChoice C) {
    // The second version takes what the first turns away, so it must not care.
    C.FewRows = !At.ForLargeSizes && !C.Row && !walkedRows(C).empty();
    std::optional<Proposal> P = build(C);
    if (P && !C.FewRows && !C.Row && neverHold(P->Gains)) {
      C.FewRows = true;
      P = build(C);
    }
    if (P)
      Into.push_back(std::move(*P));
  };
  for (unsigned Lane : Candidates) {
    Try({Lane, std::nullopt, /*Scalar=*/false, /*Packs=*/false});
    if (lanesFor(M, Hot) > 1)
      Try({Lane, std::nullopt, /*Scalar=*/true, /*Packs=*/false});
    for (unsigned Row : Candidates)
      for (bool Packs : {true, false})
        if (Row != Lane && (At.ForLargeSizes || !Packs))
          Try({Lane, Row, /*Scalar=*/false, Packs});
  }
}

/// In `for i: for k: for j: c[i][j] += ...`, moves k inside, where a tile can
/// keep c in registers. Returns the depth of the last loop before it.
static std::optional<unsigned> sinkReductions(const Site &At, Proposal &P) {
  ArrayRef<const Level *> Path = P.Chosen.front().Path;
  SmallVector<unsigned> Order, Reductions;
  for (unsigned Depth : seq<unsigned>(At.Depth, Path.size())) {
    bool Varies = all_of(P.Chosen, [&](const Statement &S) {
      return varies(At.M, S.target(), Depth);
    });
    (Varies ? Order : Reductions).push_back(Depth);
  }
  if (Order.empty() || Reductions.empty() || Reductions.front() > Order.back())
    return std::nullopt;
  unsigned Last = At.Depth + Order.size() - 1;
  append_range(Order, Reductions);
  std::optional<LoopBand> Loops = reorder(At.M, Path, At.Depth, Order);
  if (!Loops)
    return std::nullopt;
  for (unsigned Depth : Reductions)
    requireTrips(At.M, Path, Depth, 4, P.Gains);
  P.Chosen = permute(At.M, P.Chosen, At.Depth, Order, *Loops);
  return Last;
}

void proposeTiles(const Site &At, Proposals &Into) {
  constexpr unsigned MaxLoops = 4;
  for (Code Hot : hotLoopsOf(At.Loop, At.Depth)) {
    unsigned Innermost = Hot.front().depth() - 1;
    for (unsigned Last = At.Depth; Last <= Innermost; ++Last) {
      // Reordering a loop in which the results stay put only adds traffic.
      bool Varies = any_of(Hot, [&](const Statement &S) {
        return !S.target().isPrivateTo(Innermost) &&
               varies(At.M, S.target(), Last);
      });
      if (!Varies || Innermost == At.Depth)
        continue;
      for (const BitVector &Group : groupsAround(At, Hot, Last)) {
        std::optional<Proposal> Selected = select(At, Group, Last);
        if (!Selected)
          continue;
        if (Last - At.Depth < MaxLoops)
          Tiler(At, *Selected, Last).proposeAll(Into);
        auto Sunk =
            Last == Innermost ? sinkReductions(At, *Selected) : std::nullopt;
        if (Sunk && *Sunk - At.Depth < MaxLoops)
          Tiler(At, *Selected, *Sunk).proposeAll(Into);
      }
    }
  }
}

} // namespace nestfold
