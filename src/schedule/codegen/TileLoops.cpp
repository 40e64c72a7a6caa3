#include "schedule/codegen/TileLoops.h"

#include "form/Arithmetic.h"
#include "schedule/codegen/Kernel.h"

using namespace llvm;

namespace nestfold {
namespace {

class TileLoops {
public:
  TileLoops(Emitter &E, Code Body, const Tile &T)
      : E(E), B(E.B), Body(Body), Path(Body.front().Path), T(T),
        Width(T.Wide.width()) {}

  void emitFrom(unsigned Depth);

private:
  void emitBlocks();
  void emitBand(unsigned Depth);
  void pack(const Statement &S, const Reference &Ref, unsigned Depth,
            Value *Column, Value *Panel);
  Value *panelOf(Value *Column);
  void emitRows(Placement At);
  void emitEdge(const Placement &At, Shape In);
  Value *covers(const Placement &At, unsigned Lanes);

  Emitter &E;
  CodeBuilder &B;
  Code Body;
  ArrayRef<const Level *> Path;
  const Tile &T;
  unsigned Width;
  /// The lanes of the present block.
  std::optional<Range> Block;
};

} // namespace

void TileLoops::emitFrom(unsigned Depth) {
  if (T.BlockDepth == Depth)
    B.when(E.holds(T.Span.When), [&] { emitBlocks(); });
  else
    emitBand(Depth);
}

/// Where the tile that starts at \p Column has its operands.
Value *TileLoops::panelOf(Value *Column) {
  if (!T.Panels)
    return nullptr;
  Value *Lanes = B.CreateSub(Column, Block->First);
  return B.CreatePtrAdd(E.buffer(*T.Panels),
                        emitProduct(B, Lanes, E.index(T.ColumnBytes)));
}

void TileLoops::pack(const Statement &S, const Reference &Ref, unsigned Depth,
                     Value *Column, Value *Panel) {
  if (Depth < S.depth()) {
    const Level &L = *S.Path[Depth];
    auto Inside = [&] { pack(S, Ref, Depth + 1, Column, Panel); };
    Constraints Runs = L.When;
    Runs.push_back(L.Last - L.First);
    return B.when(E.holds(Runs), [&] {
      varies(E.M, Ref, Depth) ? E.emitPlainLoop(S, L, Inside) : Inside();
    });
  }
  Value *To = B.CreatePtrAdd(Panel, E.index(*Ref.Packed * Width));
  Align Element(sizeOf(E.M, Ref));
  auto OneByOne = [&] {
    Value *Last = B.min(B.plus(Column, Width - 1), Block->Last);
    E.markFinal(B.loop(Column, Last, B.getInt64(1), "pack", [&](Value *Lane) {
      E.bind(T.LaneDepth, Lane);
      B.CreateAlignedStore(E.read(Ref),
                           B.CreateGEP(Ref.Ty, To, B.CreateSub(Lane, Column)),
                           Element);
    }));
  };
  auto AtOnce = [&] {
    E.bind(T.LaneDepth, Column);
    Type *Row = FixedVectorType::get(Ref.Ty, Width);
    B.CreateAlignedStore(
        E.annotate(B.CreateAlignedLoad(Row, E.addressOf(Ref), Ref.Alignment),
                   Ref),
        To, Element);
  };
  if (motionOf(E.M, Ref, T.LaneDepth) == Motion::Forward)
    B.when(B.CreateICmpSLE(B.plus(Column, Width - 1), Block->Last), AtOnce,
           OneByOne);
  else
    OneByOne();
}

void TileLoops::emitBlocks() {
  Value *TileBytes = B.CreateBinaryIntrinsic(
      Intrinsic::umax, E.index(T.ColumnBytes * Width), B.getInt64(Width));
  // More targets can divide in 32 bits.
  Value *Divisor =
      B.CreateTrunc(B.CreateBinaryIntrinsic(Intrinsic::umin, TileBytes,
                                            B.getInt64(Tile::BlockBytes)),
                    B.getInt32Ty());
  Value *Tiles =
      B.max(B.CreateZExt(emitQuotient(B, B.getInt32(Tile::BlockBytes), Divisor),
                         B.getInt64Ty()),
            B.getInt64(Tile::MinTilesPerBlock));
  Value *Step = emitProduct(B, Tiles, B.getInt64(Width));
  Value *First = E.index(T.Span.First), *Last = E.index(T.Span.Last);
  E.markFinal(B.loop(First, Last, Step, "block", [&](Value *Start) {
    Block = {Start, B.min(B.plus(B.CreateAdd(Start, Step), -1), Last)};
    SmallVector<Polynomial, 0> Filled;
    for (const Statement &S : Body)
      for (const Reference &Ref : S.Refs) {
        if (!Ref.Packed || is_contained(Filled, *Ref.Packed))
          continue;
        Filled.push_back(*Ref.Packed);
        auto PackTile = [&](Value *Column) {
          pack(S, Ref, T.LaneDepth + 1, Column, panelOf(Column));
        };
        B.when(E.holds(S.Where), [&] {
          E.markFinal(
              B.loop(Start, Block->Last, B.getInt64(Width), "panel", PackTile));
        });
      }
    emitBand(*T.BlockDepth);
  }));
}

void TileLoops::emitBand(unsigned Depth) {
  const Level &L = *Path[Depth];
  if (Depth < T.depth())
    return E.emitPlainLoop(Body, L, [&] { emitFrom(Depth + 1); });
  if (!T.hasRows())
    return emitRows({.Rows = {{}}});

  // A tile past the last row repeats that row, and stores the same again.
  Value *First = E.index(L.First), *Last = E.index(L.Last);
  int64_t Rows = T.Wide.Rows;
  E.markFinal(B.loop(First, Last, B.getInt64(Rows), "rows", [&](Value *Top) {
    Placement At;
    for (int64_t Row = 0; Row < Rows; ++Row)
      At.Rows.push_back({Row ? B.min(B.plus(Top, Row), Last) : Top});
    At.RowRange = {Top, At.Rows.back().Index};
    emitRows(At);
  }));
}

/// Whether each row has all \p Lanes lanes from the column on.
Value *TileLoops::covers(const Placement &At, unsigned Lanes) {
  Range Shared = At.Rows.front().Lanes;
  for (const Placement::Row &Row : At.Rows)
    Shared = {B.max(Shared.First, Row.Lanes.First),
              B.min(Shared.Last, Row.Lanes.Last)};
  return B.CreateAnd(
      B.CreateICmpSGE(At.Column, Shared.First),
      B.CreateICmpSLE(B.plus(At.Column, Lanes - 1), Shared.Last));
}

/// A row with no lane here stands in for one that has, so that the kernel loads
/// nothing that the program did not.
void TileLoops::emitEdge(const Placement &At, Shape In) {
  Value *Last = B.plus(At.Column, In.width() - 1);
  SmallVector<Value *> HasLanes =
      map_to_vector(At.Rows, [&](const Placement::Row &Row) {
        return B.CreateICmpSLE(B.max(Row.Lanes.First, At.Column),
                               B.min(Row.Lanes.Last, Last));
      });
  auto Either = [&](Value *Test, Placement::Row A, Placement::Row Else) {
    return Placement::Row{
        B.CreateSelect(Test, A.Index, Else.Index),
        {B.CreateSelect(Test, A.Lanes.First, Else.Lanes.First),
         B.CreateSelect(Test, A.Lanes.Last, Else.Lanes.Last)}};
  };
  Placement Edge = At;
  if (!At.isRectangle()) {
    Placement::Row StandIn = At.Rows.front();
    for (auto [Row, Has] : zip(At.Rows, HasLanes))
      StandIn = Either(Has, Row, StandIn);
    for (auto [Row, Has] : zip(Edge.Rows, HasLanes))
      Row = Either(Has, Row, StandIn);
  }
  B.when(B.CreateOr(HasLanes), [&] { Kernel(E, Body, T, In, Edge).emit(); });
}

void TileLoops::emitRows(Placement At) {
  const Level &Lanes = *Path[T.LaneDepth];
  bool IsRectangle =
      !T.hasRows() || (!Lanes.First.mentions(E.M.dim(T.depth())) &&
                       !Lanes.Last.mentions(E.M.dim(T.depth())));
  At.Block = Block;
  for (Placement::Row &Row : At.Rows)
    Row.Lanes = IsRectangle && &Row != At.Rows.begin()
                    ? At.Rows.front().Lanes
                    : lanesOfRow(E, Body, T, At, Row.Index);
  Range Any = At.Rows.front().Lanes;
  for (const Placement::Row &Row : At.Rows)
    Any = {B.min(Any.First, Row.Lanes.First), B.max(Any.Last, Row.Lanes.Last)};
  Value *Start = Any.First;
  if (T.Panels)
    Start = B.CreateSub(Start, B.CreateURem(B.CreateSub(Start, Block->First),
                                            B.getInt64(Width)));

  // Runs Each for the columns of At's tile, or vector, in steps of Step.
  auto Across = [&](const Placement &Of, unsigned Count, unsigned Step,
                    function_ref<void(const Placement &)> Each) {
    Value *Last = B.min(B.plus(Of.Column, Count - 1), Any.Last);
    E.markFinal(
        B.loop(Of.Column, Last, B.getInt64(Step), "edge", [&](Value *Column) {
          Placement Part = Of;
          Part.Column = Column;
          Each(Part);
        }));
  };
  Shape Single{T.Wide.Rows}, Narrow{T.Wide.Rows, 1, T.Wide.Lanes, T.Masks};
  auto Scalars = [&](const Placement &Of, unsigned Count) {
    Across(Of, Count, 1, [&](const Placement &One) { emitEdge(One, Single); });
  };
  auto Vector = [&](const Placement &One) {
    if (T.Masks)
      return emitEdge(One, Narrow);
    B.when(
        covers(One, Narrow.Lanes),
        [&] { Kernel(E, Body, T, Narrow, One).emit(); },
        [&] { Scalars(One, Narrow.Lanes); });
  };
  // One vector alone would wait for each of its own results.
  Shape Half{1, T.Wide.Vectors / 2, T.Wide.Lanes, /*Masked=*/true};
  auto Vectors = [&](const Placement &Some) {
    B.when(
        B.CreateICmpSLE(B.plus(Some.Column, Narrow.Lanes), Any.Last),
        [&] { emitEdge(Some, Half); }, [&] { emitEdge(Some, Narrow); });
  };
  auto Edge = [&] {
    if (T.Wide.Transposes)
      forEachIteration(E, Body, T, At, Width,
                       [&](Value *) { E.emitBody(Body, T.LaneDepth + 1); });
    else if (T.Masks && !T.hasRows() && T.Wide.Vectors >= 8)
      Across(At, Width, Half.width(), Vectors);
    else if (T.Masks || (T.Wide.Lanes > 1 && T.Wide.Vectors > 1))
      Across(At, Width, Narrow.Lanes, Vector);
    else
      Scalars(At, Width);
  };
  E.markFinal(
      B.loop(Start, Any.Last, B.getInt64(Width), "tiles", [&](Value *Column) {
        At.Column = At.PanelColumn = Column;
        At.Panel = panelOf(Column);
        Value *Whole = covers(At, Width);
        if (T.Wide.Transposes)
          Whole = B.CreateAnd(
              Whole, B.CreateICmpEQ(B.plus(At.RowRange.First, T.Wide.Rows - 1),
                                    At.RowRange.Last));
        B.when(Whole, [&] { Kernel(E, Body, T, T.Wide, At).emit(); }, Edge);
      }));
}

void emitTileLoops(Emitter &E, Code Loop, const Level &L) {
  TileLoops(E, Loop, *L.Tiling).emitFrom(L.Depth);
}

} // namespace nestfold
