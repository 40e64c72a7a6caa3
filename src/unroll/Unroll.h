#ifndef NESTFOLD_UNROLL_UNROLL_H
#define NESTFOLD_UNROLL_UNROLL_H

#include "form/Workspace.h"

namespace nestfold {

struct UnrollRequest {
  /// Copies of the body; 0 unrolls fully.
  unsigned Count;
};

void unrollLoops(Workspace &W, UnrollRequest Request);

} // namespace nestfold

#endif
