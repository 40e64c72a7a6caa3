#ifndef NESTFOLD_ANALYSIS_NESTPRINTER_H
#define NESTFOLD_ANALYSIS_NESTPRINTER_H

#include "analysis/Facts.h"

#include "llvm/Support/raw_ostream.h"

namespace nestfold {

void printNests(const Facts &Known, llvm::raw_ostream &OS);

} // namespace nestfold

#endif
