// Two strip-mines, a permutation, two kinds and a copy:
//
//   for i: for j:            for each block of j:  pack B[*][block]
//     t = 0                    for i by 6:  for j by 4 vectors:
//     for k:            =>       24 sums, in registers, through all of k
//       t += A[i][k] * B[k][j]

#include "schedule/cost/Recurrences.h"
#include "schedule/cost/Vectorized.h"
#include "schedule/search/Isolate.h"
#include "schedule/search/Staging.h"
#include "schedule/search/TileShape.h"

#include "llvm/Support/FormatVariadic.h"

using namespace llvm;

namespace nestfold::schedule {

namespace {

/// The order in which tiles follow each other, and what is copied for them.
enum class Blocking {
  AlongRows,
  AlongColumns,
  /// Shared operands are packed, a block of columns at a time.
  Packed,
  /// The outermost loop inside the tile is cut into blocks as well, so that
  /// what the tiles share has a bounded size.
  PackedInDepth,
  /// That loop alone is cut, into a few rows that the prefetchers can follow.
  InDepth,
  /// The columns that a tile goes through again and again are staged.
  Staged,
  /// The same, with one pass over them where the program has two.
  StagedOnce,
};

/// Builds the tiles of one group, whose loops from `Band.front()` to
/// `Band.back()` hold nothing else.
struct Tiler {
  const Site &At;
  ArrayRef<const For *> Band;
  TileLoops In;
  const Plan &Alone;
  std::string Note;

  void offerAll() const;
  void offer(const Shape &Size, Blocking How) const;
  void packOperands(Plan &P, Variable Before, Variable Tiles,
                    const Shape &Size) const;
};

} // namespace

/// Keeps in registers what the loops inside \p Lanes update, and what they read
/// without moving, under a condition or from a buffer.
static void holdCells(Plan &P, Variable Lanes) {
  SmallVector<Variable> Inside;
  if (const For *Tile = P.loop(Lanes))
    walk(Tile->Body, [&](const Node &N, PathRef) {
      if (const auto *L = dyn_cast<For>(&N))
        Inside.push_back(L->Variable);
    });
  for (Variable Loop : Inside)
    for (unsigned Number = 0; Number < statementsOf(P.loop(Loop)->Body).size();
         ++Number) {
      Statement S = statementsOf(P.loop(Loop)->Body)[Number];
      for (auto [Place, A] : enumerate(S.accesses())) {
        if (A->isScalar() || A->mentions(*Loop) || !isLaneType(A->Ty) ||
            (Place &&
             (!A->mentions(*Lanes) || (none_of(S.Around, IsaPred<If>) &&
                                       A->Of->Kind != Array::Buffer))))
          continue;
        Plan Tried = P;
        hold(Tried, Loop, {Number, unsigned(Place)});
        if (Tried)
          P = std::move(Tried);
      }
    }
}

void Tiler::packOperands(Plan &P, Variable Before, Variable Tiles,
                         const Shape &Size) const {
  Variable Lanes = In.Lanes->Variable;
  for (const Access *Operand : sharedOperands(At, In)) {
    if (!P || !P.loop(Before))
      return void(P.begin(Before));
    SmallVector<Variable> Layout = {Tiles};
    for (const For *L : In.Inside)
      if (Operand->mentions(*L->Variable))
        Layout.push_back(L->Variable);
    Layout.push_back(Lanes);
    SmallVector<Statement, 0> Body = statementsOf(P.loop(Before)->Body);
    auto Reads = [&](const Access *A) { return *A == *Operand; };
    const auto *Reader =
        find_if(Body, [&](auto &S) { return any_of(S.Reads, Reads); });
    if (Reader == Body.end())
      continue;
    SmallVector<Variable> Copy = pack(
        P, Before,
        {unsigned(Reader - Body.begin()),
         unsigned(find_if(Reader->Reads, Reads) - Reader->Reads.begin() + 1)},
        Layout);

    // The copy goes along the rows of its source, and turns them if it must.
    Plan Faster = P;
    Variable Depth = Copy.end()[-2];
    unsigned Width =
        std::min(At.Target.lanesOf(8 * At.K.sizeOf(Operand->Ty)), Size.width());
    if (!P || Width == 1 || !isLaneType(Operand->Ty))
      continue;
    if (motionOf(At.K, *Operand, *Lanes) == Motion::Forward) {
      std::rotate(Copy.begin(), Copy.begin() + 1, Copy.end() - 1);
      permute(Faster, Copy);
      setKind(Faster, Copy.back(), LoopKind::Lanes, Size.width(), Width);
    } else if (motionOf(At.K, *Operand, *Layout.end()[-2]) == Motion::Forward) {
      constexpr unsigned Side = 8;
      Width = std::min(Width, Side);
      Variable Rows =
          stripMine(Faster, Depth, Side, originOf(Faster, Depth, Copy.front()));
      Variable Columns = stripMine(Faster, Copy.back(), Width,
                                   originOf(Faster, Copy.back(), Rows));
      permute(Faster, {Columns, Rows, Depth, Copy.back()});
      setKind(Faster, Copy.back(), LoopKind::Lanes, Width, Width);
      setKind(Faster, Depth, LoopKind::Jammed, Side);
    }
    if (Faster)
      P = std::move(Faster);
  }
}

void Tiler::offer(const Shape &Size, Blocking How) const {
  bool Packs = How == Blocking::Packed || How == Blocking::PackedInDepth;
  SmallVector<const Access *> Shared = sharedOperands(At, In);
  Variable Outermost = Band.front()->Variable, Lanes = In.Lanes->Variable;
  Variable Rows = In.Rows ? In.Rows->Variable : nullptr;
  Plan P = Alone;
  Polynomial FirstRow = originOf(P, Rows, Outermost);
  Variable Tiles =
      stripMine(P, Lanes, Size.width(), originOf(P, Lanes, Outermost));
  Variable RowTiles = Rows ? stripMine(P, Rows, Size.Rows, FirstRow) : nullptr;

  // A block of packed operands fills part of the second cache.
  constexpr int64_t PackedDepth = 256, FewRows = 8;
  int64_t Column = 0;
  for (const Access *Operand : Shared)
    Column += At.K.sizeOf(Operand->Ty) * Size.width();
  int64_t BlockTiles = std::max<int64_t>(
      At.Target.Caches[1].Bytes / (How == Blocking::Packed ? 8 : 2) /
          PackedDepth / std::max<int64_t>(Column, 1),
      1);
  Variable Blocks = Packs ? stripMine(P, Tiles, BlockTiles, 0) : nullptr;

  // The loops that change the shared operands go outside the blocks.
  SmallVector<Variable> Outer, Inner, Sunk;
  for (const For *L : Band) {
    bool Changes =
        any_of(Shared, [&](auto *A) { return A->mentions(*L->Variable); });
    if (L != In.Lanes && L != In.Rows)
      (is_contained(In.Inside, L) ? Sunk
       : Changes || !Packs        ? Outer
                                  : Inner)
          .push_back(L->Variable);
  }
  if (Packs)
    Outer.push_back(Blocks);
  if (How == Blocking::AlongColumns)
    Inner.append({Tiles, RowTiles, Rows, Lanes});
  else
    Inner.append({RowTiles, Tiles, Rows, Lanes});
  erase(Inner, nullptr);
  permute(P, to_vector(concat<Variable>(Outer, Inner, Sunk)));

  if (How == Blocking::PackedInDepth || How == Blocking::InDepth) {
    Variable Depth = In.Inside.front()->Variable;
    Variable Slabs = stripMine(P, Depth, Packs ? PackedDepth : FewRows,
                               originOf(P, Depth, Inner.front()));
    isolate(P, Inner.front(), Slabs, allInside(P, Inner.front(), Slabs));
    permute(P, to_vector(concat<Variable>(MutableArrayRef(Slabs), Inner)));
  }
  if (How == Blocking::StagedOnce)
    expandRounds(P, Lanes);
  setKind(P, Lanes, LoopKind::Lanes, Size.width(), Size.Lanes);
  if (Rows)
    setKind(P, Rows, LoopKind::Jammed, Size.Rows);
  if (Packs)
    packOperands(P, Inner.front(), Tiles, Size);

  if (How == Blocking::Staged || How == Blocking::StagedOnce)
    stageColumns(P, Tiles, Lanes);
  if (How == Blocking::StagedOnce)
    overlapRounds(P, Lanes);
  if (P)
    holdCells(P, Lanes);
  At.offer(
      std::move(P),
      Note +
          (Rows
               ? formatv("tiled loops {0} and {1} in registers, {2} by {3}{4}",
                         labelOf(*Rows), labelOf(*Lanes), Size.Rows,
                         Size.width(), Packs ? ", with packed operands" : "")
                     .str()
               : formatv(
                     "tiled loop {0} in registers, {1} iterations side by side",
                     labelOf(*Lanes), Size.width())
                     .str()));
}

void Tiler::offerAll() const {
  SmallVector<Shape> Shapes = shapesFor(At, In);
  bool Gathers = any_of(sharedOperands(At, In), [&](const Access *A) {
    return motionOf(At.K, *A, *In.Lanes->Variable) == Motion::Scattered;
  });
  for (const Shape &Size : Shapes) {
    bool IsLargest = Size == Shapes.front() && !In.Inside.empty();
    if (In.Rows && IsLargest) {
      offer(Size, Blocking::Packed);
      if (At.tripsOf(*In.Inside.front()) > 256)
        offer(Size, Blocking::PackedInDepth);
      if (!Gathers)
        offer(Size, Blocking::AlongColumns);
    } else if (IsLargest && is_contained(Band, In.Inside.front())) {
      offer(Size, In.Inside.size() > 1 ? Blocking::Staged : Blocking::InDepth);
      // One pass holds the results of the last round too.
      Shape Twice = Size;
      while (2 * Twice.Vectors >= At.Target.VectorRegisters)
        Twice.Vectors /= 2;
      if (In.Inside.size() > 1)
        offer(Twice, Blocking::StagedOnce);
    }
    if (!Gathers)
      offer(Size, Blocking::AlongRows);
    else if (Size == Shapes.back())
      offer({Size.Rows, 1, Size.Lanes}, Blocking::AlongRows);
  }
}

/// Whether the iterations of \p L write different places in \p Group, and agree
/// on the loops that stay inside the tile.
static bool canRunInStep(const Site &At, const For &L,
                         ArrayRef<Statement> Group, size_t Inside) {
  return all_of(Group, [&](const Statement &S) {
    return At.varies(S, S.target(), L) &&
           none_of(loopsOf(PathRef(S.Around).drop_front(Inside)),
                   [&](const For *Inner) {
                     return Inner->First.mentions(*L.Variable) ||
                            Inner->Last.mentions(*L.Variable);
                   });
  });
}

static void tileBand(const Site &At, ArrayRef<const For *> Band, TileLoops In) {
  const For &Outer = *Band.front(), &Last = *Band.back();
  for (const For *L : At.Loops)
    if (is_contained(Band, L)
            ? L != In.Lanes && L != In.Rows && At.isReduction(*L)
            : At.depthOf(*L) > At.depthOf(Last))
      In.Inside.push_back(L);
  // LLVM vectorises the program's own inner loops as well.
  if (In.Inside.empty() && !In.Rows && At.From.steps().empty())
    return;
  // No gather is as fast as a loop that walks along its rows without waiting.
  auto Scatters = [&](const For &L) {
    return any_of(At.Body, [&](const Statement &S) {
      return any_of(S.accesses(), [&](const Access *A) {
        return motionOf(At.K, *A, *L.Variable) == Motion::Scattered;
      });
    });
  };
  if (Scatters(*In.Lanes) && !Scatters(At.hot()) && !At.isReduction(At.hot()) &&
      Recurrences(At.hot()).areReductions())
    return;
  // Nor does one beat sums that were written side by side, and fill a vector.
  if (Scatters(*In.Lanes) && !Scatters(At.hot()) && !In.Rows &&
      all_of(At.Body, [&](const Statement &S) {
        return packedWith(At.K, At.Target, *S.Assignment, At.hot().Body) >= 4;
      }))
    return;
  In.Body = At.hot().Body;
  if (shapesFor(At, In).empty())
    return;

  SmallVector<Statement, 0> All = statementsOf(
      Outer.Body, PathRef(At.To).take_front(At.depthOf(Outer) + 1));
  bool HasAll = false;
  for (const Group &Taken : groupsOf(At, Outer, Last)) {
    auto Chosen =
        map_to_vector<0>(Taken.set_bits(), [&](unsigned N) { return All[N]; });
    auto IsHot = [&](const Statement &S) { return S.isInside(At.hot()); };
    // Nothing is gained by leaving out just what stands around the hot loop.
    if (HasAll && size_t(count_if(Chosen, IsHot)) == At.Body.size())
      continue;
    if (any_of(Chosen, [](const Statement &S) { return S.KeepsOrder; }) ||
        !all_of(ArrayRef{In.Lanes, In.Rows}, [&](const For *L) {
          return !L || canRunInStep(At, *L, Chosen, At.depthOf(Last) + 1);
        }))
      continue;
    Plan Alone = At.From;
    std::string Note = isolate(Alone, Outer.Variable, Last.Variable, Taken);
    if (!Alone || !Alone.loop(Last.Variable))
      continue;
    In.Body = Alone.loop(Last.Variable)->Body;
    HasAll |= all_of(Chosen, [&](const Statement &S) {
      return is_contained(At.Loops, loopsOf(S.Around).back());
    });
    At.offerVariants([&] { Tiler{At, Band, In, Alone, Note}.offerAll(); });
  }
}

void tileInRegisters(const Site &At) {
  constexpr size_t MaxBand = 4;
  auto Moves = [&](const For *L) {
    return At.tripsOf(*L) > 1 && any_of(At.Body, [&](const Statement &S) {
             return At.varies(S, S.target(), *L) &&
                    any_of(S.accesses(),
                           [&](auto *A) { return A->mentions(*L->Variable); });
           });
  };
  SmallVector<size_t> Candidates;
  for (auto [Index, L] : enumerate(At.Loops))
    if (Moves(L))
      Candidates.push_back(Index);
  for (size_t Lanes : Candidates)
    for (size_t Rows : Candidates) {
      TileLoops In{
          At.Loops[Lanes], Rows == Lanes ? nullptr : At.Loops[Rows], {}, {}};
      auto [First, Last] = std::minmax(Lanes, Rows);
      auto Try = [&](size_t From) {
        if (Last - From < MaxBand)
          tileBand(At, ArrayRef(At.Loops).slice(From, Last - From + 1), In);
      };
      Try(First);
      // A sum that goes on outside may come inside, where registers hold it.
      if (First > 0 && At.isReduction(*At.Loops[First - 1]) &&
          any_of(At.Body, [&](const Statement &S) {
            return any_of(S.Reads, [&](auto *A) {
              return A->mentions(*At.Loops[First - 1]->Variable);
            });
          }))
        Try(First - 1);
    }
}

} // namespace nestfold::schedule
