#ifndef NESTFOLD_FORTRAN_COPY_H
#define NESTFOLD_FORTRAN_COPY_H

#include "fortran/Section.h"

namespace nestfold::fortran {

/// Emits a copy between two sections with the extents of \p To, as if through a
/// temporary. The result is false, and nothing is written, if they overlap so
/// that no order of the elements does without one.
llvm::Value *emitCopy(llvm::IRBuilderBase &B, const Section &To,
                      const Section &From);

} // namespace nestfold::fortran

#endif
