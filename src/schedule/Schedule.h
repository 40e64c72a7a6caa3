#ifndef NESTFOLD_SCHEDULE_SCHEDULE_H
#define NESTFOLD_SCHEDULE_SCHEDULE_H

#include "form/Workspace.h"

namespace nestfold {

void scheduleNests(Workspace &W);
void printModels(const Facts &Known, llvm::raw_ostream &OS);

} // namespace nestfold

#endif
