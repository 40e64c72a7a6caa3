#ifndef NESTFOLD_TOOL_EXPLAIN_UNITS_H
#define NESTFOLD_TOOL_EXPLAIN_UNITS_H

#include "Process.h"

namespace nestfold::explain {

/// One source file, and how the user's build compiles it.
struct Unit {
  /// Where the compiler runs.
  std::string Directory;
  std::string Source;
  /// The compiler, without wrappers. Empty if the user named none.
  std::string Compiler;
  /// For clang and flang, the source is among them.
  CommandLine Args;
  /// What the build writes for it.
  std::vector<std::string> Outputs;
};

/// \p Path from the root, with no `.` or `..`. A relative one starts from
/// \p Directory, or else from the working directory.
std::string absolutePath(llvm::StringRef Path, llvm::StringRef Directory = "");

/// \p Path as the report shows it: relative if it is under the working
/// directory.
std::string shownPath(llvm::StringRef Path);

bool isCargoManifest(llvm::StringRef Path);

llvm::Expected<Unit> unitForFile(llvm::StringRef Source);

/// `compile_commands.json` in \p Place, or \p Place itself if it is a file.
std::string databaseAt(llvm::StringRef Place);

/// Every entry of a compilation database, in its order.
llvm::Expected<std::vector<Unit>> readDatabase(llvm::StringRef Path);

} // namespace nestfold::explain

#endif
