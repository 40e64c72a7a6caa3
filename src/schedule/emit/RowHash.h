#ifndef NESTFOLD_SCHEDULE_EMIT_ROWHASH_H
#define NESTFOLD_SCHEDULE_EMIT_ROWHASH_H

#include "schedule/emit/Outliner.h"

namespace nestfold::schedule {

/// A function that tells, in linear time, whether rows in any order are apart.
/// It is true if no two rows of a first table overlap, and none of them
/// overlaps a row of a second. It is false if the pool has no room, or if it
/// would take longer than the nest.
///
/// For each table it takes the first entry, the offset of the last, the step,
/// and the offsets in a row at which the bytes that count begin and end. Last
/// comes the number of the nest's iterations.
llvm::Function &emitRowsApart(const Outliner &Out);

} // namespace nestfold::schedule

#endif
