#ifndef NESTFOLD_TOOL_EXPLAIN_RANKING_H
#define NESTFOLD_TOOL_EXPLAIN_RANKING_H

#include "explain/Profile.h"
#include "explain/Report.h"

namespace nestfold::explain {

/// Chooses the measure of \p R, and gives each nest its share of \p Measured.
/// It is an error if that profile says nothing about any of them.
llvm::Error weigh(Report &R, const Profile &Measured);

/// Numbers the nests from the hottest, and fills in the order of \p R.
void rank(Report &R, bool KeepsFileOrder);

} // namespace nestfold::explain

#endif
