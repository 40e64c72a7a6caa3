#ifndef NESTFOLD_SCHEDULE_EXTRACT_ARRAYS_H
#define NESTFOLD_SCHEDULE_EXTRACT_ARRAYS_H

#include "schedule/extract/Control.h"

#include "llvm/ADT/MapVector.h"

namespace nestfold::extract {

/// The array of each access that can run.
using ArrayMap = llvm::MapVector<const Access *, const Array *>;

/// Makes an array for each base pointer, and assumes that those which are
/// written overlap no other.
Result<ArrayMap> groupIntoArrays(Draft &M, const Accesses &Memory,
                                 const Control &Flow);

/// How many times \p RowBytes, whose leading term is positive, goes into
/// \p Offset, term by term.
Polynomial rowsIn(const Polynomial &Offset, const Polynomial &RowBytes);

/// A reference with the place and the bytes that bound it.
struct PlacedReference {
  Reference *Ref;
  const llvm::BasicBlock *Block;
  Polynomial Size;
};

/// Splits the addresses of all references to one array into subscripts.
///
///   a + 8*lda*i + 8*j   =>   a[i][j],   with j spanning at most lda
///
/// That condition is assumed only if the array is written.
std::optional<Refusal> findSubscripts(Draft &M, Array &Of,
                                      llvm::ArrayRef<PlacedReference> Refs);

} // namespace nestfold::extract

#endif
