#ifndef NESTFOLD_CHECK_STEER_H
#define NESTFOLD_CHECK_STEER_H

#include "check/Run.h"

#include <random>

/// Finds inputs that pass a guard. Chance does not make a stride equal to a
/// width and six counts larger than 32 all at once.
///
/// A probe runs the new version with every branch forced towards the target and
/// lists the comparisons that disagreed. Each integer of the input is nudged to
/// see how it moves one of them, and the best of the solutions is kept.
namespace nestfold::check {

Course courseTo(const llvm::BasicBlock &Target, const Program &P);

/// \p In, changed so that it seems to reach the target, if a way is found.
/// Adds the steps that the probes took to \p Spent.
std::optional<Input> steer(Program &P, const Course &Way, Input In,
                           const Memory &Globals, std::mt19937_64 &Random,
                           uint64_t &Spent);

} // namespace nestfold::check

#endif
