#ifndef NESTFOLD_SCHEDULE_CODEGEN_KERNEL_H
#define NESTFOLD_SCHEDULE_CODEGEN_KERNEL_H

#include "schedule/codegen/Placement.h"

namespace nestfold {

/// Writes the body of a tile once, for all the iterations of \p In in step.
/// Each scalar that is private to an iteration becomes a block of registers.
void emitKernel(Emitter &E, Code Body, const Tile &T, const Shape &In,
                const Placement &At);

} // namespace nestfold

#endif
