#ifndef NESTFOLD_TOOL_PROCESS_H
#define NESTFOLD_TOOL_PROCESS_H

#include "llvm/ADT/ArrayRef.h"
#include "llvm/Support/Error.h"

#include <string>
#include <vector>

/// Runs other programs, and keeps their temporary files.
namespace nestfold {

/// A program and its arguments. No shell reads them.
using CommandLine = std::vector<std::string>;

/// A new directory that is removed, with its contents, when this object goes.
class ScratchDirectory {
public:
  static llvm::Expected<ScratchDirectory> create();
  ScratchDirectory(ScratchDirectory &&Other)
      : Root(std::exchange(Other.Root, "")) {}
  ~ScratchDirectory();

  llvm::StringRef path() const { return Root; }
  std::string file(const llvm::Twine &Name) const;

private:
  explicit ScratchDirectory(llvm::StringRef Root) : Root(Root) {}
  std::string Root;
};

struct Finished {
  /// The exit status; negative after a signal or a timeout.
  int Status;
  /// Standard output and standard error together.
  std::string Output;
};

/// Runs \p Command to its end with no input, in \p Directory if there is one,
/// and for at most \p Seconds unless that is zero. An error means that it could
/// not be started. Several threads may call it if they set no time limit.
llvm::Expected<Finished> runCapturing(llvm::ArrayRef<std::string> Command,
                                      llvm::StringRef Directory = "",
                                      unsigned Seconds = 0);

/// The path of \p Name, looked up on PATH unless it holds a slash.
llvm::Expected<std::string> findProgram(llvm::StringRef Name);

/// \p Words with each `@FILE` replaced by its contents. Relative names start
/// from \p Directory if there is one.
llvm::Expected<CommandLine>
expandResponseFiles(llvm::ArrayRef<std::string> Words,
                    llvm::StringRef Directory = "");

} // namespace nestfold

#endif
