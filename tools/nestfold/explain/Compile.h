#ifndef NESTFOLD_TOOL_EXPLAIN_COMPILE_H
#define NESTFOLD_TOOL_EXPLAIN_COMPILE_H

#include "explain/Report.h"
#include "explain/Units.h"

namespace nestfold::explain {

/// Compiles \p U with the plugin and reads its remarks. Writes nothing outside
/// a temporary directory, apart from the lock file that Cargo keeps. \p Counts
/// is a profile from instrumentation, or empty. Several threads may call it.
Compiled compile(const Unit &U, llvm::StringRef Counts);

} // namespace nestfold::explain

#endif
