#ifndef NESTFOLD_TOOL_EXPLAIN_COMPILE_H
#define NESTFOLD_TOOL_EXPLAIN_COMPILE_H

#include "explain/Report.h"
#include "explain/Units.h"

namespace nestfold::explain {

/// Compiles \p U with the plugin and reads its remarks. Writes nothing outside
/// a temporary directory. Several threads may call it.
Compiled compile(const Unit &U, llvm::StringRef Plugin);

} // namespace nestfold::explain

#endif
