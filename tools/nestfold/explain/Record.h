#ifndef NESTFOLD_TOOL_EXPLAIN_RECORD_H
#define NESTFOLD_TOOL_EXPLAIN_RECORD_H

#include "explain/Report.h"
#include "explain/Units.h"

namespace nestfold::explain {

/// Reads the optimisation record, in bitstream format, that \p U gave. Each
/// remark becomes one piece of a nest.
llvm::Expected<std::vector<Nest>> readRecord(llvm::StringRef Path,
                                             const Unit &U);

} // namespace nestfold::explain

#endif
