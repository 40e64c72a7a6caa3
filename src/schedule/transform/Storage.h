#ifndef NESTFOLD_SCHEDULE_TRANSFORM_STORAGE_H
#define NESTFOLD_SCHEDULE_TRANSFORM_STORAGE_H

#include "schedule/model/Model.h"

/// Moves values between registers and memory.
namespace nestfold {

/// Gives \p Scalar a buffer, with a cell for each iteration of the loops from
/// \p Depth on to which it is private. \p Users are all that use it.
///
///   for j: t = 0; for k: t += ...    =>    for j: t[j] = 0; for k: t[j] += ...
bool expandScalar(Model &M, const Array &Scalar, unsigned Depth,
                  llvm::ArrayRef<StatementList *> Users);

/// Expands the scalars, private to the loop at \p Depth, that more than one of
/// \p Groups use.
bool expandSharedScalars(Model &M, unsigned Depth,
                         llvm::ArrayRef<StatementList *> Groups);

using PlacedCell = std::pair<const Statement *, Reference *>;

/// Points \p Cells to a new buffer, laid out by their subscripts with the last
/// one contiguous. That one counts from 0, if its \p LastLength is given.
bool moveToBuffer(Model &M, std::string Name, llvm::ArrayRef<PlacedCell> Cells,
                  std::optional<int64_t> LastLength = {});

using MeetingTest =
    llvm::function_ref<bool(const Statement &, const Reference &,
                            const Statement &, const Reference &, unsigned)>;

/// Keeps a cell that an innermost loop, or a loop inside a tile, updates in a
/// scalar.
///
///   for k: c[i][j] += ...    =>    t = c[i][j]; for k: t += ...; c[i][j] = t
StatementList promoteCells(Model &M, Code Body, unsigned Depth,
                           MeetingTest MayMeet);

/// The buffers that \p Body needs.
llvm::SmallVector<const Array *> buffersOf(Code Body);
/// The room that \p Buffers take, if each starts a cache line.
Polynomial bytesOf(const Model &M, llvm::ArrayRef<const Array *> Buffers);

} // namespace nestfold

#endif
