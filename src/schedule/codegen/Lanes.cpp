#include "schedule/codegen/Lanes.h"

#include "llvm/Analysis/VectorUtils.h"

using namespace llvm;

namespace nestfold {

Lanes::Lanes(Emitter &E, const Tile &T, const Shape &In, const Placement &At)
    : E(E), B(E.B), T(T), In(In), At(At), Masks((In.Rows + 1) * In.Vectors) {
  if (!In.Masked)
    return;
  // Each row has a lane here, so its ends are near once they are clamped.
  Value *Steps = B.CreateStepVector(typeOf(B.getInt32Ty()));
  auto NumberOf = [&](Value *Lane) {
    return splat(B.CreateTrunc(B.CreateSub(Lane, At.Column), B.getInt32Ty()));
  };
  for (unsigned Vector = 0; Vector < In.Vectors; ++Vector) {
    Value *Numbers = B.CreateAdd(Steps, splat(B.getInt32(Vector * In.Lanes)));
    Value *&Any = Masks[In.Rows * In.Vectors + Vector];
    for (auto [Index, Row] : enumerate(At.Rows)) {
      Value *&Mask = Masks[Index * In.Vectors + Vector];
      if (Any && At.isRectangle()) {
        Mask = Any;
        continue;
      }
      Value *First = NumberOf(B.max(Row.Lanes.First, At.Column));
      Value *Last =
          NumberOf(B.min(Row.Lanes.Last, B.plus(At.Column, In.width())));
      Value *FromFirst = B.CreateICmpSGE(Numbers, First);
      Mask = B.CreateAnd(FromFirst, B.CreateICmpSLE(Numbers, Last));
      Any = Any ? B.CreateOr(Any, Mask) : Mask;
    }
  }
}

Type *Lanes::typeOf(Type *Element) const {
  return In.Lanes == 1 ? Element : FixedVectorType::get(Element, In.Lanes);
}

Value *Lanes::splat(Value *Scalar) {
  return In.Lanes == 1 ? Scalar : B.CreateVectorSplat(In.Lanes, Scalar);
}

void Lanes::moveTo(Slot Of, unsigned Lane) {
  if (T.hasRows())
    E.bind(T.depth(), In.Transposes ? B.plus(At.RowRange.First, Of.Row)
                                    : At.Rows[Of.Row].Index);
  E.bind(T.LaneDepth, B.plus(At.Column, Of.Vector * In.Lanes + Lane));
}

/// The lowest address of a contiguous register.
Value *Lanes::startOf(const Reference &Ref, Slot Of, Motion How) {
  moveTo({Of.Row, 0});
  int64_t Lane = int64_t(Of.Vector) * In.Lanes;
  Value *Start = nullptr;
  if (Ref.Packed) {
    Value *Row =
        B.CreatePtrAdd(At.Panel, E.index(*Ref.Packed * T.Wide.width()));
    Start =
        At.Column == At.PanelColumn
            ? Row
            : B.CreateGEP(Ref.Ty, Row, B.CreateSub(At.Column, At.PanelColumn));
  } else {
    Start = E.addressOf(Ref);
  }
  if (How == Motion::Backward)
    Lane = -(Lane + In.Lanes - 1);
  return Lane ? B.CreateGEP(Ref.Ty, Start, B.getInt64(Lane)) : Start;
}

/// A lane that is masked off need not be aligned as its neighbours are.
static Align alignmentOf(const Model &M, const Reference &Ref) {
  Align Element(sizeOf(M, Ref));
  return Ref.Packed ? Element : std::min(Ref.Alignment, Element);
}

Value *Lanes::liveLane(Slot Of) const {
  // The mask shows that it is small, and keeps LSR from taking it apart.
  Value *First = B.max(At.Rows[Of.Row].Lanes.First, At.Column);
  return B.CreateAnd(B.CreateSub(First, At.Column), bit_ceil(In.width()) - 1);
}

Value *Lanes::loadLive(const Reference &Ref, Slot Of) {
  if (Ref.Packed) {
    Value *Start = startOf(Ref, {Of.Row, 0}, Motion::Forward);
    return splat(B.CreateAlignedLoad(Ref.Ty,
                                     B.CreateGEP(Ref.Ty, Start, liveLane(Of)),
                                     alignmentOf(E.M, Ref)));
  }
  moveTo(Of);
  E.bind(T.LaneDepth, B.CreateAdd(At.Column, liveLane(Of)));
  return splat(E.read(Ref));
}

Value *Lanes::load(const Reference &Ref, Slot Of, Value *Mask, Value *Idle) {
  Motion How = Ref.Packed ? Motion::Forward : motionOf(E.M, Ref, T.LaneDepth);
  if (In.Lanes == 1 && !Ref.Packed) {
    moveTo(Of);
    return E.read(Ref);
  }
  Type *Ty = typeOf(Ref.Ty);
  if (!isContiguous(How)) {
    Value *Gathered = PoisonValue::get(Ty);
    for (unsigned Lane = 0; Lane < In.Lanes; ++Lane) {
      moveTo(Of, Lane);
      Gathered = B.CreateInsertElement(Gathered, E.read(Ref), Lane);
    }
    return Gathered;
  }

  bool Reverses = How == Motion::Backward;
  Value *Start = startOf(Ref, Of, How);
  Instruction *Load = nullptr;
  if (Mask)
    Load = B.CreateMaskedLoad(Ty, Start, alignmentOf(E.M, Ref),
                              Reverses ? B.CreateVectorReverse(Mask) : Mask,
                              Idle ? Idle : Constant::getNullValue(Ty));
  else
    Load = B.CreateAlignedLoad(Ty, Start, alignmentOf(E.M, Ref));
  if (!Ref.Packed)
    E.annotate(Load, Ref);
  return Reverses ? B.CreateVectorReverse(Load) : Load;
}

void Lanes::store(const Reference &Ref, Slot Of, Value *Mask, Value *V) {
  Motion How = motionOf(E.M, Ref, T.LaneDepth);
  if (In.Lanes == 1 || !isContiguous(How)) {
    for (unsigned Lane = 0; Lane < In.Lanes; ++Lane) {
      moveTo(Of, Lane);
      Value *Element = In.Lanes == 1 ? V : B.CreateExtractElement(V, Lane);
      E.annotate(B.CreateAlignedStore(Element, E.addressOf(Ref), Ref.Alignment),
                 Ref);
    }
    return;
  }
  if (How == Motion::Backward) {
    V = B.CreateVectorReverse(V);
    Mask = Mask ? B.CreateVectorReverse(Mask) : nullptr;
  }
  Value *Start = startOf(Ref, Of, How);
  if (Mask)
    E.annotate(B.CreateMaskedStore(V, Start, alignmentOf(E.M, Ref), Mask), Ref);
  else
    E.annotate(B.CreateAlignedStore(V, Start, alignmentOf(E.M, Ref)), Ref);
}

/// Transposes each group of as many lanes as there are registers.
void Lanes::transposeSquares(SmallVector<Value *> &Registers) {
  unsigned Side = Registers.size();
  // Each round interleaves the first half of the registers with the second.
  auto Interleave = [&](Value *A, Value *Other, unsigned Half) {
    SmallVector<int> From;
    for (unsigned Lane = 0; Lane < In.Lanes; ++Lane)
      From.push_back(int(Lane / Side * Side + Half * Side / 2 +
                         Lane % Side / 2 + Lane % 2 * In.Lanes));
    return B.CreateShuffleVector(A, Other, From);
  };
  for (unsigned Round = 1; Round < Side; Round *= 2) {
    SmallVector<Value *> Next;
    for (unsigned Index = 0; Index < Side; ++Index)
      Next.push_back(Interleave(Registers[Index / 2],
                                Registers[(Index + Side) / 2], Index % 2));
    Registers = Next;
  }
}

SmallVector<Value *> Lanes::loadTransposed(const Reference &Ref, Slot Of) {
  // Register r takes the runs of lanes r, r + Side and so on, which leaves a
  // square to transpose in each group of Side lanes.
  unsigned Side = transposeDepth(E.M, Ref, In.Lanes);
  SmallVector<Value *> Registers;
  for (unsigned Register = 0; Register < Side; ++Register) {
    SmallVector<Value *> Runs;
    for (unsigned Lane = Register; Lane < In.Lanes; Lane += Side) {
      moveTo(Of, Lane);
      Runs.push_back(
          E.annotate(B.CreateAlignedLoad(FixedVectorType::get(Ref.Ty, Side),
                                         E.addressOf(Ref), Ref.Alignment),
                     Ref));
    }
    Registers.push_back(Runs.size() == 1 ? Runs[0]
                                         : concatenateVectors(B, Runs));
  }
  transposeSquares(Registers);
  return Registers;
}

void Lanes::storeTransposed(const Reference &Ref, Slot Of,
                            SmallVector<Value *> Registers) {
  transposeSquares(Registers);
  unsigned Side = Registers.size();
  for (unsigned Lane = 0; Lane < In.Lanes; ++Lane) {
    moveTo(Of, Lane);
    Value *Run = B.CreateShuffleVector(
        Registers[Lane % Side],
        createSequentialMask(Lane / Side * Side, Side, 0));
    E.annotate(B.CreateAlignedStore(Run, E.addressOf(Ref), Ref.Alignment), Ref);
  }
}

} // namespace nestfold
