#ifndef NESTFOLD_SCHEDULE_CODEGEN_TILELOOPS_H
#define NESTFOLD_SCHEDULE_CODEGEN_TILELOOPS_H

#include "schedule/codegen/Emitter.h"

namespace nestfold {

/// Writes the loops around a register tile, from the outermost, \p L: blocks,
/// packing, rows, and the choice between a whole tile and an edge.
void emitTileLoops(Emitter &E, Code Loop, const Level &L);

} // namespace nestfold

#endif
