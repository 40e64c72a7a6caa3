#include "schedule/lower/Vectors.h"

#include "compat/IR.h"
#include "schedule/ir/Rewrite.h"

#include "llvm/Analysis/VectorUtils.h"
#include "llvm/IR/Constants.h"

using namespace llvm;

namespace nestfold::schedule {

Vectors::Vectors(const Tile &T, const Placement &At) : T(T), K(T.K), At(At) {
  auto Fits = [&](const Expr *E) {
    return !T.spreadOf(*E).ByLane ||
           (hasVectorForm(*E) && E->Value.along(*T.Columns.Variable) &&
            (E->Kind != Expr::Load || E->From.isScalar() ||
             alternates(E->From)));
  };
  Interleaves = !T.Rows && At.IsFull && T.Target.MayReadGaps &&
                all_of(statementsOf(T.Body), [&](const Statement &S) {
                  return S.Around.empty() &&
                         (S.target().isScalar() || alternates(S.target())) &&
                         all_of(S.Assignment->expressions(), Fits);
                });
}

/// How many columns after the first \p Lane stands.
int Vectors::placeOf(int Lane) const {
  return Interleaves ? Lane / 2 + Lane % 2 * int(T.lanes()) / 2 : Lane;
}

Polynomial Vectors::at(const Polynomial &P, const Slot &In,
                       const Polynomial &Column) {
  if (P.isInvariant())
    return P;
  return K.Symbols.substitute(
      P, [&](const Symbol &S) -> std::optional<Polynomial> {
        if (&S == T.Columns.Variable)
          return Column;
        if (T.Rows && &S == T.Rows->Variable)
          return In.Row;
        if (auto Found = Loops.find(&S); Found != Loops.end())
          return Found->second;
        return S.Depth ? std::nullopt : std::optional(Polynomial(S));
      });
}

Access Vectors::at(const Access &A, const Slot &In, const Polynomial &Column,
                   unsigned Count) {
  Access New = rewriteIndices(A, [&](auto &P) { return at(P, In, Column); });
  New.Ty = withLanes(A.Ty, Count);
  // A lane that is masked off need not be aligned as its neighbours are.
  if (Count > 1)
    New.Alignment = std::min(A.Alignment, Align(K.sizeOf(A.Ty)));
  return New;
}

/// The first slot that has the same value of something with that spread.
static unsigned shareOf(Spread Over, const Slot &In, const Placement &At) {
  unsigned Number = &In - At.Slots.begin(), Vectors = At.vectors();
  // The rows of an edge differ in their idle lanes.
  bool ByRow = Over.ByRow || (Over.ByLane && In.Live);
  return (ByRow ? In.RowNumber * Vectors : 0) +
         (Over.ByLane ? Number % Vectors : 0);
}

const Array &Vectors::registerOf(const Array &Scalar, const Slot &In) {
  Spread Over = T.spreadOf(accessTo(Scalar));
  const Array *&Held = Registers[{&Scalar, shareOf(Over, In, At)}];
  if (!Held)
    Held = &T.Names.scalar(
        Scalar.Name, withLanes(Scalar.Element, Over.ByLane ? T.lanes() : 1));
  return *Held;
}

const Expr &Vectors::splat(const Expr &Scalar) {
  if (T.lanes() == 1 || Scalar.Ty->isVectorTy())
    return Scalar;
  return K.intern({.Kind = Expr::Broadcast,
                   .Ty = withLanes(Scalar.Ty, T.lanes()),
                   .Operands = {&Scalar}});
}

const Expr &Vectors::any(const Expr &Mask) {
  if (!Mask.Ty->isVectorTy())
    return Mask;
  return K.intern(
      {.Kind = Expr::Any, .Ty = Mask.Ty->getScalarType(), .Operands = {&Mask}});
}

const Expr *Vectors::both(const Expr *A, const Expr *B) {
  if (!A || !B)
    return A ? A : B;
  if (A->Ty != B->Ty)
    return both(&splat(*A), &splat(*B));
  return &K.apply(Instruction::And, A->Ty, {A, B});
}

const Expr &Vectors::compare(CmpInst::Predicate How, const Expr &A,
                             const Expr &B) {
  return K.apply({.Opcode = Instruction::ICmp, .Predicate = How},
                 CmpInst::makeCmpResultType(A.Ty), {&A, &B});
}

const Expr &Vectors::places(Type *Ty) {
  return K.constant(*ConstantVector::get(
      map_to_vector(seq(int(T.lanes())), [&](int Lane) -> Constant * {
        return wrappedConstant(Ty, placeOf(Lane));
      })));
}

const Expr *Vectors::liveLanes(const Slot &In) {
  if (!In.Live)
    return nullptr;
  Type *Ty = Type::getInt32Ty(K.Context);
  auto Bounded = [&](CmpInst::Predicate How, const Polynomial &Column) {
    return &compare(How, places(Ty), splat(K.index(Column - In.Column, Ty)));
  };
  return both(In.Live->First == In.Column
                  ? nullptr
                  : Bounded(CmpInst::ICMP_SGE, In.Live->First),
              Bounded(CmpInst::ICMP_SLE, In.Live->Last));
}

/// The column that \p Lane stands for.
Polynomial Vectors::columnOf(const Slot &In, unsigned Lane) {
  Polynomial Own = In.Column + placeOf(int(Lane));
  if (!In.Live || (!Lane && In.Live->First == In.Column))
    return Own;
  Polynomial Clamped = K.Symbols.min(Own, In.Live->Last);
  return In.Live->First == In.Column
             ? Clamped
             : K.Symbols.choice(Own - In.Live->First, Clamped, In.Live->Last);
}

/// The same for all lanes, counted from the first.
const Expr &Vectors::laneNumbers(const Slot &In, Type *Ty) {
  const Expr &Own = places(Ty);
  if (!In.Live)
    return Own;
  return K.apply(
      Instruction::Select, Own.Ty,
      {liveLanes(In), &Own, &splat(K.index(In.Live->Last - In.Column, Ty))});
}

const Expr &Vectors::holds(const Condition &Where, const Slot &In) {
  auto NonNegative = [&](const Polynomial &P) -> const Expr & {
    Polynomial First = at(P, In, In.Column);
    if (T.lanes() == 1 || !T.spreadOf(P).ByLane) {
      Type *Ty = Type::getInt64Ty(K.Context);
      return compare(CmpInst::ICMP_SGE, K.index(First, Ty), K.index(0, Ty));
    }
    // Strides are small, so this far from zero all lanes have the same sign.
    constexpr int64_t Far = 1 << 30;
    Type *Ty = Type::getInt32Ty(K.Context);
    const Expr &Numbers = laneNumbers(In, Ty);
    Polynomial Slope = P.along(*T.Columns.Variable)->Slope;
    return compare(
        CmpInst::ICMP_SGE,
        splat(K.index(K.Symbols.max(K.Symbols.min(First, Far), -Far), Ty)),
        K.apply(Instruction::Mul, Numbers.Ty,
                {&Numbers, &splat(K.index(-Slope, Ty))}));
  };
  const Expr *Any = nullptr;
  for (const Constraints &Alternative : Where) {
    const Expr *All = nullptr;
    for (const Polynomial &P : Alternative)
      All = both(All, &NonNegative(P));
    if (!All)
      return K.constant(*ConstantInt::getTrue(K.Context));
    if (Any && Any->Ty != All->Ty)
      std::tie(Any, All) = std::pair(&splat(*Any), &splat(*All));
    Any = Any ? &K.apply(Instruction::Or, All->Ty, {Any, All}) : All;
  }
  return *Any;
}

const Expr &Vectors::shuffle(ArrayRef<const Expr *> From, ArrayRef<int> Lanes) {
  return K.intern({.Kind = Expr::Shuffle,
                   .Ty = withLanes(From[0]->Ty->getScalarType(), Lanes.size()),
                   .Operands = SmallVector<const Expr *, 3>(From),
                   .Lanes = SmallVector<int, 0>(Lanes)});
}

const Expr &Vectors::reversed(const Expr &Vector) {
  return shuffle(&Vector, to_vector(reverse(seq(int(T.lanes())))));
}

const Expr &Vectors::concat(ArrayRef<const Expr *> Parts) {
  if (Parts.size() == 1)
    return *Parts[0];
  return K.intern({.Kind = Expr::Concat,
                   .Ty = withLanes(Parts[0]->Ty->getScalarType(), T.lanes()),
                   .Operands = SmallVector<const Expr *, 3>(Parts)});
}

bool Vectors::canMask(const Access &A) const {
  Motion How = motionOf(K, A, *T.Columns.Variable);
  return (How == Motion::Forward || How == Motion::Backward) &&
         T.Target.canMask(8 * K.sizeOf(A.Ty));
}

bool Vectors::alternates(const Access &A) const {
  return T.lanes() > 1 && isLaneType(A.Ty) && !A.Ty->isIntegerTy(1) &&
         A.strideAlong(*T.Columns.Variable) == Polynomial(2 * K.sizeOf(A.Ty)) &&
         A.Of->Strides.back() == K.sizeOf(A.Ty);
}

/// The two vectors that cover the lanes of \p First, which alternates. They
/// share one element, so as not to reach past the last lane.
static std::array<Access, 2> halvesOf(const Access &First) {
  Access Second = First;
  Second.Subscripts.back() += laneCount(First.Ty) - 1;
  return {First, Second};
}

unsigned Vectors::transposeDepth(const Access &A,
                                 const Symbol &Variable) const {
  // Deeper ones would unroll a loop too far.
  constexpr unsigned MaxDepth = 8;
  if (A.isScalar() || !isLaneType(A.Ty) ||
      motionOf(K, A, *T.Columns.Variable) != Motion::Scattered ||
      motionOf(K, A, Variable) != Motion::Forward)
    return 1;
  return std::min({T.lanes(), MaxDepth,
                   T.Target.ShuffleBits / A.Ty->getScalarSizeInBits()});
}

/// Transposes each group of as many lanes as there are registers.
void Vectors::transposeSquares(SmallVectorImpl<const Expr *> &Registers) {
  unsigned Side = Registers.size(), Lanes = T.lanes();
  // Each round interleaves the first half of the registers with the second.
  for (unsigned Round = 1; Round < Side; Round *= 2) {
    auto Next = map_to_vector(seq(Side), [&](unsigned Index) {
      auto From = map_to_vector(seq(Lanes), [&](unsigned Lane) {
        return int(Lane / Side * Side + Index % 2 * Side / 2 + Lane % Side / 2 +
                   Lane % 2 * Lanes);
      });
      return &shuffle({Registers[Index / 2], Registers[(Index + Side) / 2]},
                      From);
    });
    Registers.assign(Next);
  }
}

/// Each lane loads \p Depth elements along \p Along, of which \p From is number
/// \p Place.
const Expr &Vectors::loadTransposed(const Access &From, const Slot &In,
                                    const Symbol &Along, unsigned Depth,
                                    unsigned Place) {
  Access Start = rewriteIndices(From, [&](const Polynomial &P) {
    return K.Symbols.substitute(P, Along, Polynomial(Along) - Place);
  });
  // Register r takes the runs of lanes r, r + Depth and so on, which leaves a
  // square to transpose in each group of lanes.
  auto Registers = map_to_vector(seq(Depth), [&](unsigned Register) {
    SmallVector<const Expr *> Runs;
    for (unsigned Lane = Register; Lane < T.lanes(); Lane += Depth)
      Runs.push_back(&K.load(at(Start, In, columnOf(In, Lane), Depth)));
    return &concat(Runs);
  });
  transposeSquares(Registers);
  return *Registers[Place];
}

/// \p Mask is that of the conditions, and null outside any.
const Expr &Vectors::load(const Access &From, const Slot &In,
                          const Expr *Mask) {
  Motion How = motionOf(K, From, *T.Columns.Variable);
  if (How != Motion::Scattered && (canMask(From) || !In.Live)) {
    bool Reverses = How == Motion::Backward;
    Expr Load{.Kind = Expr::Load,
              .Ty = withLanes(From.Ty, T.lanes()),
              .From = at(From, In, In.Column + (Reverses ? T.lanes() - 1 : 0),
                         T.lanes())};
    if (const Expr *Some = both(liveLanes(In), Mask))
      Load.Operands = {Reverses ? &reversed(*Some) : Some,
                       Mask ? &K.constant(*Constant::getNullValue(Load.Ty))
                            : &splat(K.load(at(From, In, In.Live->Last)))};
    const Expr &Loaded = K.intern(std::move(Load));
    return Reverses ? reversed(Loaded) : Loaded;
  }
  if (alternates(From) && !In.Live && !Mask && T.Target.MayReadGaps) {
    auto [Low, High] = halvesOf(at(From, In, In.Column, T.lanes()));
    int Lanes = int(T.lanes());
    return shuffle({&K.load(Low), &K.load(High)},
                   map_to_vector(seq(Lanes), [&](int Lane) {
                     return 2 * placeOf(Lane) + (2 * placeOf(Lane) >= Lanes);
                   }));
  }
  bool Transposes = Unrolled && !Gathered.contains(From.Of);
  if (unsigned Depth = Transposes ? transposeDepth(From, *Unrolled) : 1;
      Depth > 1)
    return loadTransposed(From, In, *Unrolled, Depth, Copy % Depth);
  return concat(map_to_vector(seq(T.lanes()), [&](unsigned Lane) {
    return &K.load(at(From, In, columnOf(In, Lane)));
  }));
}

const Expr &Vectors::compute(const Expr &E, const Slot &In, Wanted Some) {
  bool IsVector = T.lanes() > 1 && T.spreadOf(E).ByLane;
  Type *Ty = withLanes(E.Ty, IsVector ? T.lanes() : 1);
  if (E.Kind == Expr::Apply) {
    auto Operands = map_to_vector(enumerate(E.Operands), [&](const auto &Each) {
      bool StaysScalar =
          E.Op.Intrinsic && isVectorIntrinsicWithScalarOpAtArg(
                                E.Op.Intrinsic, Each.index(), nullptr);
      return IsVector && !StaysScalar ? &lanesOf(*Each.value(), In, Some)
                                      : &valueOf(*Each.value(), In, Some);
    });
    return K.apply(E.Op, Ty, Operands);
  }

  const Expr *Leaf = &E;
  if (E.Kind == Expr::Index) {
    Leaf = &K.index(at(E.Value, In, In.Column), E.Ty);
    if (IsVector) {
      Polynomial Slope = at(E.Value.along(*T.Columns.Variable)->Slope, In, {});
      const Expr &Steps =
          K.apply(Instruction::Mul, Ty,
                  {&laneNumbers(In, E.Ty), &splat(K.index(Slope, E.Ty))});
      Leaf = &K.apply(Instruction::Add, Ty, {&splat(*Leaf), &Steps});
    }
  } else if (E.Kind == Expr::Load && T.isPrivate(*E.From.Of)) {
    Leaf = &K.load(accessTo(registerOf(*E.From.Of, In)));
  } else if (E.Kind == Expr::Load && !IsVector) {
    Leaf = &K.load(at(E.From, In, In.Column));
  } else if (E.Kind == Expr::Load) {
    unsigned Depth = T.Rows && At.IsFull && Some.AllRows
                         ? transposeDepth(E.From, *T.Rows->Variable)
                         : 1;
    Leaf = Depth > 1 && At.Rows % Depth == 0
               ? &loadTransposed(E.From, In, *T.Rows->Variable, Depth,
                                 In.RowNumber % Depth)
               : &load(E.From, In, Some.Mask);
  }
  if (!IsVector || !Some.Fills)
    return *Leaf;
  Expr Filled{.Kind = Expr::FillIdle,
              .Ty = Ty,
              .Operands = {Leaf, both(liveLanes(In), Some.Mask)}};
  if (Some.FillsWithNaN)
    Filled.Operands.push_back(&K.constant(*ConstantFP::getQNaN(Ty)));
  return K.intern(std::move(Filled));
}

const Expr &Vectors::valueOf(const Expr &E, const Slot &In, Wanted Some) {
  Spread Over = T.spreadOf(E);
  Over.ByRow |= Over.ByLane && Some.Mask;
  std::pair Key(&E, shareOf(Over, In, At));
  if (const Expr *Known = Values.lookup(Key))
    return *Known;
  const Expr &Value = compute(E, In, Some);
  Values[Key] = &Value;
  return Value;
}

const Expr &Vectors::lanesOf(const Expr &E, const Slot &In, Wanted Some) {
  return splat(valueOf(E, In, Some));
}

void Vectors::store(const Access &To, const Expr &Value, const Slot &In,
                    Wanted Some, SmallVectorImpl<Store> &Into) {
  if (To.isScalar()) {
    Access Held = accessTo(registerOf(*To.Of, In));
    if (any_of(Into, [&](const Store &S) { return S.To.Of == Held.Of; }))
      return;
    const Expr *New = Held.Ty == To.Ty ? &valueOf(Value, In, Some)
                                       : &lanesOf(Value, In, Some);
    if (Some.Mask)
      New = &K.apply(Instruction::Select, Held.Ty,
                     {Some.Mask, New, &K.load(Held)});
    return Into.push_back({Held, New});
  }

  const Expr &New = lanesOf(Value, In, Some);
  Motion How = motionOf(K, To, *T.Columns.Variable);
  const Expr *Mask = both(liveLanes(In), Some.Mask);
  if (T.lanes() == 1) {
    Into.push_back({at(To, In, In.Column), &New});
  } else if (How == Motion::Forward && (!Mask || canMask(To))) {
    Into.push_back({at(To, In, In.Column, T.lanes()), &New, Mask});
  } else if (How == Motion::Backward && (!Mask || canMask(To))) {
    Into.push_back({at(To, In, In.Column + (T.lanes() - 1), T.lanes()),
                    &reversed(New), Mask ? &reversed(*Mask) : nullptr});
  } else if (alternates(To) && !Mask && T.Target.HasMaskRegisters &&
             T.Target.canMask(8 * K.sizeOf(To.Ty))) {
    int Lanes = int(T.lanes());
    for (auto [Half, Place] :
         enumerate(halvesOf(at(To, In, In.Column, T.lanes())))) {
      int Second = int(Half);
      auto From = map_to_vector(
          seq(Lanes), [&](int Cell) { return (Cell + Second * Lanes) / 2; });
      auto Own = map_to_vector(seq(Lanes), [&](int Cell) -> Constant * {
        return ConstantInt::getBool(K.Context, Cell % 2 == Second);
      });
      Into.push_back({Place, Interleaves ? &New : &shuffle(&New, From),
                      &K.constant(*ConstantVector::get(Own))});
    }
  } else {
    for (int Lane : seq(int(T.lanes())))
      Into.push_back({at(To, In, columnOf(In, Lane)), &shuffle(&New, Lane)});
  }
}

bool Vectors::storeTransposed(const Access &To, const Expr &Value,
                              SmallVectorImpl<Store> &Into) {
  unsigned Depth =
      T.Rows && At.IsFull ? transposeDepth(To, *T.Rows->Variable) : 1;
  if (Depth == 1 || At.Rows % Depth)
    return false;
  for (const Slot &Top : At.Slots) {
    if (Top.RowNumber % Depth)
      continue;
    auto Registers = map_to_vector(seq<size_t>(Depth), [&](size_t Row) {
      return &lanesOf(Value, (&Top)[Row * At.vectors()], {.AllRows = true});
    });
    transposeSquares(Registers);
    for (unsigned Lane : seq(T.lanes()))
      Into.push_back(
          {at(To, Top, Top.Column + Lane, Depth),
           &shuffle(Registers[Lane % Depth],
                    createSequentialMask(Lane / Depth * Depth, Depth, 0))});
  }
  return true;
}

} // namespace nestfold::schedule
