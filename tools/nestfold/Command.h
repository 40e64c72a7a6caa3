#ifndef NESTFOLD_TOOL_COMMAND_H
#define NESTFOLD_TOOL_COMMAND_H

#include "llvm/ADT/ArrayRef.h"
#include "llvm/Support/Error.h"

/// The subcommands. Each takes the arguments after its name, and returns the
/// exit status.
namespace nestfold {

/// The exit status for a wrong option, file or tool.
constexpr int BadInput = 2;

/// Prints "nestfold: error: ..." and returns `BadInput`.
int fail(const llvm::Twine &Message);
int fail(llvm::Error Cause);

int printHelp(llvm::ArrayRef<const char *> Args);
int runExplain(llvm::ArrayRef<const char *> Args);
int runFlags(llvm::ArrayRef<const char *> Args);
int runReasons(llvm::ArrayRef<const char *> Args);
/// \p Args begin with the compiler, or with wrappers such as ccache.
int runLauncher(llvm::ArrayRef<const char *> Args);

} // namespace nestfold

#endif
