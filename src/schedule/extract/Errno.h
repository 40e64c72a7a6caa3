#ifndef NESTFOLD_SCHEDULE_EXTRACT_ERRNO_H
#define NESTFOLD_SCHEDULE_EXTRACT_ERRNO_H

#include "analysis/Facts.h"

#include <optional>

namespace llvm {
class Instruction;
} // namespace llvm

namespace nestfold::extract {

enum class MathError { Domain, Range };

/// The one error that \p I can report, if it calls a function of the C library
/// that does no more than compute and set errno. Calls that report the same
/// error leave errno the same in whatever order they run.
std::optional<MathError> onlyErrorOf(const llvm::Instruction &I,
                                     const Facts &Known);

bool isSquareRoot(const llvm::Instruction &I, const Facts &Known);

} // namespace nestfold::extract

#endif
