#ifndef NESTFOLD_REROLL_REROLL_H
#define NESTFOLD_REROLL_REROLL_H

#include "form/Workspace.h"

namespace nestfold {

void rerollLoops(Workspace &W);

} // namespace nestfold

#endif
