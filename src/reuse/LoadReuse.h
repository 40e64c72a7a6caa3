#ifndef NESTFOLD_REUSE_LOADREUSE_H
#define NESTFOLD_REUSE_LOADREUSE_H

#include "form/Workspace.h"

namespace nestfold {

void reuseLoads(Workspace &W, bool MaySplitBackedge);

} // namespace nestfold

#endif
