#include "target/Platform.h"

#include "compat/IR.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/Module.h"
#include "llvm/MC/MCSubtargetInfo.h"
#include "llvm/MC/TargetRegistry.h"

using namespace llvm;

namespace nestfold {

SmallVector<StringRef> featuresOf(const Function &F) {
  SmallVector<StringRef> All;
  SplitString(F.getFnAttribute("target-features").getValueAsString(), All, ",");
  return All;
}

bool hasFeature(const Function &F, StringRef Feature) {
  return is_contained(featuresOf(F), Feature);
}

bool isHosted(const Function &F) {
  const Module &Unit = *F.getParent();
  Triple Target = tripleOf(Unit);
  bool IsKernel = Unit.getCodeModel() == CodeModel::Kernel ||
                  F.hasFnAttribute(Attribute::NoRedZone) ||
                  hasFeature(F, "-fp-armv8");
  return (Target.isOSLinux() || Target.isOSDarwin() || Target.isOSWindows() ||
          Target.isOSFreeBSD() || Target.isOSNetBSD() ||
          Target.isOSOpenBSD()) &&
         !IsKernel && !F.hasFnAttribute("no-builtins");
}

bool isSanitized(const Function &F) {
  return F.hasFnAttribute(Attribute::SanitizeAddress) ||
         F.hasFnAttribute(Attribute::SanitizeHWAddress) ||
         F.hasFnAttribute(Attribute::SanitizeMemTag) ||
         F.hasFnAttribute(Attribute::SanitizeThread);
}

/// Whether \p F names a level of x86-64, and turns no feature on or off.
static bool isGeneric(const Function &F, const llvm::Target &BackEnd) {
  StringRef Processor = F.getFnAttribute("target-cpu").getValueAsString();
  SmallVector<StringRef> Features = featuresOf(F);
  if (!is_contained<StringRef>({"x86-64", "x86-64-v2", "x86-64-v3"},
                               Processor) ||
      any_of(Features, [](StringRef Each) { return Each.starts_with("-"); }))
    return false;
  auto BitsWith = [&](StringRef Added) {
    return std::unique_ptr<MCSubtargetInfo>(
               BackEnd.createMCSubtargetInfo(
                   spelledForSubtarget(tripleOf(*F.getParent())), Processor,
                   Added))
        ->getFeatureBits();
  };
  return BitsWith(join(Features, ",")) == BitsWith("");
}

/// Whether \p F is one of the versions that `target_clones` or `target` make.
static bool isMultiversioned(const Function &F) {
  return any_of(F.getParent()->ifuncs(), [&](const GlobalIFunc &Chooser) {
    return any_of(F.users(), [&](const User *U) {
      const auto *I = dyn_cast<Instruction>(U);
      return I && I->getFunction() == Chooser.getResolverFunction();
    });
  });
}

// NOLINTNEXTLINE(readability-identifier-naming): the name is LLVM's.
extern "C" [[gnu::weak]] void LLVMInitializeX86AsmParser();

/// The processor is asked in inline assembly. flang has no use for that itself,
/// and so does not register the parser.
static bool canAssemble(const llvm::Target &BackEnd) {
  static const bool Result = [&] {
    if (!BackEnd.hasMCAsmParser() && LLVMInitializeX86AsmParser)
      LLVMInitializeX86AsmParser();
    return BackEnd.hasMCAsmParser();
  }();
  return Result;
}

/// Contraction alone does not count: flang permits it by default.
static bool allowsOtherResults(const Function &F) {
  return all_of(instructions(F), [](const Instruction &I) {
    const auto *Call = dyn_cast<IntrinsicInst>(&I);
    bool Multiplies = Call ? Call->getIntrinsicID() == Intrinsic::fmuladd
                           : I.getOpcode() == Instruction::FMul;
    return !Multiplies || I.hasAllowReassoc();
  });
}

SmallVector<Machine, 2> widerMachines(const Function &F, const Machine &Own) {
  Triple Target = tripleOf(*F.getParent());
  if (Target.getArch() != Triple::x86_64 || !Own.VectorBits || !isHosted(F) ||
      F.hasOptSize() || F.hasFnAttribute(Attribute::StrictFP) ||
      isMultiversioned(F))
    return {};
  std::string Problem;
  const llvm::Target *BackEnd =
      TargetRegistry::lookupTarget(spelled(Target), Problem);
  if (!BackEnd || !isGeneric(F, *BackEnd) || !canAssemble(*BackEnd))
    return {};
  uint64_t Limit = F.getFnAttributeAsParsedInteger("prefer-vector-width", 512);
  bool Fuses = Own.HasFusedMultiplyAdd || allowsOtherResults(F);
  SmallVector<Machine, 2> Wider;
  auto Add = [&](StringRef Name, DispatchLevel Level, StringRef Features) {
    Machine New = *findMachine(Name);
    New.DispatchLevel = Level;
    New.Features = Features;
    New.VectorizerBits = New.VectorBits;
    New.HasFusedMultiplyAdd = Fuses;
    New.MayReadGaps = Own.MayReadGaps;
    if (New.VectorBits > Own.VectorBits && New.VectorBits <= Limit)
      Wider.push_back(New);
  };
  Add("avx2", AVX2, Fuses ? "+avx2,+fma" : "+avx2");
  Add("avx512", AVX512, "+avx512f,+avx512bw,+avx512cd,+avx512dq,+avx512vl");
  return Wider;
}

} // namespace nestfold
