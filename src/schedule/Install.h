#ifndef NESTFOLD_SCHEDULE_INSTALL_H
#define NESTFOLD_SCHEDULE_INSTALL_H

#include "form/Workspace.h"
#include "schedule/Planning.h"
#include "schedule/emit/Outliner.h"

namespace nestfold::schedule {

/// Puts a call to the guard and the versions before the nest, which stays as it
/// is for when none of them runs. The versions must have been emitted.
///
///   call gate:  do the sizes gain? -- no -------------.
///               call guard:  is it safe? -- no -------|
///                            version 1, 2 -- none ran-|
///      |                                      the original nest
///   joined  <-----------------------------------------'
void install(const NestPlan &Plan, const Outliner &Out, Workspace &W);

} // namespace nestfold::schedule

#endif
