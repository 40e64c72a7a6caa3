#ifndef NESTFOLD_SCHEDULE_EXTRACT_ROWS_H
#define NESTFOLD_SCHEDULE_EXTRACT_ROWS_H

#include "schedule/extract/Control.h"

namespace nestfold::extract {

/// Plans a check, row by row, that \p Write never touches what \p Other does.
/// At least one of them goes through a table of pointers.
std::optional<Refusal> separateRows(Draft &M, const Accesses &Memory,
                                    const Control &Flow, const Access &Write,
                                    const Access &Other);

/// Addresses wrap, while the guard and the dependences compute in 64 bits.
void assumeInReach(const Draft &M, const Polynomial &Bytes, Assumptions &Into);

} // namespace nestfold::extract

#endif
