#include "schedule/Schedule.h"

namespace nestfold {

void scheduleNests(Workspace &) {}
void printModels(const Facts &, llvm::raw_ostream &) {}

} // namespace nestfold
