#include "flatten/Flatten.h"

namespace nestfold {

void flattenNests(Workspace &) {}

} // namespace nestfold
