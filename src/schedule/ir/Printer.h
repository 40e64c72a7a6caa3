#ifndef NESTFOLD_SCHEDULE_IR_PRINTER_H
#define NESTFOLD_SCHEDULE_IR_PRINTER_H

#include "schedule/ir/Kernel.h"

namespace nestfold::schedule {

/// One line for each parameter, array, input and result.
void printSignature(llvm::raw_ostream &OS, const Kernel &K);
void print(llvm::raw_ostream &OS, BlockRef Nodes, unsigned Indent = 0);

llvm::raw_ostream &operator<<(llvm::raw_ostream &OS, const Access &A);

} // namespace nestfold::schedule

#endif
