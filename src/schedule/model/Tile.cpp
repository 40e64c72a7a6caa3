#include "schedule/model/Tile.h"

#include "analysis/Effects.h"
#include "schedule/model/Errno.h"

#include "llvm/Analysis/TargetTransformInfo.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/Operator.h"

using namespace llvm;

namespace nestfold {

const Tile *tileOf(const Statement &S) {
  const auto *Tiled = find_if(S.Path, [](const Level *L) { return L->Tiling; });
  return Tiled == S.Path.end() ? nullptr : (*Tiled)->Tiling;
}

Spread spreadOf(const Model &M, const Tile &T, const Polynomial &P) {
  return {T.hasRows() && P.mentions(M.dim(T.depth())),
          P.mentions(M.dim(T.LaneDepth))};
}

Spread spreadOf(const Model &M, const Tile &T, const Reference &Ref) {
  if (Ref.isPrivateTo(T.LaneDepth))
    return T.Scalars.lookup_or(Ref.Of, Spread{T.hasRows(), true});
  return spreadOf(M, T, Ref.Address);
}

SmallVector<Spread> spreadsOf(const Model &M, const Tile &T,
                              const Statement &S) {
  SmallVector<Spread> Spreads;
  for (const Node &N : S.Nodes) {
    Spread Own = N.Kind == Node::Read ? spreadOf(M, T, S.Refs[N.Ref])
                                      : spreadOf(M, T, N.Index);
    for (unsigned Operand : N.Operands)
      Own = Own | Spreads[Operand];
    Spreads.push_back(Own);
  }
  return Spreads;
}

static Spread spreadOf(const Model &M, const Tile &T, const Condition &Any) {
  Spread Of;
  for (const Constraints &Alternative : Any)
    for (const Polynomial &P : Alternative)
      Of = Of | spreadOf(M, T, P);
  return Of;
}

void findUniformScalars(const Model &M, Tile &T, Code Body) {
  for (const Statement &S : Body)
    if (S.target().isPrivateTo(T.LaneDepth))
      T.Scalars[S.target().Of] = {};
  for (bool Grew = true; std::exchange(Grew, false);)
    for (const Statement &S : Body) {
      if (!S.target().isPrivateTo(T.LaneDepth))
        continue;
      Spread Of = spreadsOf(M, T, S).back() | spreadOf(M, T, S.Where);
      for (const Reference &Ref : S.Refs)
        Of = Of | spreadOf(M, T, Ref);
      Of.ByRow |= Of.ByLane && T.hasRows();
      Grew |= std::exchange(T.Scalars[S.target().Of], Of) != Of;
    }
}

static bool hasTableOfRows(const Reference &Ref) {
  return Ref.Address.mentions(
      [](const Symbol &Part) { return Part.Kind == Symbol::Row; });
}

Testing::Testing(const Model &M, const Tile &T, const Statement &S) {
  Spread Where = spreadOf(M, T, S.Where);
  MasksWhere = Where.ByLane;
  Branches = ArrayRef(S.Predicates).take_while([&](Predicate P) {
    return !MasksWhere && !spreadOf(M, T, S.Refs[P.Ref]).ByLane;
  });
  Masks = ArrayRef(S.Predicates).drop_front(Branches.size());
  auto EscapesMask = [&](const Reference &Ref) {
    return !Ref.Of->isScalar() &&
           (!spreadOf(M, T, Ref).ByLane || hasTableOfRows(Ref));
  };
  auto RaisesForAll = [](const auto &Pair) {
    return mayRaise(std::get<0>(Pair)) && !std::get<1>(Pair).ByLane;
  };
  NeedsLane =
      masks() && (any_of(S.Refs, EscapesMask) || any_of(S.Nodes, isDivision) ||
                  any_of(zip(S.Nodes, spreadsOf(M, T, S)), RaisesForAll));
  ByRow = (Where.ByRow && !MasksWhere) || (NeedsLane && T.hasRows()) ||
          any_of(Branches, [&](Predicate P) {
            return spreadOf(M, T, S.Refs[P.Ref]).ByRow;
          });
}

bool isDivision(const Node &N) {
  if (N.Kind != Node::Operation)
    return false;
  const auto &I = *cast<Instruction>(N.V);
  const auto *Call = dyn_cast<CallBase>(&I);
  return I.isIntDivRem() || I.getOpcode() == Instruction::FDiv ||
         I.getOpcode() == Instruction::FRem ||
         (Call && (!isa<IntrinsicInst>(Call) ||
                   Call->getIntrinsicID() == Intrinsic::sqrt));
}

bool mayRaise(const Node &N) {
  return N.Kind == Node::Operation &&
         mayRaiseFPException(*cast<Instruction>(N.V));
}

SmallVector<std::optional<SelectArm>> armsOf(const Statement &S) {
  SmallVector<std::optional<SelectArm>> Arms(S.Nodes.size());
  SmallVector<bool> IsUsed(S.Nodes.size());
  for (unsigned User : reverse(seq<unsigned>(S.Nodes.size())))
    for (auto [Position, Operand] : enumerate(S.Nodes[User].Operands)) {
      std::optional<SelectArm> Arm = Arms[User];
      if (Position && isa<SelectInst>(S.Nodes[User].V) &&
          !S.Nodes[User].Ty->isVectorTy())
        Arm = SelectArm{User, Position == 1};
      bool Agrees =
          !std::exchange(IsUsed[Operand], true) || Arms[Operand] == Arm;
      Arms[Operand] = Agrees ? Arm : std::nullopt;
    }
  return Arms;
}

bool isLaneType(Type *Ty) {
  return Ty->isFloatTy() || Ty->isDoubleTy() || Ty->isHalfTy() ||
         (Ty->isIntegerTy() &&
          is_contained({1U, 8U, 16U, 32U, 64U}, Ty->getIntegerBitWidth()));
}

/// Those that give the same bits in a vector, and that targets have.
static bool isLaneWise(Intrinsic::ID Which) {
  switch (Which) {
  case Intrinsic::fmuladd:
  case Intrinsic::fma:
  case Intrinsic::fabs:
  case Intrinsic::sqrt:
  case Intrinsic::copysign:
  case Intrinsic::minnum:
  case Intrinsic::maxnum:
  case Intrinsic::minimum:
  case Intrinsic::maximum:
  case Intrinsic::floor:
  case Intrinsic::ceil:
  case Intrinsic::trunc:
  case Intrinsic::rint:
  case Intrinsic::nearbyint:
  case Intrinsic::smin:
  case Intrinsic::smax:
  case Intrinsic::umin:
  case Intrinsic::umax:
  case Intrinsic::abs:
  case Intrinsic::ctpop:
  case Intrinsic::bswap:
  case Intrinsic::fshl:
  case Intrinsic::fshr:
  case Intrinsic::sadd_sat:
  case Intrinsic::uadd_sat:
  case Intrinsic::ssub_sat:
  case Intrinsic::usub_sat:
    return true;
  default:
    return false;
  }
}

bool isInexactInVectors(const Model &M, const Node &N) {
  return N.Kind == Node::Operation && isa<FPMathOperator>(N.V) &&
         !cast<Instruction>(N.V)->isFast() &&
         M.Values.facts().TTI.isFPVectorizationPotentiallyUnsafe();
}

bool hasVectorForm(const Model &M, const Node &N) {
  if (!isLaneType(N.Ty))
    return false;
  if (N.Kind != Node::Operation)
    return true;
  const auto &I = *cast<Instruction>(N.V);
  if (isInexactInVectors(M, N))
    return false;
  if (const auto *Call = dyn_cast<CallBase>(&I))
    return !Call->isStrictFP() && (isLaneWise(Call->getIntrinsicID()) ||
                                   isSquareRoot(I, M.Values.facts()));
  // frem is a call to fmod for each lane, and that may set errno.
  return I.getOpcode() != Instruction::FRem &&
         isa<BinaryOperator, UnaryOperator, CastInst, CmpInst, SelectInst,
             FreezeInst>(I) &&
         isSafeToSpeculativelyExecuteWithVariableReplaced(&I) &&
         all_of(I.operands(),
                [](Value *V) { return isLaneType(V->getType()); });
}

bool canMask(const Model &M, const Reference &Ref, unsigned Lanes) {
  if (Lanes == 1 || !isLaneType(Ref.Ty))
    return false;
  const TargetTransformInfo &TTI = M.Values.facts().TTI;
  Type *Ty = FixedVectorType::get(Ref.Ty, Lanes);
  return TTI.isLegalMaskedLoad(Ty, Ref.Alignment, 0) &&
         TTI.isLegalMaskedStore(Ty, Ref.Alignment, 0);
}

bool masksAreFree(const Model &M, const Reference &Ref, unsigned Lanes) {
  MemIntrinsicCostAttributes Store(Intrinsic::masked_store,
                                   FixedVectorType::get(Ref.Ty, Lanes),
                                   Ref.Alignment, 0);
  return canMask(M, Ref, Lanes) &&
         M.Values.facts().TTI.getMemIntrinsicInstrCost(
             Store, TargetTransformInfo::TCK_RecipThroughput) <= 1;
}

unsigned transposeDepth(const Model &M, const Reference &Ref, unsigned Lanes) {
  // Shuffles within 16 bytes are the cheap ones.
  return std::min<unsigned>(Lanes, 16 / sizeOf(M, Ref));
}

bool isTransposable(const Model &M, const Tile &T, const Statement &S,
                    const Reference &Ref, unsigned Depth) {
  Motion Across = motionOf(M, Ref, T.LaneDepth);
  return T.Wide.Lanes > 1 && (&Ref != &S.target() || T.Wide.Transposes) &&
         !Ref.Packed && isLaneType(Ref.Ty) && S.Predicates.empty() &&
         S.Where == Condition{{}} &&
         (Across == Motion::Near || Across == Motion::Far) &&
         motionOf(M, Ref, Depth) == Motion::Forward;
}

static bool movesInStep(const Model &M, const Tile &T, const Shape &In,
                        const Statement &S, const Reference &Ref, bool Masked) {
  if (Ref.Of->isScalar())
    return true;
  Motion How = Ref.Packed ? Motion::Forward : motionOf(M, Ref, T.LaneDepth);
  if (In.Lanes > 1 && How != Motion::Still &&
      (!isLaneType(Ref.Ty) || Ref.Ty->isIntegerTy(1)))
    return false;
  if (Masked && How != Motion::Still)
    return isContiguous(How) && canMask(M, Ref, In.Lanes);
  if (In.Lanes == 1 || How == Motion::Still || isContiguous(How) ||
      (In.Transposes && isTransposable(M, T, S, Ref, T.depth())))
    return true;
  return !In.Masked &&
         spreadOf(M, T, Ref).registersIn(In) * In.Lanes <= Tile::MaxScattered;
}

bool runsInStep(const Model &M, const Tile &T, const Shape &In,
                const Statement &S) {
  // Masks compare in 32 bits.
  constexpr int64_t MaxStride = 1 << 16;
  for (const Constraints &Alternative : S.Where)
    for (const Polynomial &P : Alternative) {
      std::optional<Polynomial> Stride = strideOf(P, M.dim(T.LaneDepth));
      auto Step = Stride ? Stride->asConstant() : std::nullopt;
      if (!Step || std::abs(*Step) > MaxStride)
        return false;
    }
  bool Speculates = Testing(M, T, S).masks();
  for (auto [N, Of] : zip(S.Nodes, spreadsOf(M, T, S))) {
    bool IsVector = Of.ByLane && In.Lanes > 1;
    if ((IsVector || Speculates) && !hasVectorForm(M, N))
      return false;
    if (Speculates && !IsVector && N.Kind == Node::Operation &&
        cast<Instruction>(N.V)->mayWriteToMemory())
      return false;
    if (IsVector && N.Kind == Node::Counter &&
        !strideOf(N.Index, M.dim(T.LaneDepth)))
      return false;
  }
  return all_of(S.Refs, [&](auto &Ref) {
    return movesInStep(M, T, In, S, Ref, Speculates);
  });
}

int64_t stackLimit(const Facts &Known) {
  // A kernel's stack is small, and on Windows a frame of a page calls __chkstk.
  const Module &Unit = *Known.F.getParent();
  const Triple &Target = Unit.getTargetTriple();
  bool IsTight = Target.isOSWindows() || Target.isUEFI() ||
                 Unit.getCodeModel() == CodeModel::Kernel;
  return IsTight ? 1024 : 4096;
}

bool fitsOnStack(const Model &M, const Tile &T, Code Body) {
  Shape Edge{T.Wide.Rows, T.hasRows() ? 1 : T.Wide.Vectors, T.Wide.Lanes,
             T.Masks};
  return all_of(Body, [&](const Statement &S) {
    const Shape &In = runsInStep(M, T, T.Wide, S) ? Edge : T.Wide;
    SmallPtrSet<const Array *, 8> Seen;
    uint64_t Bytes = 0;
    for (const Reference &Ref : S.Refs)
      if (Ref.isPrivateTo(T.LaneDepth) && Seen.insert(Ref.Of).second)
        Bytes += alignTo(sizeOf(M, Ref) * In.Rows * In.width(), 16);
    return int64_t(Bytes) <= stackLimit(M.Values.facts()) ||
           runsInStep(M, T, In, S);
  });
}

} // namespace nestfold
