#include "reroll/Cost.h"

#include "report/Describe.h"
#include "reroll/Order.h"

#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/TargetTransformInfo.h"
#include "llvm/Analysis/VectorUtils.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/Transforms/Utils/LoopUtils.h"

using namespace llvm;

namespace nestfold {

/// A loop over fewer vectors spends its time outside the vector loop, and a
/// load so soon after its store waits for it.
static constexpr unsigned MinVectors = 4;
static constexpr unsigned MaxAccesses = 128;

static Refusal noGain(const Twine &Why) {
  return refuse(Reason::NoGain, Why.str());
}

/// How far \p N moves from one copy to the next, unless a narrow index wraps,
/// which the vectoriser checks.
static std::optional<int64_t> strideOf(const PatternNode &N,
                                       unsigned Depth = 0) {
  constexpr unsigned MaxDepth = 4;
  if (N.Kind == PatternNode::Shared)
    return 0;
  if (N.Kind == PatternNode::Progression)
    return smallConstant(N.Step);
  if (N.Kind != PatternNode::Operation || Depth == MaxDepth)
    return std::nullopt;
  if (isa<ZExtInst, SExtInst>(N.model()))
    return strideOf(*N.Operands[0], Depth + 1);
  auto *GEP = dyn_cast<GetElementPtrInst>(&N.model());
  if (!GEP || GEP->getNumIndices() != 1)
    return std::nullopt;
  std::optional<int64_t> Base = strideOf(*N.Operands[0], Depth + 1);
  std::optional<int64_t> Index = strideOf(*N.Operands[1], Depth + 1);
  TypeSize Size =
      GEP->getDataLayout().getTypeAllocSize(GEP->getSourceElementType());
  if (!Base || !Index || !isInt<16>(*Index) || Size.isScalable() ||
      !isUInt<16>(Size))
    return std::nullopt;
  return *Base + *Index * int64_t(Size);
}

static bool accessVectorizes(const PatternNode &N, const Body &Code,
                             const Facts &Known) {
  Instruction &I = N.model();
  std::optional<int64_t> Stride = strideOf(*N.Operands.back());
  if (!isPlainAccess(I) || !Stride)
    return false;
  Type *Ty = getLoadStoreType(&I);
  if (*Stride == 0)
    return isa<LoadInst>(I) && Code.alwaysRuns(I);
  if (std::abs(*Stride) != int64_t(Known.DL.getTypeStoreSize(Ty)))
    return false;
  Align Alignment = getLoadStoreAlignment(&I);
  unsigned Space = getLoadStoreAddressSpace(&I);
  return Code.alwaysRuns(I) ||
         (isa<LoadInst>(I)
              ? Known.TTI.isLegalMaskedLoad(Ty, Alignment, Space)
              : Known.TTI.isLegalMaskedStore(Ty, Alignment, Space));
}

/// The cost of \p I on \p Width elements at once.
static double costOf(Instruction &I, unsigned Width, const Facts &Known) {
  constexpr auto Kind = TargetTransformInfo::TCK_RecipThroughput;
  InstructionCost Cost = isa<GetElementPtrInst, BranchInst>(I) ? 0 : 1;
  if (isa<BinaryOperator>(I)) {
    Cost = Known.TTI.getArithmeticInstrCost(
        I.getOpcode(), toVectorTy(I.getType(), Width), Kind, {},
        TargetTransformInfo::getOperandInfo(I.getOperand(1)));
  } else if (auto *Call = dyn_cast<IntrinsicInst>(&I)) {
    Type *Ty = toVectorTy(I.getType(), Width);
    SmallVector<Type *> Arguments;
    for (Value *V : Call->args())
      Arguments.push_back(V->getType() == I.getType() ? Ty : V->getType());
    Cost = Known.TTI.getIntrinsicInstrCost(
        {Call->getIntrinsicID(), Ty, Arguments}, Kind);
  }
  return Cost.isValid() ? double(Cost.getValue())
                        : std::numeric_limits<double>::infinity();
}

/// Whether an element costs clearly less in vectors of \p Bits than on its own.
static bool isCheapInVectors(const Pattern &Found, unsigned Bits,
                             const Facts &Known) {
  constexpr double Clearly = 0.7;
  double Scalar = 0, Vector = 0;
  for (const PatternNode *N : Found.Operations) {
    Instruction &I = N->model();
    Type *Ty =
        isa<StoreInst, CmpInst>(I) ? I.getOperand(0)->getType() : I.getType();
    unsigned Size = Ty->getScalarSizeInBits();
    unsigned Width = std::max(Bits / (Size ? std::max(Size, 8U) : 64), 2U);
    Scalar += costOf(I, 1, Known);
    Vector += costOf(I, Width, Known) / Width;
  }
  return Vector <= Clearly * Scalar;
}

static bool vectorizes(const PatternNode &N, const Body &Code,
                       const Facts &Known) {
  Instruction &I = N.model();
  Type *Ty = isa<StoreInst>(I) ? getLoadStoreType(&I) : I.getType();
  if (I.isTerminator())
    return isa<BranchInst>(I);
  if (!VectorType::isValidElementType(Ty) || Ty->getScalarSizeInBits() > 64 ||
      (Ty->isFloatingPointTy() &&
       Known.TTI.isFPVectorizationPotentiallyUnsafe() &&
       isa<BinaryOperator, CallBase>(I) && !I.isFast()))
    return false;
  if (isa<LoadInst, StoreInst>(I))
    return accessVectorizes(N, Code, Known);
  if (auto *Call = dyn_cast<CallBase>(&I))
    return isTriviallyVectorizable(Call->getIntrinsicID()) &&
           !Ty->isPointerTy();
  return true;
}

/// Whether \p State is a reduction, or only remembers a value for one copy.
static bool stateVectorizes(const PatternNode &State, const Pattern &Found,
                            const Folds &Finder) {
  SmallPtrSet<const PatternNode *, 8> Depends = {&State};
  const Instruction *Operation = nullptr;
  bool Reduces = true;
  for (const PatternNode *N : Found.Operations) {
    if (none_of(N->Operands,
                [&](const PatternNode *In) { return Depends.contains(In); }))
      continue;
    Depends.insert(N);
    if (isa<PHINode, SelectInst>(N->model()))
      continue;
    Operation = Operation ? Operation : &N->model();
    Reduces &= Finder.areAlike(Operation, &N->model());
  }
  // Another total may take in each partial result, as in Fletcher's checksum.
  for (const PatternNode &Other : Found.states())
    Reduces &=
        &Other == &State || none_of(Other.Operands, [&](const PatternNode *In) {
          return Depends.contains(In);
        });
  return !Depends.contains(State.Operands[0]) || (Reduces && Operation);
}

/// A store and an access close to it, in an order that vectors would break.
static const Instruction *findCloseStore(const Pattern &Found, Indices &Index,
                                         int64_t Bytes) {
  SmallVector<const PatternNode *> Accesses;
  copy_if(Found.Operations, std::back_inserter(Accesses),
          [](const PatternNode *N) {
            return isa<LoadInst, StoreInst>(N->model());
          });
  auto Locate = [&](const PatternNode *N) {
    return Index.locate(*getLoadStorePointerOperand(&N->model()));
  };
  for (auto [Place, Store] : enumerate(Accesses)) {
    if (!isa<StoreInst>(Store->model()))
      continue;
    if (Accesses.size() > MaxAccesses)
      return &Store->model();
    bool Descends = strideOf(*Store->Operands.back()) < 0;
    for (auto [OtherPlace, Other] : enumerate(Accesses)) {
      int64_t Ahead = Locate(Other).Offset - Locate(Store).Offset;
      bool ReadsFirst = isa<LoadInst>(Other->model()) && OtherPlace < Place &&
                        (Ahead < 0) == Descends;
      if (Locate(Other).Stream == Locate(Store).Stream && Ahead != 0 &&
          std::abs(Ahead) < Bytes && !ReadsFirst)
        return &Store->model();
    }
  }
  return nullptr;
}

static unsigned narrowestAccess(const Pattern &Found, const DataLayout &DL) {
  unsigned Bits = 64;
  for (const PatternNode *N : Found.Operations)
    if (isa<LoadInst, StoreInst>(N->model()))
      Bits = std::min<unsigned>(
          Bits, DL.getTypeStoreSizeInBits(getLoadStoreType(&N->model())));
  return Bits;
}

std::optional<unsigned> packedCopies(const Pattern &Found, const Body &Code,
                                     Indices &Index, const Facts &Known) {
  unsigned Bits =
      Known.TTI.getRegisterBitWidth(TargetTransformInfo::RGK_FixedWidthVector);
  if (Bits < 128 || Known.F.hasFnAttribute(Attribute::NoImplicitFloat))
    return std::nullopt;
  Folds Finder(Code, Index);
  for (const PatternNode &State : Found.ofKind(PatternNode::Carried))
    if (!stateVectorizes(State, Found, Finder))
      return std::nullopt;

  // Packing runs each operation for all copies before the next, with no guard.
  SmallVector<Instruction *, 0> Order;
  unsigned Widest = 8;
  for (const PatternNode *N : Found.Operations) {
    Instruction &I = N->model();
    bool Packs = isPlainAccess(I) ? strideOf(*N->Operands.back()).has_value()
                                  : vectorizes(*N, Code, Known);
    if (!Packs || I.isTerminator())
      return std::nullopt;
    if (isPlainAccess(I))
      Widest = std::max<unsigned>(
          Widest, Known.DL.getTypeStoreSizeInBits(getLoadStoreType(&I)));
    for (Value *V : N->Values)
      Order.push_back(cast<Instruction>(V));
  }
  auto Doubts = checkOrder(Order, Code, Index, Known, AliasTags::All);
  if (!Doubts || !Doubts->empty() || !isCheapInVectors(Found, Bits, Known))
    return std::nullopt;
  return divideCeil(Found.Copies * Widest, Bits);
}

std::optional<Refusal> whyNotFaster(const Pattern &Found, const Body &Code,
                                    Indices &Index, const Facts &Known) {
  Loop &L = *Code.loop();
  unsigned Bits =
      Known.TTI.getRegisterBitWidth(TargetTransformInfo::RGK_FixedWidthVector);
  if (Bits < 128 || Known.F.hasFnAttribute(Attribute::NoImplicitFloat))
    return noGain("the target has no vector registers");
  // This is how -O1 shows, where the vectoriser is off too.
  if (hasUnrollTransformation(&L) & TM_Disable ||
      hasVectorizeTransformation(&L) & TM_Disable)
    return noGain("unrolling or vectorising is turned off");

  for (const PatternNode *N : Found.Operations)
    if (!vectorizes(*N, Code, Known))
      return noGain(describe(cast<Instruction>(*N->Values.front())) +
                    " would not be vectorised");
  if (!isCheapInVectors(Found, Bits, Known))
    return noGain("the target's vector instructions for it are slow");
  Folds Finder(Code, Index);
  for (const PatternNode &State : Found.ofKind(PatternNode::Carried))
    if (!stateVectorizes(State, Found, Finder))
      return noGain("each copy needs the result of the one before");
  if (const Instruction *Store =
          findCloseStore(Found, Index, MinVectors * Bits / 8))
    return noGain("the next copies depend on " + describe(*Store));

  uint64_t Most = Known.SE.getSmallConstantMaxTripCount(&L);
  if (Most && Most * Found.Copies <
                  MinVectors * Bits / narrowestAccess(Found, Known.DL))
    return noGain("the loop is too short");
  return std::nullopt;
}

} // namespace nestfold
