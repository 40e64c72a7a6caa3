// Runs the statements of a tile one after the other, each for all slots. A
// condition on which the slots may differ is kept until a statement is reached,
// and becomes its mask or its branches.

#include "schedule/ir/Operations.h"
#include "schedule/ir/Rewrite.h"
#include "schedule/lower/Vectors.h"

#include "llvm/ADT/MapVector.h"
#include "llvm/IR/Constants.h"
#include "llvm/IR/DataLayout.h"

using namespace llvm;

namespace nestfold::schedule {

namespace {

class Lockstep {
public:
  Lockstep(const Tile &T, const Placement &At)
      : T(T), K(T.K), At(At), V(T, At) {}

  Block lower(BlockRef Nodes);

private:
  /// What the pending conditions say about one slot. Null stands for true.
  struct Outcome {
    const Expr *Flag = nullptr;
    const Expr *Mask = nullptr;
  };

  Block lowerIf(const If &Branch);
  Block lowerFor(const For &L);
  Block lowerAssign(const Assign &A);
  Block branchBySlot(const Assign &A, bool NeedsLane);
  Block oneByOne(const Assign &A);
  const Assign *inSlots(const Assign &A, ArrayRef<const Slot *> Some,
                        bool Fills);
  Block loop(const For &Like, const Range &Values, unsigned Copies,
             const Polynomial &Origin);
  Outcome outcomeIn(const Slot &In);
  Block ifAnyRuns(BlockRef Body);
  bool masks() const;
  bool hasMask(const If &Branch) const;
  bool scattersWidely(const Access &Place) const;
  bool runsInLanes(const Assign &A) const;
  bool needsLane(const Assign &A) const;
  bool passesNaN(const Assign &A) const;

  const Tile &T;
  Kernel &K;
  const Placement &At;
  Vectors V;
  /// The conditions around the present node on which the slots may differ.
  SmallVector<const If *> Pending;
  SmallPtrSet<const Array *, 4> Spills;
};

} // namespace

/// Whether the lanes' values of \p P are a base plus multiples of one step.
static bool isLinearIn(const Polynomial &P, const Symbol &Lane) {
  return P.along(Lane).has_value();
}

bool Lockstep::hasMask(const If &Branch) const {
  return all_of(Branch.Where, [&](const Constraints &All) {
    return all_of(All,
                  [&](auto &P) { return isLinearIn(P, *T.Columns.Variable); });
  });
}

bool Lockstep::masks() const {
  return T.lanes() > 1 && any_of(Pending, [&](const If *Branch) {
           return T.spreadOf(*Branch).ByLane;
         });
}

/// Whether \p Place has so many single elements to move that a loop is better.
bool Lockstep::scattersWidely(const Access &Place) const {
  constexpr unsigned MaxElements = 32;
  Motion How = motionOf(K, Place, *T.Columns.Variable);
  if (How != Motion::Scattered && (!At.Slots.front().Live || V.canMask(Place)))
    return false;
  if (V.alternates(Place) && !At.Slots.front().Live)
    return false;
  if (unsigned Depth = T.Rows ? V.transposeDepth(Place, *T.Rows->Variable) : 1;
      Depth > 1 && At.Rows % Depth == 0 && At.IsFull && Pending.empty())
    return false;
  return (T.spreadOf(Place).ByRow ? At.Rows : 1) * At.vectors() * T.lanes() >
         MaxElements;
}

bool Lockstep::runsInLanes(const Assign &A) const {
  if (T.lanes() == 1)
    return true;
  bool Masks = masks();
  auto Moves = [&](const Access &Place) {
    // A buffer of the tile's own is how a value leaves the lanes.
    return Place.isScalar() || Spills.contains(Place.Of) ||
           (isLaneType(Place.Ty) &&
            (Masks ? V.canMask(Place) : !scattersWidely(Place)));
  };
  return Moves(A.target()) &&
         all_of(Pending, [&](auto *Branch) { return hasMask(*Branch); }) &&
         all_of(A.expressions(), [&](const Expr *E) {
           if (!T.spreadOf(*E).ByLane)
             return true;
           return hasVectorForm(*E) &&
                  isLinearIn(E->Value, *T.Columns.Variable) &&
                  (E->Kind != Expr::Load || Moves(E->From));
         });
}

/// Whether \p A may run under a mask only if some lane passes: it loads what no
/// mask covers, or its idle lanes need the values of a live one.
bool Lockstep::needsLane(const Assign &A) const {
  return At.Slots.front().Live || A.target().Of->TableRank ||
         any_of(A.expressions(), [&](const Expr *E) {
           if (E->Kind == Expr::Load)
             return !E->From.isScalar() &&
                    (!T.spreadOf(*E).ByLane || E->From.isIndirect());
           return E->Kind == Expr::Apply &&
                  (mayRaise(*E) || !hasVectorForm(*E));
         });
}

/// Whether all that \p A computes lane by lane is arithmetic that turns a quiet
/// NaN into another, and raises nothing.
bool Lockstep::passesNaN(const Assign &A) const {
  return all_of(A.expressions(), [&](const Expr *E) {
    if (!T.spreadOf(*E).ByLane)
      return true;
    const auto *Flags = dyn_cast_or_null<FPMathOperator>(E->Op.Origin);
    bool IsArithmetic = Instruction::isBinaryOp(E->Op.Opcode) ||
                        E->is(Instruction::FNeg) ||
                        E->Op.Intrinsic == Intrinsic::fabs ||
                        E->Op.Intrinsic == Intrinsic::sqrt ||
                        E->Op.Intrinsic == Intrinsic::fmuladd;
    return E->Ty->isFloatingPointTy() &&
           (E->Kind == Expr::Load ||
            (IsArithmetic && !(Flags && Flags->hasNoNaNs())));
  });
}

Lockstep::Outcome Lockstep::outcomeIn(const Slot &In) {
  Outcome Found;
  for (const If *Branch : Pending) {
    if (T.lanes() > 1 && !hasMask(*Branch))
      continue;
    const Expr &Test = Branch->Test ? V.valueOf(*Branch->Test, In, {})
                                    : V.holds(Branch->Where, In);
    const Expr *&Into = Test.Ty->isVectorTy() ? Found.Mask : Found.Flag;
    Into = V.both(Into, &Test);
  }
  return Found;
}

Block Lockstep::ifAnyRuns(BlockRef Body) {
  V.forget();
  SmallSetVector<const Expr *, 8> Tests;
  for (const Slot &In : At.Slots) {
    auto [Flag, Mask] = outcomeIn(In);
    Tests.insert(V.both(Flag, Mask));
  }
  const Expr *Any = Tests.front();
  if (!Any)
    return Block(Body);
  for (const Expr *Test : drop_begin(Tests))
    Any = &K.apply(Instruction::Or, Any->Ty, {Any, Test});
  bool IsRare =
      any_of(Pending, [](const If *Branch) { return Branch->IsRare; });
  return {K.add(If(V.any(*Any), Body, IsRare))};
}

const Assign *Lockstep::inSlots(const Assign &A, ArrayRef<const Slot *> Some,
                                bool Fills) {
  SmallVector<Store> Stores;
  V.forget();
  if (!Pending.empty() || !V.storeTransposed(A.target(), A.value(), Stores))
    for (const Slot *In : Some)
      V.store(A.target(), A.value(), *In,
              {outcomeIn(*In).Mask, Fills, /*AllRows=*/Pending.empty(),
               /*FillsWithNaN=*/Fills && !In->Live && passesNaN(A)},
              Stores);
  Assign New(Stores);
  New.Origin = A.Origin;
  return K.add(std::move(New));
}

Block Lockstep::branchBySlot(const Assign &A, bool NeedsLane) {
  // Slots that share a register or a test stay together.
  MapVector<const Expr *, SmallVector<const Slot *>> ByTest;
  const Expr *All = nullptr;
  V.forget();
  for (const Slot &In : At.Slots) {
    auto [Flag, Mask] = outcomeIn(In);
    if (NeedsLane)
      Flag = V.both(Flag, &V.any(*V.both(V.liveLanes(In), Mask)));
    // A slot that repeats another must not update its memory again.
    if (!A.target().isScalar() && !In.IsOwn.empty())
      Flag = V.both(Flag, &V.holds({In.IsOwn}, In));
    if (!ByTest.contains(Flag))
      All = V.both(All, Flag);
    ByTest[Flag].push_back(&In);
  }
  bool Fills = NeedsLane &&
               (At.Slots.front().Live ||
                any_of(A.expressions(), [](auto *E) { return mayRaise(*E); }));
  Block Apart;
  for (const auto &[Test, Some] : ByTest) {
    const Node *Part = inSlots(A, Some, Fills);
    Apart.push_back(Test ? K.add(If(*Test, Part)) : Part);
  }

  bool SharesLoads = any_of(A.expressions(), [&](const Expr *E) {
    return E->Kind == Expr::Load && T.spreadOf(*E) == Spread{false, true};
  });
  if (ByTest.size() == 1 || !SharesLoads || masks() || !At.IsFull)
    return Apart;
  const Expr &True = K.constant(*ConstantInt::getTrue(K.Context));
  return {K.add(If(*All,
                   inSlots(A, to_vector(make_pointer_range(At.Slots)), false))),
          K.add(If(K.apply(Instruction::Xor, All->Ty, {All, &True}), Apart))};
}

/// Loops over the iterations. The private scalars pass through buffers.
Block Lockstep::oneByOne(const Assign &A) {
  Block Nest = {&A};
  for (const If *Branch : reverse(Pending))
    Nest = {K.withBody(*Branch, Nest)};
  Polynomial Row = T.Rows ? T.Rows->index() - At.AllRows.First : 0;
  Polynomial Column = T.Columns.index() - At.AllColumns.First;
  int64_t Width = int64_t(At.vectors()) * T.lanes();

  Block Before, After;
  DenseMap<const Array *, Access> Cells;
  auto CellOf = [&](const Access &Scalar) -> std::optional<Access> {
    if (!T.isPrivate(*Scalar.Of))
      return std::nullopt;
    if (T.spreadOf(Scalar) == Spread())
      return accessTo(V.registerOf(*Scalar.Of, At.Slots.front()));
    auto [Entry, IsNew] = Cells.try_emplace(Scalar.Of);
    Access &Cell = Entry->second;
    if (!IsNew)
      return Cell;
    Type *Ty = storedType(Scalar.Ty);
    int64_t Size = K.sizeOf(Ty);
    const Array &Buffer = K.add(Array{Array::Buffer,
                                      T.Names.next(Scalar.Of->Name),
                                      Ty,
                                      {Width * Size, Size},
                                      0,
                                      At.Rows * Width * Size});
    Spills.insert(&Buffer);
    Cell = {&Buffer, Ty, {Row, Column}, Align(Size)};
    const Expr *Out = &K.load(Scalar), *In = &K.load(Cell);
    if (Ty != Scalar.Ty) {
      Out = &K.apply(Instruction::ZExt, Ty, Out);
      In = &K.apply(Instruction::Trunc, Scalar.Ty, In);
    }
    Before.append({K.add(Alloc(Buffer)), K.add(Assign(Cell, *Out))});
    if (Scalar.Of == A.target().Of)
      After.push_back(K.add(Assign(Scalar, *In)));
    return Cell;
  };
  Nest = redirect(K, Nest, CellOf);

  auto Around = [&](const For &Like, const Range &Values) {
    For L(*Like.Variable, Values.First, Values.Last, Nest);
    L.Order = LoopKind::Final;
    L.Location = Like.Location;
    Nest = {K.add(std::move(L))};
  };
  Around(T.Columns, {K.Symbols.max(T.Columns.First, At.AllColumns.First),
                     K.Symbols.min(T.Columns.Last, At.AllColumns.Last)});
  if (T.Rows)
    Around(*T.Rows, At.AllRows);
  Nest = renameLoops(K, Nest, [&](const Symbol &Old) -> const Symbol & {
    return T.Names.variable(Old);
  });
  for (const auto &[Variable, Value] : V.Loops)
    Nest = substitute(K, Nest, *Variable, Value);

  // The copies are made whatever the conditions say.
  SmallVector<const If *> Conditions = std::exchange(Pending, {});
  Block All = lower(Before);
  append_range(All, Nest);
  append_range(All, lower(After));
  Pending = Conditions;
  return ifAnyRuns(All);
}

Block Lockstep::lowerAssign(const Assign &A) {
  if (!runsInLanes(A))
    return oneByOne(A);
  if (Pending.empty())
    return {inSlots(A, to_vector(make_pointer_range(At.Slots)), false)};
  return branchBySlot(A, masks() && needsLane(A));
}

Block Lockstep::lowerIf(const If &Branch) {
  if (T.spreadOf(Branch) != Spread()) {
    Pending.push_back(&Branch);
    Block Body = lower(Branch.Body);
    Pending.pop_back();
    return Body;
  }
  If Shared = Branch;
  const Slot &First = At.Slots.front();
  V.forget();
  if (Branch.Test)
    Shared.Test = &V.valueOf(*Branch.Test, First, {});
  for (Constraints &Alternative : Shared.Where)
    for (Polynomial &P : Alternative)
      P = V.at(P, First, {});
  Shared.Body = lower(Branch.Body);
  return {K.add(std::move(Shared))};
}

/// A loop over \p Values, with \p Copies of the body of \p Like from \p Origin
/// on.
Block Lockstep::loop(const For &Like, const Range &Values, unsigned Copies,
                     const Polynomial &Origin) {
  For L(T.Names.variable(*Like.Variable), Values.First, Values.Last);
  L.Order = LoopKind::Final;
  L.Location = Like.Location;
  V.Unrolled = Copies > 1 ? Like.Variable : nullptr;
  for (unsigned Copy : seq(Copies)) {
    V.Copy = Copy;
    V.Loops[Like.Variable] = Origin + L.index() * Copies + Copy;
    for (const Node *N : lower(Like.Body))
      if (!isa<Alloc>(N) || !declares(L.Body, *cast<Alloc>(N)->Of))
        L.Body.push_back(N);
  }
  V.Unrolled = nullptr;
  V.Loops.erase(Like.Variable);
  return {K.add(std::move(L))};
}

/// If the lanes walk along rows of their own, the loop takes several steps at a
/// time, and transposes what they load.
Block Lockstep::lowerFor(const For &L) {
  const Slot &Any = At.Slots.front();
  Range Values{V.at(L.First, Any, {}), V.at(L.Last, Any, {})};
  unsigned Steps = 1;
  if (!hasLoop(L.Body) && Pending.empty() && !Any.Live)
    for (const Statement &S : statementsOf(L.Body))
      for (const Access *Read : S.Reads) {
        unsigned Depth = V.transposeDepth(*Read, *L.Variable);
        // Only a read that every iteration makes may be made early.
        if (Depth > 1 && (!S.Around.empty() || writes(L.Body, *Read->Of)))
          V.Gathered.insert(Read->Of);
        else
          Steps = std::max(Steps, Depth);
      }
  if (Steps == 1 || rangeOf(L.trips()).High < Steps)
    return ifAnyRuns(loop(L, Values, 1, 0));
  Polynomial Groups = K.Symbols.quotient(Values.Last - Values.First + 1, Steps);
  Block Nodes = loop(L, {0, Groups - 1}, Steps, Values.First);
  Polynomial Rest = Values.First + K.Symbols.max(Groups, 0) * Steps;
  if (rangeOf(Values.Last - Rest).High >= 0)
    append_range(Nodes, loop(L, {Rest, Values.Last}, 1, 0));
  return Nodes;
}

Block Lockstep::lower(BlockRef Nodes) {
  Block Out;
  for (const Node *N : Nodes) {
    if (const auto *L = dyn_cast<For>(N)) {
      append_range(Out, lowerFor(*L));
    } else if (const auto *Branch = dyn_cast<If>(N)) {
      append_range(Out, lowerIf(*Branch));
    } else if (const auto *A = dyn_cast<Assign>(N)) {
      append_range(Out, lowerAssign(*A));
    } else if (const Array &Of = *cast<Alloc>(N)->Of; !Of.isScalar()) {
      Out.push_back(N);
    } else {
      for (const Slot &In : At.Slots)
        if (const Array &Held = V.registerOf(Of, In); !declares(Out, Held))
          Out.push_back(K.add(Alloc(Held)));
    }
  }
  return Out;
}

Block runInStep(const Tile &T, const Placement &At) {
  return Lockstep(T, At).lower(T.Body);
}

} // namespace nestfold::schedule
