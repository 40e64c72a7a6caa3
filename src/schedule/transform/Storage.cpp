#include "schedule/transform/Storage.h"

#include "schedule/model/Tighten.h"
#include "schedule/model/Tile.h"

#include "llvm/ADT/MapVector.h"
#include "llvm/IR/DataLayout.h"

using namespace llvm;

namespace nestfold {

bool expandScalar(Model &M, const Array &Scalar, unsigned Depth,
                  ArrayRef<StatementList *> Users) {
  SmallVector<Reference *> Refs;
  ArrayRef<const Level *> Path;
  for (StatementList *Group : Users)
    for (Statement &S : *Group)
      for (Reference &Ref : S.Refs)
        if (Ref.Of == &Scalar) {
          // Only a scalar is tested before the loops that it skips.
          if (S.depth() > Ref.Subscripts.size() &&
              any_of(S.Predicates,
                     [&](Predicate P) { return &S.Refs[P.Ref] == &Ref; }))
            return false;
          Refs.push_back(&Ref);
          Path = ArrayRef(S.Path).take_front(Ref.Subscripts.size());
        }

  const DataLayout &DL = M.Values.facts().DL;
  Polynomial Address, Stride = int64_t(DL.getTypeAllocSize(Scalar.ScalarType));
  for (const Level *L : reverse(Path.drop_front(Depth))) {
    Polynomial Index = M.var(L->Depth);
    Polynomial Least = M.extreme(Index, Path, Depth, /*Greatest=*/false);
    Polynomial Most = M.extreme(Index, Path, Depth, /*Greatest=*/true);
    Address += (Index - Least) * Stride;
    Stride =
        Stride * M.symbols().max(
                     M.upperBound(Most - Least + 1, Path.take_front(Depth)), 0);
  }
  if (!Address.isValid() || !Stride.isValid() ||
      DL.getABITypeAlign(Scalar.ScalarType) > CacheLine)
    return false;

  const Array &Buffer = M.Arrays.emplace_back(
      Array{.Name = Scalar.Name, .Written = true, .Bytes = Stride});
  for (Reference *Ref : Refs) {
    Ref->Of = &Buffer;
    Ref->Address = Address;
    Ref->Alignment = DL.getABITypeAlign(Ref->Ty);
  }
  return true;
}

bool expandSharedScalars(Model &M, unsigned Depth,
                         ArrayRef<StatementList *> Groups) {
  DenseMap<const Array *, const StatementList *> FirstUser;
  for (StatementList *Group : Groups)
    for (const Statement &S : *Group)
      for (const Reference &Ref : S.Refs)
        if (Ref.isPrivateTo(Depth) &&
            FirstUser.try_emplace(Ref.Of, Group).first->second != Group &&
            !expandScalar(M, *Ref.Of, Depth, Groups))
          return false;
  return true;
}

bool moveToBuffer(Model &M, std::string Name, ArrayRef<PlacedCell> Cells,
                  std::optional<int64_t> LastLength) {
  const Reference &Like = *Cells.front().second;
  int64_t Size = sizeOf(M, Like);
  SmallVector<Polynomial> Addresses(Cells.size());
  Polynomial Stride = Size;
  for (size_t Axis : reverse(seq(Like.Subscripts.size()))) {
    auto Extreme = [&](bool Greatest) {
      std::optional<Polynomial> All;
      for (auto [S, Ref] : Cells) {
        Polynomial One = M.extreme(Ref->Subscripts[Axis], S->Path, 0, Greatest);
        All = !All       ? One
              : Greatest ? M.symbols().max(*All, One)
                         : M.symbols().min(*All, One);
      }
      return *All;
    };
    std::optional<int64_t> Length = std::exchange(LastLength, std::nullopt);
    Polynomial Least = Length ? 0 : Extreme(/*Greatest=*/false);
    for (auto [Address, Cell] : zip(Addresses, Cells))
      Address += (Cell.second->Subscripts[Axis] - Least) * Stride;
    Stride =
        Stride *
        (Length ? *Length
                : M.symbols().max(Extreme(/*Greatest=*/true) - Least + 1, 0));
  }
  const Array &Buffer = M.Arrays.emplace_back(
      Array{.Name = std::move(Name), .Written = true, .Bytes = Stride});
  for (auto [Address, Ref] : zip(Addresses, make_second_range(Cells)))
    *Ref = {&Buffer, Ref->Ty, nullptr, Address, Align(Size), Ref->Subscripts};
  return Stride.isValid();
}

/// When \p S runs at all in the loop at \p Depth, in terms of the loops
/// outside.
static std::optional<Condition> whenItRuns(Model &M, const Statement &S,
                                           unsigned Depth) {
  Condition Any;
  for (const Constraints &Alternative : S.Where) {
    Level Innermost = *S.Path.back();
    if (!all_of(Alternative,
                [&](auto &P) { return restrictLoop(M, Innermost, P); }))
      return std::nullopt;
    Constraints &Runs = Any.emplace_back();
    for (const Level *L : drop_begin(S.Path, Depth)) {
      L = L == S.Path.back() ? &Innermost : L;
      addConstraint(L->Last - L->First, Runs);
      append_range(Runs, L->When);
    }
    if (M.variesFrom(Runs, Depth) || !all_of(Runs, isAffine))
      return std::nullopt;
  }
  return Any;
}

/// When \p Writer runs at all in the loop at \p Depth, if the cell that it
/// writes can be held in a register there.
static std::optional<Condition> whenPromotable(Model &M, Code Loop,
                                               unsigned Depth,
                                               const Statement &Writer,
                                               MeetingTest MayMeet) {
  const Reference &Cell = Writer.target();
  if (Cell.Of->isScalar() || !isLaneType(Cell.Ty) ||
      M.variesFrom(Cell.Address, Depth) || !Writer.Predicates.empty())
    return std::nullopt;
  std::optional<Condition> Runs = whenItRuns(M, Writer, Depth);
  if (!Runs)
    return std::nullopt;
  for (const Statement &S : Loop)
    for (const Reference &Ref : S.Refs)
      if (isSameCell(Ref, Cell)
              ? S.Path != Writer.Path || S.Where != Writer.Where
              : MayMeet(Writer, Cell, S, Ref, Depth))
        return std::nullopt;
  return Runs;
}

static Statement copyAt(const Statement &Near, unsigned Depth,
                        const Condition &When, const Reference &To,
                        const Reference &From) {
  Statement Copy;
  Copy.Path.assign(ArrayRef(Near.Path).take_front(Depth));
  Copy.Where = When;
  Copy.Refs = {To, From};
  Copy.Nodes = {{Node::Read, From.Ty, nullptr, 1}};
  Copy.Origin = Near.Origin;
  return Copy;
}

/// Points all references to \p Cell to a new scalar. Returns that, and whether
/// any of them reads it.
static std::pair<Reference, bool> hold(Model &M, StatementList &Loop,
                                       unsigned Depth, const Reference &Cell) {
  Reference Held{&M.Arrays.emplace_back(
                     Array{"held." + Cell.Of->Name, Cell.Ty, Depth, true}),
                 Cell.Ty};
  for (unsigned Outer = 0; Outer < Depth; ++Outer)
    Held.Subscripts.push_back(M.var(Outer));
  bool IsRead = false;
  for (Statement &S : Loop)
    for (Reference &Ref : S.Refs)
      if (isSameCell(Ref, Cell)) {
        IsRead |= &Ref != &S.target();
        Ref = Held;
      }
  return {Held, IsRead};
}

static void promoteAround(Model &M, StatementList &Loop, unsigned Depth,
                          MeetingTest MayMeet, StatementList &Before,
                          StatementList &After) {
  for (const Statement &Writer : Loop) {
    auto Runs = whenPromotable(M, Loop, Depth, Writer, MayMeet);
    if (!Runs)
      continue;
    Reference Cell = Writer.target();
    auto [Held, IsRead] = hold(M, Loop, Depth, Cell);
    if (IsRead)
      Before.push_back(copyAt(Writer, Depth, *Runs, Held, Cell));
    After.push_back(copyAt(Writer, Depth, *Runs, Cell, Held));
  }
}

/// No mask covers a load whose lanes are scattered, so one that stays put is
/// made before the loop.
static void gatherAhead(Model &M, const Tile &T, StatementList &Loop,
                        unsigned Depth, StatementList &Before) {
  for (const Statement &S : Loop)
    for (Reference Cell : S.Refs) {
      if (Cell.Of->Written || Cell.Packed || !isLaneType(Cell.Ty) ||
          !S.Predicates.empty() || S.Where == Condition{{}} ||
          M.variesFrom(Cell.Address, Depth) ||
          motionOf(M, Cell, T.LaneDepth) < Motion::Near)
        continue;
      if (std::optional<Condition> Runs = whenItRuns(M, S, Depth);
          Runs && all_of(Loop, [&](const Statement &Other) {
            return (Other.Path == S.Path && Other.Where == S.Where) ||
                   none_of(Other.Refs,
                           [&](auto &Ref) { return isSameCell(Ref, Cell); });
          }))
        Before.push_back(
            copyAt(S, Depth, *Runs, hold(M, Loop, Depth, Cell).first, Cell));
    }
}

StatementList promoteCells(Model &M, Code Body, unsigned Depth,
                           MeetingTest MayMeet) {
  StatementList Result;
  for (Code Part : partsOf(Body, Depth)) {
    const Level *L = loopOf(Part, Depth);
    StatementList Inside(Part.begin(), Part.end()), After;
    const Tile *T = tileOf(Part.front());
    if (L && (T ? Depth > T->LaneDepth : isInnermost(Part, Depth)))
      promoteAround(M, Inside, Depth, MayMeet, Result, After);
    if (L && T && Depth > T->LaneDepth)
      gatherAhead(M, *T, Inside, Depth, Result);
    append_range(Result,
                 L ? promoteCells(M, Inside, Depth + 1, MayMeet) : Inside);
    append_range(Result, After);
  }
  return Result;
}

SmallVector<const Array *> buffersOf(Code Body) {
  SmallSetVector<const Array *, 4> Buffers;
  for (const Statement &S : Body) {
    for (const Reference &Ref : S.Refs)
      if (Ref.Of->Bytes)
        Buffers.insert(Ref.Of);
    for (const Level *L : S.Path)
      if (L->Tiling && L->Tiling->Panels)
        Buffers.insert(L->Tiling->Panels);
  }
  return to_vector(Buffers);
}

Polynomial bytesOf(const Model &M, ArrayRef<const Array *> Buffers) {
  Polynomial Total;
  for (const Array *Buffer : Buffers)
    Total += M.symbols().quotient(*Buffer->Bytes + (CacheLine - 1), CacheLine) *
             CacheLine;
  return Total;
}

} // namespace nestfold
