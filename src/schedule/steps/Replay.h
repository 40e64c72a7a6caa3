#ifndef NESTFOLD_SCHEDULE_STEPS_REPLAY_H
#define NESTFOLD_SCHEDULE_STEPS_REPLAY_H

#include "schedule/steps/Plan.h"

#include "llvm/Support/Error.h"

namespace nestfold::schedule {

/// Takes the step that \p Step, a line of `Plan::steps`, writes down. The lines
/// of a plan make the same tree, with the same names, from a fresh one. Fails
/// if the line is malformed, or if the step is refused or breaks a rule of
/// `verify`.
llvm::Error replay(Plan &P, llvm::StringRef Step);

} // namespace nestfold::schedule

#endif
