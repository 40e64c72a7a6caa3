#ifndef NESTFOLD_SCHEDULE_EXTRACT_LOCALS_H
#define NESTFOLD_SCHEDULE_EXTRACT_LOCALS_H

#include "schedule/extract/Control.h"

namespace nestfold::extract {

/// A variable that is declared inside the nest has to live through all of a
/// reordered version. This fills `M.Born` and `M.Dying`. It refuses if
/// variables that shared their stack space would then make the frame grow much.
std::optional<Refusal> findLifetimes(Draft &M, const Accesses &Memory);

/// Whether \p I saves or restores the stack pointer.
bool marksStack(const llvm::Instruction &I);

/// Whether it is one of a pair within \p Here, which does nothing unless there
/// is an alloca too. LLVM leaves those when it has removed the array.
bool isIdleStackMark(const llvm::Instruction &I, const Scope &Here);

} // namespace nestfold::extract

#endif
