#include "schedule/codegen/Kernel.h"

#include "form/Arithmetic.h"

#include "llvm/Analysis/VectorUtils.h"
#include "llvm/IR/IntrinsicInst.h"

using namespace llvm;

namespace nestfold {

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
        Registers[Ref.Of] = map_to_vector(Slots, [&](Slot) {
          return B.declare(spreadOf(M, T, Ref).ByLane ? Memory.typeOf(Ref.Ty)
                                                      : Ref.Ty);
        });
  auto Masks = [&](const Statement &S) {
    return runsInStep(M, T, In, S) && Testing(M, T, S).masks();
  };
  if (In.Masked &&
      any_of(Whole, [](auto &S) { return any_of(S.Nodes, mayRaise); }))
    Beyond = any_of(Whole, Masks) ? Tamed : Repeat;
}

Value *Kernel::read(Evaluation &Ev, const Reference &Ref, Slot Of) {
  if (Ref.isPrivateTo(T.LaneDepth))
    return registerOf(Ref, Of);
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
                     maskOf(Ev.Passing, Of, Over.ByRow || Ev.RowsApart),
                     Beyond == Repeat ? Memory.loadLive(Ref, Of) : nullptr);
}

Value *Kernel::counterInLanes(const Node &N, Slot Of) {
  Node Stride = N;
  Stride.Index = *strideOf(N.Index, M.dim(T.LaneDepth));
  Memory.moveTo(Of);
  Value *First = Memory.splat(E.compute(N, {}));
  Value *Numbers = B.CreateStepVector(Memory.typeOf(N.Ty));
  if (Beyond == Repeat) {
    Value *Live = B.plus(Memory.liveLane(Of), -int64_t(Of.Vector * In.Lanes));
    Numbers = B.CreateSelect(Memory.mask(Of, /*ByRow=*/true), Numbers,
                             Memory.splat(B.CreateSExtOrTrunc(Live, N.Ty)));
  }
  return B.CreateAdd(First,
                     B.CreateMul(Numbers, Memory.splat(E.compute(Stride, {}))));
}

Value *Kernel::operateInLanes(Evaluation &Ev, unsigned Number, Slot Of) {
  const Node &N = Ev.S.Nodes[Number];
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
  tame(Ev, Number, Of, Operands);
  if (I.mayWriteToMemory()) {
    // From -0 on to -infinity. A comparison of floats would signal on a NaN.
    Type *Ty = Operands[0]->getType();
    Type *Bits = Ty->getWithNewType(B.getIntNTy(Ty->getScalarSizeInBits()));
    Value *Above = B.CreateSub(
        B.CreateBitCast(Operands[0], Bits),
        B.CreateAdd(B.CreateBitCast(ConstantFP::getNegativeZero(Ty), Bits),
                    ConstantInt::get(Bits, 1)));
    Value *Negative = B.CreateFreeze(B.CreateICmpULT(
        Above, B.CreateBitCast(ConstantFP::getInfinity(Ty), Bits)));
    if (Value *Mask = maskOf(Ev.Passing, Of, Ev.Spreads[Number].ByRow))
      Negative = B.CreateAnd(Negative, Mask);
    Ev.DomainError =
        Ev.DomainError ? B.CreateOr(Ev.DomainError, Negative) : Negative;
  }
  unsigned Count = fillRegisters(Ev, N, Operands);
  Type *Ty = FixedVectorType::get(N.Ty, Count);
  Instruction *Result = nullptr;
  if (Call) {
    Result = B.CreateIntrinsic(Ty, Which ? Which : Intrinsic::sqrt, Operands);
    Result->copyIRFlags(&I);
    Result->setDebugLoc(I.getDebugLoc());
  } else {
    Result = cast<Instruction>(E.compute(N, Operands));
    Result->mutateType(Ty);
    Result->setMetadata(LLVMContext::MD_prof, nullptr);
  }
  if (Count == In.Lanes)
    return Result;
  Value *Part =
      B.CreateShuffleVector(Result, createSequentialMask(0, In.Lanes, 0));
  Ev.Filled[Part] = Result;
  return Part;
}

/// A scalar if the node is the same in all lanes. Each is computed when first
/// needed, which keeps few registers in use.
Value *Kernel::valueOf(Evaluation &Ev, unsigned Index, Slot Of) {
  Spread Over = Ev.Spreads[Index];
  Of = Of.within(Over);
  size_t Key = Index * Slots.size() + numberOf(Of);
  if (Ev.Values[Key])
    return Ev.Values[Key];
  const Node &N = Ev.S.Nodes[Index];
  if (N.Kind == Node::Read)
    return Ev.Values[Key] = read(Ev, Ev.S.Refs[N.Ref], Of);
  if (Over.ByLane && In.Lanes > 1)
    return Ev.Values[Key] = N.Kind == Node::Counter
                                ? counterInLanes(N, Of)
                                : operateInLanes(Ev, Index, Of);
  if (N.Kind == Node::Counter)
    Memory.moveTo(Of);
  auto Operands = map_to_vector(
      N.Operands, [&](unsigned Operand) { return valueOf(Ev, Operand, Of); });
  // LLVM may yet join scalar lanes into a vector.
  if (Over.ByLane)
    tame(Ev, Index, Of, Operands);
  return Ev.Values[Key] = E.compute(N, Operands);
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
  Spread Over = spreadOf(M, T, To);
  auto Write = [&](Slot Of, Value *Result) {
    Value *Passing = Ev.Passing[numberOf(Of)];
    if (!To.Of->isScalar())
      return Memory.store(To, Of, maskOf(Ev.Passing, Of, /*ByRow=*/true),
                          Result);
    Value *&Held = registerOf(To, Of);
    Held = Passing && !isa<PoisonValue>(Held)
               ? B.CreateSelect(Passing, Result, Held)
               : Result;
  };
  // Two rows may be one, and then all of them read before any writes.
  bool RowsDiffer = In.Transposes || !T.hasRows();
  unsigned Last = Ev.S.Nodes.size() - 1;
  SmallVector<std::pair<Slot, Value *>> Waiting;
  for (Slot Of : Ev.Slots) {
    if (numberOf(Of.within(Over)) != numberOf(Of))
      continue;
    Value *Result = Over.ByLane ? lanesOf(Ev, Last, Of) : valueOf(Ev, Last, Of);
    RowsDiffer ? Write(Of, Result) : Waiting.push_back({Of, Result});
  }
  for (auto [Of, Result] : Waiting)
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

void Kernel::evaluate(const Statement &S, ArrayRef<Slot> Some,
                      ArrayRef<Value *> Passing) {
  Evaluation Ev{S,
                Some,
                Passing.front() || Some.size() < Slots.size() ||
                    (Beyond != Harmless && !At.isRectangle()),
                spreadsOf(M, T, S),
                SmallVector<Value *>(S.Nodes.size() * Slots.size()),
                SmallVector<Value *>(S.Nodes.size() * In.Rows),
                Passing};
  for (Spread &Over : Ev.Spreads)
    Over.ByRow |= Over.ByLane && Ev.RowsApart;
  // What is tamed for one row's condition is of no use to another row.
  for (unsigned Index : reverse(seq<unsigned>(S.Nodes.size())))
    if (std::optional<SelectArm> Arm = Ev.Arms[Index];
        Arm && S.Nodes[Index].Kind == Node::Operation)
      Ev.Spreads[Index].ByRow |=
          Ev.Spreads[Index].ByLane && Ev.Spreads[Arm->Select].ByRow;

  if (In.Transposes && isTransposable(M, T, S, S.target(), T.depth()))
    writeTransposed(Ev);
  else
    write(Ev);

  if (Ev.DomainError) {
    Node Root{Node::Operation, M.SetsErrno->getType(), M.SetsErrno};
    // With an operand that a float can hold, LLVM would call sqrtf instead.
    B.when(B.CreateOrReduce(Ev.DomainError),
           [&] { E.compute(Root, ConstantFP::get(Root.Ty, -0.1)); });
  }
}

/// The statement's private scalars pass through the stack.
void Kernel::emitOneByOne(const Statement &S) {
  MapVector<const Array *, uint64_t> Offsets;
  SmallVector<const Reference *> Private;
  uint64_t Bytes = 0;
  for (const Reference &Ref : S.Refs)
    if (Ref.isPrivateTo(T.LaneDepth) &&
        Offsets.insert({Ref.Of, Bytes}).second) {
      Private.push_back(&Ref);
      Bytes += alignTo(sizeOf(M, Ref) * In.Rows * In.width(), 16);
    }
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
    return B.plus(emitProduct(B, Row, B.getInt64(In.width())),
                  int64_t(Of.Vector) * In.Lanes);
  };

  for (const Reference *Ref : Private)
    for (Slot Of : Slots) {
      Value *Held = B.CreateFreeze(registerOf(*Ref, Of));
      Save(*Ref->Of, PlaceOf(Of),
           spreadOf(M, T, *Ref).ByLane ? Held : Memory.splat(Held));
    }
  const Array &To = *S.target().Of;
  forEachIteration(E, Whole, T, At, In.width(), [&](Value *Place) {
    for (const Array *Scalar : make_first_range(Offsets))
      E.scalar(*Scalar) = Restore(*Scalar, Place, Scalar->ScalarType);
    E.emitStatements(S);
    if (To.isScalar())
      Save(To, Place, E.scalar(To));
  });
  if (To.isScalar())
    for (Slot Of : Slots) {
      Value *Held = Restore(To, PlaceOf(Of), Memory.typeOf(To.ScalarType));
      if (Beyond == Repeat) {
        Value *Live = B.CreateAdd(PlaceOf({Of.Row, 0}), Memory.liveLane(Of));
        Held = B.CreateSelect(Memory.mask(Of, /*ByRow=*/true), Held,
                              Memory.splat(Restore(To, Live, To.ScalarType)));
      }
      registerOf(S.target(), Of) = Held;
    }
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
    // The first write under a mask need not keep the last iteration's lanes.
    for (const Statement &S : Loop)
      if (S.target().isPrivateTo(L.Depth))
        for (CodeBuilder::Variable Each : Registers[S.target().Of])
          B[Each] = PoisonValue::get(B[Each]->getType());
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
      B.when(mayRun(Part, *L), [&] { emitLoop(Part, *L); });
    else if (runsInStep(M, T, In, S))
      emitInStep(S);
    else if (S.isRare())
      emitRare(S);
    else
      emitOneByOne(S);
  }
}

} // namespace nestfold
