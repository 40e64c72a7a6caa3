// A tile that is full runs as written. At an edge, rows past the last repeat
// the last, and so do vectors and lanes. So an edge reads, computes and writes
// nothing that the program did not, and needs little code of its own.

#include "schedule/ir/Operations.h"
#include "schedule/ir/Rewrite.h"
#include "schedule/ir/Simplify.h"
#include "schedule/lower/Tile.h"

using namespace llvm;

namespace nestfold::schedule {

namespace {

class Edges {
public:
  Edges(const Tile &T, const Polynomial &RowBase, const Polynomial &ColumnBase)
      : T(T), K(T.K), Symbols(K.Symbols), RowBase(RowBase),
        ColumnBase(ColumnBase), Rows(T.Rows ? T.Rows->Width : 1),
        Lanes(T.lanes()), Vectors(T.Columns.Width / Lanes) {}

  std::optional<Block> cover(const Constraints &Known);

private:
  Range columnsOf(const Polynomial &Row) const;
  bool gathers() const;
  Block full();
  std::optional<Block> edge();
  Block oneByOne(const Polynomial &FirstColumn);
  Block rectangle();
  std::optional<Block> vectorByVector();
  Block withRows(const Range &Some, const Range &Columns,
                 function_ref<void(Slot, Placement &)> AddSlots);
  Block partial(const Range &Some, const Polynomial &Column);
  Block loop(const Symbol &Variable, const Range &Values, BlockRef Body);

  const Tile &T;
  Kernel &K;
  SymbolTable &Symbols;
  Polynomial RowBase, ColumnBase;
  int64_t Rows, Lanes, Vectors;
};

} // namespace

Range Edges::columnsOf(const Polynomial &Row) const {
  auto In = [&](const Polynomial &P) {
    return T.Rows ? Symbols.substitute(P, *T.Rows->Variable, Row) : P;
  };
  return {In(T.Columns.First), In(T.Columns.Last)};
}

Block Edges::loop(const Symbol &Variable, const Range &Values, BlockRef Body) {
  For L(Variable, Values.First, Values.Last, Body);
  L.Order = LoopKind::Final;
  L.Location = T.Columns.Location;
  return {K.add(std::move(L))};
}

/// Whether the lanes of a loop inside walk along rows of their own.
bool Edges::gathers() const {
  return any_of(statementsOf(T.Body), [&](const Statement &S) {
    return !S.Around.empty() && any_of(S.Reads, [&](const Access *A) {
      return motionOf(K, *A, *T.Columns.Variable) == Motion::Scattered;
    });
  });
}

Block Edges::full() {
  Placement At{{},
               unsigned(Rows),
               {RowBase, RowBase + (Rows - 1)},
               {ColumnBase, ColumnBase + (Vectors * Lanes - 1)},
               /*IsFull=*/true};
  for (unsigned Row : seq<unsigned>(Rows))
    for (int64_t Vector : seq(Vectors))
      At.Slots.push_back({Row, RowBase + Row, ColumnBase + Vector * Lanes});
  return runInStep(T, At);
}

/// Runs the rows \p Some. \p AddSlots gets each of them, and adds its vectors.
Block Edges::withRows(const Range &Some, const Range &Columns,
                      function_ref<void(Slot, Placement &)> AddSlots) {
  Placement At{{}, unsigned(Rows), {}, Columns};
  if (!T.Rows) {
    AddSlots({0, {}, {}}, At);
    return runInStep(T, At);
  }
  const Symbol &Top = T.Names.variable(*T.Rows->Variable);
  const Symbol &Bottom = T.Names.variable(*T.Rows->Variable);
  At.AllRows = {Polynomial(Top), Polynomial(Bottom)};
  AddSlots({0, At.AllRows.First, {}}, At);
  for (unsigned Row : seq<unsigned>(1, Rows)) {
    Polynomial Own = At.AllRows.First + Row;
    AddSlots({.RowNumber = Row,
              .Row = Symbols.min(Own, At.AllRows.Last),
              .Column = {},
              .IsOwn = {At.AllRows.Last - Own}},
             At);
  }
  return under(K, {Some.Last - Some.First},
               loop(Top, {Some.First, Some.First},
                    loop(Bottom, {Some.Last, Some.Last}, runInStep(T, At))));
}

/// One vector from \p Column on, in which each of the rows \p Some has a lane.
Block Edges::partial(const Range &Some, const Polynomial &Column) {
  Polynomial End = Column + (Lanes - 1);
  bool StartsLate =
      T.Columns.First != ColumnBase && T.spreadOf(T.Columns.First).ByRow;
  return withRows(Some, {Column, End}, [&](Slot Row, Placement &At) {
    Range Own = columnsOf(Row.Row);
    Row.Column = Column;
    if (Lanes > 1)
      Row.Live = {StartsLate ? Symbols.max(Own.First, Column) : Column,
                  Symbols.min(Own.Last, End)};
    At.Slots.push_back(std::move(Row));
  });
}

/// All rows have the same columns: whole vectors first, and then what is left.
Block Edges::rectangle() {
  // One vector alone would wait for each of its own results, unless it is kept
  // busy with gathering.
  bool Gathers = gathers();
  int64_t Together = Rows > 1 || Lanes == 1 || Gathers
                         ? 1
                         : std::clamp<int64_t>(Vectors / 2, 1, 4);
  Range All = T.Rows ? Range{T.Rows->First, T.Rows->Last} : Range();
  const Polynomial &First = T.Columns.First;
  // The vectors may end at the last column, so that the first two overlap, if
  // those run together and no statement tells them apart.
  bool Overlaps = Together > 1;
  walk(T.Body, [&](const Node &N, PathRef) {
    Overlaps &= !isa<If>(N) || T.spreadOf(cast<If>(N)) == Spread();
  });
  Polynomial Trips = T.Columns.trips();
  Polynomial Whole =
      Symbols.quotient(Trips + (Overlaps ? Lanes - 1 : 0), Lanes);
  Polynomial Origin = Overlaps ? T.Columns.Last + 1 - Whole * Lanes : First;
  const Symbol &Group = T.Names.variable(*T.Columns.Variable);
  Polynomial Start = Polynomial(Group) * Together;
  auto ColumnOf = [&](int64_t Vector) {
    if (Vector)
      return Origin + Symbols.min(Start + Vector, Whole - 1) * Lanes;
    return Overlaps ? Symbols.max(Origin + Start * Lanes, First)
                    : First + Start * Lanes;
  };
  Range Columns{ColumnOf(0), ColumnOf(Together - 1) + (Lanes - 1)};
  Block Nodes =
      loop(Group, {0, Symbols.quotient(Whole - 1, Together)},
           withRows(All, Columns, [&](const Slot &Row, Placement &At) {
             for (int64_t Vector : seq(Together)) {
               Slot &Added = At.Slots.emplace_back(Row);
               Added.Column = ColumnOf(Vector);
               if (Vector)
                 Added.IsOwn.push_back(Whole - 1 - Start - Vector);
             }
           }));
  if (Overlaps) {
    Nodes = under(K, {Trips - Lanes}, Nodes);
    append_range(Nodes,
                 under(K, {Trips - 1, Lanes - 1 - Trips}, partial(All, First)));
    return Nodes;
  }
  Polynomial Rest = First + Whole * Lanes;
  if (Lanes == 1 || rangeOf(T.Columns.Last - Rest).High < 0)
    return Nodes;
  if (Gathers && !T.Rows) {
    append_range(Nodes, under(K, {T.Columns.Last - First}, oneByOne(Rest)));
    return Nodes;
  }
  const Symbol &Column = T.Names.variable(*T.Columns.Variable);
  append_range(Nodes, under(K, {T.Columns.Last - Rest, T.Columns.Last - First},
                            loop(Column, {Rest, Rest},
                                 partial(All, Polynomial(Column)))));
  return Nodes;
}

/// Goes through the vectors that any row reaches, each with the rows that do.
std::optional<Block> Edges::vectorByVector() {
  Range Any{T.Columns.First, T.Columns.Last}, Some;
  Polynomial Origin = T.spreadOf(Any.First).ByRow ? ColumnBase : Any.First;
  const Symbol &Vector = T.Names.variable(*T.Columns.Variable);
  Polynomial Column = Origin + Polynomial(Vector) * Lanes;
  Constraints Needs;
  if (T.Rows) {
    const Symbol &Row = *T.Rows->Variable;
    Some = {T.Rows->First, T.Rows->Last};
    Constraints HasLane;
    addConstraints({Any.Last - Column, Column + (Lanes - 1) - Any.First,
                    Any.Last - Any.First},
                   HasLane);
    Any = {extreme(Symbols, Any.First, Row, Some, /*Greatest=*/false),
           extreme(Symbols, Any.Last, Row, Some, /*Greatest=*/true)};
    for (const Polynomial &P : HasLane)
      if (!P.mentions(Row))
        Needs.push_back(P);
      else if (!restrictRange(Symbols, Some, Row, P))
        return std::nullopt;
    if (!T.spreadOf(T.Columns.First).ByRow && !T.spreadOf(T.Columns.Last).ByRow)
      Needs.clear();
  }
  return loop(Vector,
              {Symbols.quotient(Any.First - Origin, Lanes),
               Symbols.quotient(Any.Last - Origin, Lanes)},
              under(K, Needs, partial(Some, Column)));
}

Block Edges::oneByOne(const Polynomial &FirstColumn) {
  For Columns = T.Columns;
  Columns.First = FirstColumn;
  const Node *Outermost = T.Rows ? T.Rows : K.add(std::move(Columns));
  Block Copy = renameLoops(K, Outermost, [&](auto &Old) -> const Symbol & {
    return T.Names.variable(Old);
  });
  return rebuild(K, Copy, [&](const Node &N) -> Block {
    const auto *L = dyn_cast<For>(&N);
    return L ? loop(*L->Variable, {L->First, L->Last}, L->Body) : Block{&N};
  });
}

std::optional<Block> Edges::edge() {
  // With no loop inside, the rows of an edge share nothing.
  if (!hasLoop(T.Body) && (T.Rows || Lanes == 1))
    return oneByOne(T.Columns.First);
  // Gathering part of a vector would take more code than the tile itself.
  if (!T.Rows && Vectors == 1 && gathers())
    return oneByOne(T.Columns.First);
  bool IsRectangle =
      !T.spreadOf(T.Columns.First).ByRow && !T.spreadOf(T.Columns.Last).ByRow;
  bool MasksWillDo = T.Rows ? T.Target.MaskedElementBits > 0 : Vectors == 1;
  return IsRectangle && !MasksWillDo ? rectangle() : vectorByVector();
}

std::optional<Block> Edges::cover(const Constraints &Known) {
  Constraints Full;
  if (T.Rows)
    addConstraints(
        {RowBase - T.Rows->First, T.Rows->Last - RowBase - (Rows - 1)}, Full);
  bool Slopes =
      (T.spreadOf(T.Columns.First) | T.spreadOf(T.Columns.Last)).ByRow;
  for (int64_t Row : seq(Slopes ? Rows : 1)) {
    Range Own = columnsOf(RowBase + Row);
    addConstraints(
        {ColumnBase - Own.First, Own.Last - ColumnBase - (Vectors * Lanes - 1)},
        Full);
  }
  erase_if(Full, [&](const Polynomial &P) { return implies(Known, P); });
  if (Full.empty())
    return full();
  std::optional<Block> Edge = edge();
  if (!Edge || any_of(Full, [&](auto &P) { return implies(Known, -P - 1); }))
    return Edge;

  Condition NotFull;
  for (const Polynomial &P : Full)
    NotFull.push_back({-P - 1});
  Block Nodes = under(K, Full, full());
  Nodes.push_back(K.add(If(NotFull, *Edge)));
  return Nodes;
}

std::optional<Block> coverTile(const Tile &T, PathRef To) {
  Path Inside(To);
  if (T.Rows)
    Inside.push_back(&T.Columns);
  auto BaseOf = [&](const For &L) -> std::optional<Polynomial> {
    std::optional<Window> Strip =
        windowOf(T.K, L.index(), Inside, To.size() - 1);
    if (!Strip || rangeOf(Strip->Size).High > L.Width)
      return std::nullopt;
    return Strip->Origin;
  };
  std::optional<Polynomial> RowBase = T.Rows ? BaseOf(*T.Rows) : Polynomial();
  std::optional<Polynomial> ColumnBase = BaseOf(T.Columns);
  if (!RowBase || !ColumnBase)
    return std::nullopt;
  return Edges(T, *RowBase, *ColumnBase).cover(domainOf(To.drop_back()));
}

} // namespace nestfold::schedule
