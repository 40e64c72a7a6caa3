#include "reuse/LoadReuse.h"

namespace nestfold {

void reuseLoads(Workspace &, bool) {}

} // namespace nestfold
