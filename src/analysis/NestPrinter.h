#ifndef NESTFOLD_ANALYSIS_NESTPRINTER_H
#define NESTFOLD_ANALYSIS_NESTPRINTER_H

#include "analysis/Facts.h"

#include "llvm/Support/raw_ostream.h"

namespace nestfold {

/// One line for each loop, in the format and order of `print<loopnest>`.
void printNests(const Facts &Known, llvm::raw_ostream &OS);

/// For each loop, its summary and the work that makes it imperfect.
void printLoopSummaries(const Facts &Known, llvm::raw_ostream &OS);

/// For each nest, its addresses, and the guard under which they hold and the
/// arrays that it writes overlap no others.
void printAccesses(const Facts &Known, llvm::raw_ostream &OS);

} // namespace nestfold

#endif
