#ifndef NESTFOLD_FLATTEN_FLATTEN_H
#define NESTFOLD_FLATTEN_FLATTEN_H

#include "form/Workspace.h"

namespace nestfold {

void flattenNests(Workspace &W);

} // namespace nestfold

#endif
