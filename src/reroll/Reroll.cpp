#include "reroll/Reroll.h"

namespace nestfold {

void rerollLoops(Workspace &) {}

} // namespace nestfold
