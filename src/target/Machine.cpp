#include "target/Machine.h"

#include "compat/IR.h"
#include "target/Platform.h"

#include "llvm/Analysis/TargetTransformInfo.h"
#include "llvm/IR/Module.h"

using namespace llvm;

namespace nestfold {

static constexpr Machine Machines[] = {
    {.Name = "sse2",
     .VectorBits = 128,
     .VectorizerBits = 128,
     .VectorizerInterleave = 2,
     .VectorRegisters = 16,
     .ScalarRegisters = 15,
     .HasBlend = false,
     .Shuffles = 1.5,
     .VectorMultiply = {5, 10}},
    {.Name = "avx2",
     .VectorBits = 256,
     .VectorizerBits = 256,
     .VectorizerInterleave = 4,
     .VectorRegisters = 16,
     .ScalarRegisters = 15,
     .MaskedElementBits = 32,
     .HasFusedMultiplyAdd = true},
    {.Name = "avx512",
     .VectorBits = 512,
     .VectorizerBits = 256,
     .VectorizerInterleave = 4,
     .VectorRegisters = 32,
     .ScalarRegisters = 15,
     .MaskedElementBits = 8,
     .HasMaskRegisters = true,
     .HasFusedMultiplyAdd = true,
     .ShiftsAcrossRegisters = true,
     .WideVectorMultiply = {3, 15}},
    {.Name = "aarch64",
     .VectorBits = 128,
     .VectorizerBits = 128,
     .VectorizerInterleave = 2,
     .VectorRegisters = 32,
     .ScalarRegisters = 29,
     .HasFusedMultiplyAdd = true,
     .Shuffles = 2,
     .VectorMultiply = {2, 4},
     .FloatArithmetic = {1, 3}},
    {.Name = "arm",
     .VectorBits = 128,
     .VectorizerBits = 128,
     .VectorizerInterleave = 1,
     .VectorRegisters = 16,
     .ScalarRegisters = 13,
     .VectorsFlushSubnormals = true,
     .Issues = 2,
     .Loads = 1,
     .ScalarOperations = 2,
     .VectorOperations = 1,
     .Window = 32,
     .VectorMultiply = {2, 5},
     .FloatDivide = {14, 18},
     .Caches = {{{32 << 10, 64, 4, 6, 12},
                 {512 << 10, 64, 8, 12, 40},
                 {512 << 10, 64, 8, 0, 0}}},
     .Streams = 4},
    {.Name = "scalar",
     .VectorBits = 0,
     .VectorizerBits = 0,
     .VectorizerInterleave = 1,
     .VectorRegisters = 16,
     .ScalarRegisters = 13,
     .Issues = 2,
     .Loads = 1,
     .ScalarOperations = 2,
     .VectorOperations = 1,
     .Window = 16,
     .FloatDivide = {14, 18},
     .Streams = 4},
};

const Machine *findMachine(StringRef Name) {
  const Machine *Found =
      find_if(Machines, [&](const Machine &M) { return M.Name == Name; });
  return Found == std::end(Machines) ? nullptr : Found;
}

static StringRef classOf(const Triple &Target, unsigned Bits,
                         unsigned Registers) {
  if (!Bits)
    return "scalar";
  if (Target.isX86())
    return Registers >= 32 ? "avx512" : Bits >= 256 ? "avx2" : "sse2";
  return Target.isARM() || Target.isThumb() ? "arm" : "aarch64";
}

static unsigned narrowestMaskedElement(LLVMContext &Context, unsigned Bits,
                                       const TargetTransformInfo &TTI) {
  for (unsigned Element : {8U, 32U}) {
    Type *Ty =
        FixedVectorType::get(Type::getIntNTy(Context, Element), Bits / Element);
    if (hasMaskedAccesses(TTI, Ty))
      return Element;
  }
  return 0;
}

/// Whether the intrinsic \p Which on \p Ty is a single instruction.
static bool isCheap(Intrinsic::ID Which, Type *Ty, unsigned Operands,
                    const TargetTransformInfo &TTI) {
  SmallVector<Type *, 3> Types(Operands, Ty);
  return TTI.getIntrinsicInstrCost({Which, Ty, Types},
                                   TargetTransformInfo::TCK_CodeSize) <= 1;
}

Machine machineFor(const Function &F, const TargetTransformInfo &TTI) {
  LLVMContext &Context = F.getContext();
  Triple Target = tripleOf(*F.getParent());
  Type *Float = Type::getFloatTy(Context);
  unsigned Registers = TTI.getNumberOfRegisters(
      TTI.getRegisterClassForType(true, FixedVectorType::get(Float, 4)));
  unsigned Bits =
      TTI.getRegisterBitWidth(TargetTransformInfo::RGK_FixedWidthVector);
  if (!Registers || Bits < 128 || F.hasFnAttribute(Attribute::NoImplicitFloat))
    Bits = 0;

  Machine M = *findMachine(classOf(Target, Bits, Registers));
  M.ScalarRegisters =
      std::clamp(TTI.getNumberOfRegisters(TTI.getRegisterClassForType(false)),
                 1U, M.ScalarRegisters);
  if (!Bits)
    return M;
  // LLVM avoids the widest vectors since short loops do not repay them, but a
  // user's own limit stands.
  M.VectorizerBits = Bits;
  if (!M.HasMaskRegisters || F.hasFnAttribute("prefer-vector-width"))
    M.VectorBits = Bits;
  M.VectorRegisters = std::min(Registers, M.VectorRegisters);
  M.MaskedElementBits = narrowestMaskedElement(Context, Bits, TTI);
  M.VectorsFlushSubnormals = TTI.isFPVectorizationPotentiallyUnsafe();
  M.MayReadGaps = !isSanitized(F);
  if (M.Name == "sse2") {
    Type *Integers = FixedVectorType::get(Type::getInt32Ty(Context), 4);
    M.HasBlend = isCheap(Intrinsic::smin, Integers, 2, TTI);
    if (M.HasBlend)
      M.VectorMultiply = Machine().VectorMultiply;
  }
  return M;
}

} // namespace nestfold
