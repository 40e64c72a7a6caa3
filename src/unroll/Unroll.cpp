#include "unroll/Unroll.h"

namespace nestfold {

void unrollLoops(Workspace &, UnrollRequest) {}

} // namespace nestfold
