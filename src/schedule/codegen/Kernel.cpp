#include "schedule/codegen/Kernel.h"

#include "schedule/codegen/Lanes.h"

#include "llvm/Analysis/VectorUtils.h"
#include "llvm/IR/IntrinsicInst.h"

#include <map>

using namespace llvm;

namespace nestfold {
namespace {

class Kernel {
public:
  Kernel(Emitter &E, Code Whole, const Tile &T, const Shape &In,
         const Placement &At);

  void emitBody(Code Body, unsigned Depth);

private:
  /// What one statement has computed so far.
  struct Evaluation {
    const Statement &S;
    SmallVector<Spread> Spreads;
    /// By node and slot.
    SmallVector<Value *> Values, Splats;
    /// For each slot, the lanes that pass the predicates, or null.
    SmallVector<Value *> Passing;
    /// Whether some lane took the root of a negative number.
    Value *DomainError = nullptr;
  };

  unsigned numberOf(Slot Of) const { return Of.Row * In.Vectors + Of.Vector; }
  Value *&registerOf(const Array &Scalar, Slot Of) {
    return B[Registers[&Scalar][numberOf(Of)]];
  }

  void emitLoop(Code Loop, const Level &L);
  void emitInStep(const Statement &S);
  void write(Evaluation &Ev);
  void writeTransposed(Evaluation &Ev);
  void emitOneByOne(const Statement &S);
  Value *valueOf(Evaluation &Ev, unsigned Index, Slot Of);
  Value *lanesOf(Evaluation &Ev, unsigned Index, Slot Of);
  Value *read(Evaluation &Ev, const Reference &Ref, Slot Of);
  Value *counterInLanes(const Node &N, Slot Of);
  Value *operateInLanes(Evaluation &Ev, const Node &N, Slot Of);
  Value *maskOf(Evaluation &Ev, Slot Of, bool ByRow);

  Emitter &E;
  CodeBuilder &B;
  const Model &M;
  Code Whole;
  const Tile &T;
  const Shape &In;
  const Placement &At;
  Lanes Memory;
  SmallVector<Slot> Slots;
  DenseMap<const Array *, SmallVector<CodeBuilder::Variable>> Registers;
  /// Operands that a transpose has loaded ahead, by their slot.
  std::map<std::pair<const Reference *, unsigned>, Value *> Loaded;
};

} // namespace

Kernel::Kernel(Emitter &E, Code Whole, const Tile &T, const Shape &In,
               const Placement &At)
    : E(E), B(E.B), M(E.M), Whole(Whole), T(T), In(In), At(At),
      Memory(E, T, In, At) {
  for (unsigned Row = 0; Row < In.Rows; ++Row)
    for (unsigned Vector = 0; Vector < In.Vectors; ++Vector)
      Slots.push_back({Row, Vector});
  for (const Statement &S : Whole)
    for (const Reference &Ref : S.Refs)
      if (Ref.isPrivateTo(T.LaneDepth) && !Registers.contains(Ref.Of))
        Registers[Ref.Of] = map_to_vector(
            Slots, [&](Slot) { return B.declare(Memory.typeOf(Ref.Ty)); });
}

Value *Kernel::maskOf(Evaluation &Ev, Slot Of, bool ByRow) {
  Value *Inside = Memory.mask(Of, ByRow);
  Value *Passing = Ev.Passing[numberOf(Of)];
  if (Inside && Passing)
    return B.CreateLogicalAnd(Inside, Passing);
  return Inside ? Inside : Passing;
}

Value *Kernel::read(Evaluation &Ev, const Reference &Ref, Slot Of) {
  if (Ref.isPrivateTo(T.LaneDepth))
    return registerOf(*Ref.Of, Of);
  Spread Over = spreadOf(M, T, Ref);
  if (!Over.ByLane) {
    Memory.moveTo(Of);
    return E.read(Ref);
  }
  if (In.Transposes && isTransposable(M, T, Ev.S, Ref, T.depth()) &&
      !Loaded.contains({&Ref, numberOf(Of)})) {
    unsigned Top = Of.Row - Of.Row % transposeDepth(M, Ref, In.Lanes);
    for (auto [Row, V] :
         enumerate(Memory.loadTransposed(Ref, {Top, Of.Vector})))
      Loaded[{&Ref, numberOf({unsigned(Top + Row), Of.Vector})}] = V;
  }
  if (auto Ahead = Loaded.find({&Ref, numberOf(Of)}); Ahead != Loaded.end())
    return Ahead->second;
  return Memory.load(Ref, Of,
                     maskOf(Ev, Of, Over.ByRow || !Ev.S.Predicates.empty()));
}

Value *Kernel::counterInLanes(const Node &N, Slot Of) {
  Node Stride = N;
  Stride.Index = *strideOf(N.Index, M.dim(T.LaneDepth));
  Memory.moveTo(Of);
  Value *First = Memory.splat(E.compute(N, {}));
  Value *Numbers = B.CreateStepVector(Memory.typeOf(N.Ty));
  return B.CreateAdd(First,
                     B.CreateMul(Numbers, Memory.splat(E.compute(Stride, {}))));
}

Value *Kernel::operateInLanes(Evaluation &Ev, const Node &N, Slot Of) {
  auto &I = *cast<Instruction>(N.V);
  auto *Call = dyn_cast<CallBase>(&I);
  Intrinsic::ID Which =
      Call ? Call->getIntrinsicID() : Intrinsic::not_intrinsic;
  SmallVector<Value *, 3> Operands;
  for (auto [Position, Index] : enumerate(N.Operands))
    Operands.push_back(
        Which && isVectorIntrinsicWithScalarOpAtArg(Which, Position, nullptr)
            ? valueOf(Ev, Index, Of)
            : lanesOf(Ev, Index, Of));
  Type *Ty = Memory.typeOf(N.Ty);
  if (!Call) {
    Value *Copy = E.compute(N, Operands);
    Copy->mutateType(Ty);
    cast<Instruction>(Copy)->setMetadata(LLVMContext::MD_prof, nullptr);
    return Copy;
  }
  if (I.mayWriteToMemory()) {
    Value *Negative = B.CreateFreeze(
        B.CreateFCmpOLT(Operands[0], Constant::getNullValue(Ty)));
    if (Value *Mask = maskOf(Ev, Of, /*ByRow=*/true))
      Negative = B.CreateAnd(Negative, Mask);
    Ev.DomainError =
        Ev.DomainError ? B.CreateOr(Ev.DomainError, Negative) : Negative;
  }
  CallInst *Result =
      B.CreateIntrinsic(Ty, Which ? Which : Intrinsic::sqrt, Operands);
  Result->copyIRFlags(&I);
  Result->setDebugLoc(I.getDebugLoc());
  return Result;
}

/// A scalar if the node is the same in all lanes. Each is computed when first
/// needed, which keeps few registers in use.
Value *Kernel::valueOf(Evaluation &Ev, unsigned Index, Slot Of) {
  Spread Over = Ev.Spreads[Index];
  Of = {Over.ByRow ? Of.Row : 0, Over.ByLane ? Of.Vector : 0};
  size_t Key = Index * Slots.size() + numberOf(Of);
  if (Ev.Values[Key])
    return Ev.Values[Key];
  const Node &N = Ev.S.Nodes[Index];
  if (N.Kind == Node::Read)
    return Ev.Values[Key] = read(Ev, Ev.S.Refs[N.Ref], Of);
  if (Over.ByLane && In.Lanes > 1)
    return Ev.Values[Key] = N.Kind == Node::Counter ? counterInLanes(N, Of)
                                                    : operateInLanes(Ev, N, Of);
  if (N.Kind == Node::Counter)
    Memory.moveTo(Of);
  return Ev.Values[Key] =
             E.compute(N, map_to_vector(N.Operands, [&](unsigned Operand) {
                         return valueOf(Ev, Operand, Of);
                       }));
}

Value *Kernel::lanesOf(Evaluation &Ev, unsigned Index, Slot Of) {
  Value *V = valueOf(Ev, Index, Of);
  Spread Over = Ev.Spreads[Index];
  if (Over.ByLane)
    return V;
  Value *&Splat = Ev.Splats[Index * In.Rows + (Over.ByRow ? Of.Row : 0)];
  return Splat = Splat ? Splat : Memory.splat(V);
}

void Kernel::write(Evaluation &Ev) {
  const Reference &To = Ev.S.target();
  auto Write = [&](Slot Of, Value *Result) {
    Value *Passing = Ev.Passing[numberOf(Of)];
    if (!To.Of->isScalar())
      return Memory.store(To, Of, maskOf(Ev, Of, /*ByRow=*/true), Result);
    Value *Old = registerOf(*To.Of, Of);
    registerOf(*To.Of, Of) =
        Passing ? B.CreateSelect(Passing, Result, Old) : Result;
  };
  // Two rows may be one, and then all of them read before any writes.
  bool RowsDiffer = In.Transposes || !T.hasRows();
  SmallVector<Value *> Results;
  for (Slot Of : Slots) {
    Results.push_back(lanesOf(Ev, Ev.S.Nodes.size() - 1, Of));
    if (RowsDiffer)
      Write(Of, Results.pop_back_val());
  }
  for (auto [Of, Result] : zip(Slots, Results))
    Write(Of, Result);
}

void Kernel::writeTransposed(Evaluation &Ev) {
  unsigned Side = transposeDepth(M, Ev.S.target(), In.Lanes);
  for (Slot Top : Slots)
    if (Top.Row % Side == 0)
      Memory.storeTransposed(Ev.S.target(), Top,
                             map_to_vector(seq(Side), [&](unsigned Row) {
                               return lanesOf(Ev, Ev.S.Nodes.size() - 1,
                                              {Top.Row + Row, Top.Vector});
                             }));
}

void Kernel::emitInStep(const Statement &S) {
  Evaluation Ev{S, spreadsOf(M, T, S),
                SmallVector<Value *>(S.Nodes.size() * Slots.size()),
                SmallVector<Value *>(S.Nodes.size() * In.Rows),
                SmallVector<Value *>(Slots.size())};
  for (auto [Of, Passing] : zip(Slots, Ev.Passing))
    for (Predicate P : S.Predicates) {
      const Reference &Flag = S.Refs[P.Ref];
      Value *Set = read(Ev, Flag, Of);
      Set = spreadOf(M, T, Flag).ByLane ? Set : Memory.splat(Set);
      Set = P.Wanted ? Set : B.CreateNot(Set);
      Passing = Passing ? B.CreateLogicalAnd(Passing, Set) : Set;
    }
  // Each row has lanes of its own to load.
  if (!S.Predicates.empty())
    for (Spread &Over : Ev.Spreads)
      Over.ByRow |= Over.ByLane;

  if (In.Transposes && isTransposable(M, T, S, S.target(), T.depth()))
    writeTransposed(Ev);
  else
    write(Ev);

  if (Ev.DomainError) {
    Node Root{Node::Operation, M.SetsErrno->getType(), M.SetsErrno};
    B.when(B.CreateOrReduce(Ev.DomainError),
           [&] { E.compute(Root, ConstantFP::get(Root.Ty, -1.0)); });
  }
}

/// The statement's private scalars pass through the stack.
void Kernel::emitOneByOne(const Statement &S) {
  MapVector<const Array *, uint64_t> Offsets;
  uint64_t Bytes = 0;
  for (const Reference &Ref : S.Refs)
    if (Ref.isPrivateTo(T.LaneDepth) && Offsets.insert({Ref.Of, Bytes}).second)
      Bytes += alignTo(sizeOf(M, Ref) * In.Rows * In.width(), 16);
  Value *Scratch = Bytes ? E.scratch(Bytes) : nullptr;

  // A vector of flags would be packed into bits.
  auto Stored = [&](const Array &Scalar) {
    return Scalar.ScalarType->isIntegerTy(1) ? B.getInt8Ty()
                                             : Scalar.ScalarType;
  };
  auto CellOf = [&](const Array &Scalar, Value *Place) {
    return B.CreateGEP(Stored(Scalar),
                       B.CreatePtrAdd(Scratch, B.getInt64(Offsets[&Scalar])),
                       Place);
  };
  auto Save = [&](const Array &Scalar, Value *Place, Value *V) {
    B.CreateAlignedStore(
        B.CreateZExtOrBitCast(V, V->getType()->getWithNewType(Stored(Scalar))),
        CellOf(Scalar, Place), Align(1));
  };
  auto Restore = [&](const Array &Scalar, Value *Place, Type *Ty) {
    return B.CreateTruncOrBitCast(
        B.CreateAlignedLoad(Ty->getWithNewType(Stored(Scalar)),
                            CellOf(Scalar, Place), Align(1)),
        Ty);
  };
  auto PlaceOf = [&](Slot Of) -> Value * {
    Value *Row = T.hasRows()
                     ? B.CreateSub(At.Rows[Of.Row].Index, At.RowRange.First)
                     : B.getInt64(0);
    return B.plus(B.CreateMul(Row, B.getInt64(In.width())),
                  int64_t(Of.Vector) * In.Lanes);
  };

  for (const Array *Scalar : make_first_range(Offsets))
    for (Slot Of : Slots)
      Save(*Scalar, PlaceOf(Of), registerOf(*Scalar, Of));
  const Array &To = *S.target().Of;
  forEachIteration(E, Whole, T, At, In.width(), [&](Value *Place) {
    for (const Array *Scalar : make_first_range(Offsets))
      E.scalar(*Scalar) = Restore(*Scalar, Place, Scalar->ScalarType);
    E.emitStatement(S);
    if (To.isScalar())
      Save(To, Place, E.scalar(To));
  });
  if (To.isScalar())
    for (Slot Of : Slots)
      registerOf(To, Of) =
          Restore(To, PlaceOf(Of), Memory.typeOf(To.ScalarType));
}

/// If the lanes walk along rows of their own, the loop takes several steps at a
/// time, and transposes what they load.
void Kernel::emitLoop(Code Loop, const Level &L) {
  SmallVector<const Reference *> Ahead;
  int64_t Steps = 1;
  for (const Statement &S : Loop)
    for (const Reference &Ref : S.Refs)
      if (In.Lanes > 1 && !In.Masked && isInnermost(Loop, L.Depth) &&
          !writes(Loop, Ref.Of) && isTransposable(M, T, S, Ref, L.Depth) &&
          runsInStep(M, T, In, S)) {
        Ahead.push_back(&Ref);
        Steps = std::max<int64_t>(Steps, transposeDepth(M, Ref, In.Lanes));
      }

  auto Iteration = [&](Value *Index) {
    E.bind(L.Depth, Index);
    emitBody(Loop, L.Depth + 1);
  };
  auto SeveralIterations = [&](Value *Start) {
    std::map<std::pair<const Reference *, unsigned>, SmallVector<Value *>> Runs;
    for (int64_t Step = 0; Step < Steps; ++Step) {
      Value *Index = B.plus(Start, Step);
      E.bind(L.Depth, Index);
      for (const Reference *Ref : Ahead)
        for (Slot Of : Slots) {
          if (Of.Row && !spreadOf(M, T, *Ref).ByRow)
            continue;
          SmallVector<Value *> &Run = Runs[{Ref, numberOf(Of)}];
          if (Step % transposeDepth(M, *Ref, In.Lanes) == 0)
            Run = Memory.loadTransposed(*Ref, Of);
          Loaded[{Ref, numberOf(Of)}] = Run[Step % Run.size()];
        }
      Iteration(Index);
    }
    Loaded.clear();
  };

  Value *First = E.index(L.First), *Last = E.index(L.Last);
  if (Steps > 1) {
    E.markFinal(B.loop(First, B.plus(Last, 1 - Steps), B.getInt64(Steps),
                       "transposing", SeveralIterations));
    Value *Count = B.max(B.plus(B.CreateSub(Last, First), 1), B.getInt64(0));
    First = B.CreateAdd(First, B.CreateAnd(Count, B.getInt64(-Steps)));
  }
  E.markFinal(B.loop(First, Last, B.getInt64(1), "kernel", Iteration));
}

void Kernel::emitBody(Code Body, unsigned Depth) {
  for (Code Part : partsOf(Body, Depth)) {
    const Statement &S = Part.front();
    B.SetCurrentDebugLocation(S.Origin->getDebugLoc());
    if (const Level *L = loopOf(Part, Depth))
      B.when(E.holds(L->When), [&] { emitLoop(Part, *L); });
    else if (runsInStep(M, T, In, S))
      B.when(E.holds(S.Where), [&] { emitInStep(S); });
    else
      emitOneByOne(S);
  }
}

void emitKernel(Emitter &E, Code Body, const Tile &T, const Shape &In,
                const Placement &At) {
  Kernel(E, Body, T, In, At).emitBody(Body, T.LaneDepth + 1);
}

} // namespace nestfold
