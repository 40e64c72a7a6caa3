#include "analysis/Eligibility.h"

#include "analysis/Target.h"
#include "report/Describe.h"

#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Instructions.h"
#include "llvm/Support/CommandLine.h"

using namespace llvm;

namespace nestfold {

bool isMemoryRoutine(StringRef Name) {
  return Name.starts_with("__aeabi_mem") ||
         is_contained<StringRef>({"memcpy", "memmove", "memset", "bzero"},
                                 Name);
}

/// The IR does not show -fsanitize=pointer-compare or pointer-subtract. Clang
/// passes them on as options of LLVM.
static bool checksPointerPairs(const Function &F) {
  auto IsGiven = [](StringRef Name) {
    const cl::Option *Found = cl::getRegisteredOptions().lookup(Name);
    return Found && Found->getNumOccurrences() > 0;
  };
  return F.hasFnAttribute(Attribute::SanitizeAddress) &&
         (IsGiven("asan-detect-invalid-pointer-pair") ||
          IsGiven("asan-detect-invalid-pointer-cmp") ||
          IsGiven("asan-detect-invalid-pointer-sub"));
}

std::optional<Refusal> whyIneligible(const Function &F) {
  if (isMemoryRoutine(F.getName()))
    return refuse(Reason::InsideLibraryRoutine, F.getName().str());
  if (checksPointerPairs(F))
    return refuse(Reason::PointerPairs);
  if (F.hasFnAttribute(Attribute::SanitizeNumericalStability))
    return refuse(Reason::ShadowValues);
  if (!hasMultiplier(F))
    return refuse(Reason::LibraryCall, "a routine for multiplication");
  for (const Instruction &I : instructions(F))
    if (isa<StoreInst>(I) && isa<LoadInst>(I.getOperand(0)) &&
        I.getOperand(0)->getType()->isBFloatTy())
      return refuse(Reason::LossyRegisters, describe(I));
  return std::nullopt;
}

} // namespace nestfold
