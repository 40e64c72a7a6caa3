#include "analysis/Vectorizer.h"

#include "analysis/Accesses.h"
#include "compat/IR.h"

#include "llvm/Analysis/IVDescriptors.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/ScalarEvolution.h"
#include "llvm/Analysis/TargetLibraryInfo.h"
#include "llvm/Analysis/TargetTransformInfo.h"
#include "llvm/Analysis/VectorUtils.h"
#include "llvm/IR/IntrinsicInst.h"

using namespace llvm;

namespace nestfold {

PhiKind classifyPhi(PHINode &Phi, Loop &L, const Facts &Known) {
  PredicatedScalarEvolution Evolution(Known.SE, L);
  if (InductionDescriptor Counter; InductionDescriptor::isInductionPHI(
          &Phi, &L, Evolution, Counter, /*Assume=*/true))
    return PhiKind::Vectorizable;
  if (RecurrenceDescriptor Folded; RecurrenceDescriptor::isReductionPHI(
          &Phi, &L, Folded, nullptr, &Known.AC, &Known.DT, &Known.SE))
    return Folded.hasExactFPMath() ? PhiKind::Ordered : PhiKind::Vectorizable;
  return RecurrenceDescriptor::isFixedOrderRecurrence(&Phi, &L, &Known.DT)
             ? PhiKind::Vectorizable
             : PhiKind::General;
}

static bool hasNoVectorForm(const Instruction &I, const Facts &Known) {
  const auto *Call = dyn_cast<CallBase>(&I);
  if (!Call)
    return I.isAtomic() || I.isVolatile();
  const Function *Callee = Call->getCalledFunction();
  return !isa<IntrinsicInst>(Call) && Call->mayWriteToMemory() &&
         !Call->hasFnAttr("vector-function-abi-variant") &&
         !(Callee && Known.TLI.isFunctionVectorizable(Callee->getName()));
}

VectorForm vectorFormOf(const Instruction &I, const Machine &Target,
                        const Facts &Known) {
  if (hasNoVectorForm(I, Known))
    return VectorForm::None;
  if (I.isTerminator())
    return isa<BranchInst>(I) ? VectorForm::Native : VectorForm::Uncertain;
  Type *Ty = isa<StoreInst>(I) ? getLoadStoreType(&I) : I.getType();
  bool ChangesResult = Ty->isFloatingPointTy() &&
                       Target.VectorsFlushSubnormals &&
                       isa<BinaryOperator, CallBase>(I) && !I.isFast();
  const auto *Call = dyn_cast<CallBase>(&I);
  bool IsNative = VectorType::isValidElementType(Ty) &&
                  Ty->getScalarSizeInBits() <= 64 && !ChangesResult &&
                  (!Call || (isTriviallyVectorizable(Call->getIntrinsicID()) &&
                             !Ty->isPointerTy()));
  return IsNative ? VectorForm::Native : VectorForm::Uncertain;
}

bool staysScalar(Loop &L, const Accesses &Memory,
                 function_ref<bool(PHINode &)> IsSerial) {
  const Facts &Known = Memory.counters().facts();
  return any_of(Memory.effects(),
                [&](Instruction *I) { return hasNoVectorForm(*I, Known); }) ||
         any_of(L.getHeader()->phis(), IsSerial);
}

bool leavesGaps(const Polynomial &Stride, int64_t Size) {
  constexpr int64_t MaxInterleaved = 8;
  int64_t Bytes = std::abs(Stride.asConstant().value_or(0));
  return Bytes > Size && Bytes <= MaxInterleaved * Size;
}

SmallPtrSet<const Value *, 8> loadsWithGaps(const Loop &L,
                                            const Accesses &Memory) {
  const Symbol &Counter = Memory.counters().counter(L);
  SmallPtrSet<const Value *, 8> Strided;
  for (const Access &A : Memory.all())
    if (auto Line = A.Address ? A.Address->along(Counter) : std::nullopt;
        Line && isa<LoadInst>(A.I) &&
        leavesGaps(Line->Slope, A.Size.constantTerm()))
      Strided.insert(A.I);
  return Strided;
}

static InstructionCost throughputOf(const Instruction &I, unsigned Lanes,
                                    const TargetTransformInfo &TTI) {
  constexpr auto Kind = TargetTransformInfo::TCK_RecipThroughput;
  auto Widened = [&](const Value *V) {
    return toVectorTy(V->getType(), Lanes);
  };
  if (isa<GetElementPtrInst, BranchInst>(I))
    return 0;
  if (isa<StoreInst>(I))
    return TTI.getNumberOfParts(Widened(I.getOperand(0)));
  if (isa<BinaryOperator>(I))
    return TTI.getArithmeticInstrCost(
        I.getOpcode(), Widened(&I), Kind, {},
        TargetTransformInfo::getOperandInfo(I.getOperand(1)),
        {I.getOperand(0), I.getOperand(1)});
  if (isa<CastInst>(I))
    return TTI.getCastInstrCost(I.getOpcode(), Widened(&I),
                                Widened(I.getOperand(0)),
                                TargetTransformInfo::getCastContextHint(&I),
                                Kind, Lanes == 1 ? &I : nullptr);
  if (const auto *Test = dyn_cast<CmpInst>(&I))
    return TTI.getCmpSelInstrCost(I.getOpcode(), Widened(I.getOperand(0)),
                                  Widened(&I), Test->getPredicate(), Kind);
  if (const auto *Call = dyn_cast<IntrinsicInst>(&I)) {
    SmallVector<Type *> Arguments;
    for (const Value *V : Call->args())
      Arguments.push_back(V->getType() == I.getType() ? Widened(V)
                                                      : V->getType());
    return TTI.getIntrinsicInstrCost(
        {Call->getIntrinsicID(), Widened(&I), Arguments}, Kind);
  }
  return TTI.getNumberOfParts(Widened(&I));
}

double vectorCostOf(const Instruction &I, unsigned Lanes, const Facts &Known) {
  InstructionCost Cost = throughputOf(I, Lanes, Known.TTI);
  return Cost.isValid() ? double(numberOf(Cost))
                        : std::numeric_limits<double>::infinity();
}

} // namespace nestfold
