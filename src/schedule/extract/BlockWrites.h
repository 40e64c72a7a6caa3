#ifndef NESTFOLD_SCHEDULE_EXTRACT_BLOCKWRITES_H
#define NESTFOLD_SCHEDULE_EXTRACT_BLOCKWRITES_H

#include "schedule/extract/Arrays.h"

/// A memset or a memcpy is modelled as loops over its array's own elements.
namespace nestfold::extract {

/// The type in which \p Write moves its bytes.
llvm::Type *elementOf(const Access &Write, const ArrayMap &Arrays);

/// Lets \p S go through a whole grid row by row, as the loops around it do.
/// \p Bytes is its length, and becomes that of a row.
void addRowLoops(Draft &M, Statement &S, Polynomial &Bytes, const Control &Flow,
                 const ArrayMap &Arrays);

/// Lets \p S go through its elements, once its subscripts are known.
void addElementLoop(Draft &M, Statement &S, const Polynomial &Bytes,
                    const llvm::Loop *Around);

} // namespace nestfold::extract

#endif
