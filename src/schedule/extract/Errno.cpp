#include "schedule/extract/Errno.h"

#include "compat/IR.h"

#include "llvm/Analysis/TargetLibraryInfo.h"
#include "llvm/IR/Instructions.h"
#include "llvm/IR/Module.h"

using namespace llvm;

namespace nestfold::extract {

static LibFunc libraryFunctionOf(const Instruction &I, const Facts &Known) {
  LibFunc Which = NotLibFunc;
  const auto *Call = dyn_cast<CallInst>(&I);
  bool IsKnown = Call && !Call->isStrictFP() &&
                 Known.TLI.getLibFunc(*Call, Which) && Known.TLI.has(Which) &&
                 Call->getCalledFunction()->isDeclaration();
  return IsKnown ? Which : NotLibFunc;
}

std::optional<MathError> onlyErrorOf(const Instruction &I, const Facts &Known) {
  LibFunc Which = libraryFunctionOf(I, Known);
  if (is_contained({LibFunc_sqrt, LibFunc_sqrtf, LibFunc_cos, LibFunc_cosf,
                    LibFunc_acos, LibFunc_acosf},
                   Which))
    return MathError::Domain;
  // POSIX lets these report an underflow too, which glibc and musl do not.
  if (is_contained({LibFunc_sin, LibFunc_sinf, LibFunc_asin, LibFunc_asinf},
                   Which) &&
      tripleOf(*I.getModule()).isOSGlibc())
    return MathError::Domain;
  if (is_contained({LibFunc_exp, LibFunc_expf, LibFunc_exp2, LibFunc_exp2f,
                    LibFunc_expm1, LibFunc_expm1f, LibFunc_sinh, LibFunc_sinhf,
                    LibFunc_cosh, LibFunc_coshf, LibFunc_tanh, LibFunc_tanhf,
                    LibFunc_atan, LibFunc_atanf, LibFunc_erf, LibFunc_erff},
                   Which) ||
      (Which != NotLibFunc &&
       is_contained({"hypot", "hypotf"}, Known.TLI.getName(Which))))
    return MathError::Range;
  return std::nullopt;
}

bool isSquareRoot(const Instruction &I, const Facts &Known) {
  return is_contained({LibFunc_sqrt, LibFunc_sqrtf},
                      libraryFunctionOf(I, Known));
}

} // namespace nestfold::extract
