#ifndef NESTFOLD_SCHEDULE_EXTRACT_ROWCHECKS_H
#define NESTFOLD_SCHEDULE_EXTRACT_ROWCHECKS_H

#include "schedule/extract/Control.h"

namespace nestfold::extract {

/// Moves the assumptions that differ from row to row into `M.RowChecks`, and
/// finds an order for them.
std::optional<Refusal> planRowChecks(Draft &M, const Accesses &Memory,
                                     const Control &Flow);

} // namespace nestfold::extract

#endif
