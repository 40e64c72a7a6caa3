#include "analysis/NestPrinter.h"

namespace nestfold {

void printNests(const Facts &, llvm::raw_ostream &) {}

} // namespace nestfold
