#ifndef NESTFOLD_LOADPRE_LOADPRE_H
#define NESTFOLD_LOADPRE_LOADPRE_H

#include "form/Workspace.h"

namespace nestfold {

struct LoadPreOptions {
  bool MaySplitBackedge;
  /// Take only the loops that cannot be vectorised, and leave the others, and
  /// all refusals, to a later run.
  bool BeforeVectorizer;
};

/// Keeps in registers what a loop has loaded or stored and will load again.
///
///   for i < n:                           x = a[0], k = *scale
///     a[i+1] = a[i] * *scale      =>     for i < n:
///     if rare: update()                    a[i+1] = x = x * k
///                                          if rare: update(), reload x and k
///
/// The accesses are grouped into windows (Windows.h). For each, Events.h says
/// what may change it, Safety.h where it may be loaded, and Placement.h where
/// it is. Plan.h weighs the windows and finds their guard.
void runLoadPre(Workspace &W, LoadPreOptions Options);

} // namespace nestfold

#endif
