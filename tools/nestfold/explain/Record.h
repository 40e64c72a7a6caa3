#ifndef NESTFOLD_TOOL_EXPLAIN_RECORD_H
#define NESTFOLD_TOOL_EXPLAIN_RECORD_H

#include "explain/Report.h"
#include "explain/Units.h"

namespace nestfold::explain {

/// Reads the record that the plugin wrote for \p U. Each line becomes one piece
/// of a nest.
llvm::Expected<std::vector<Nest>> readRecord(llvm::StringRef Path,
                                             const Unit &U);

} // namespace nestfold::explain

#endif
