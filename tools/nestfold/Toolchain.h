#ifndef NESTFOLD_TOOL_TOOLCHAIN_H
#define NESTFOLD_TOOL_TOOLCHAIN_H

#include "llvm/Support/Error.h"

#include <optional>
#include <string>

/// Finds the plugin and the compilers that can load it.
namespace nestfold {

enum class Language { C, Cxx, Fortran, Rust, IR };

/// The language of \p Source, by its extension.
std::optional<Language> languageOf(llvm::StringRef Source);

/// The absolute path of this program.
std::string ownPath();

/// The absolute path of `../lib/libnestfold.so`, seen from this program.
llvm::Expected<std::string> findPlugin();

/// The path of a tool such as "clang" or "ld.lld", of the LLVM version that the
/// plugin was built for.
llvm::Expected<std::string> findLLVMTool(llvm::StringRef Name);

/// clang, clang++ or flang, by the extension of \p Source.
llvm::Expected<std::string> compilerFor(llvm::StringRef Source);

/// "clang-22" for "clang".
std::string versioned(llvm::StringRef Tool);

/// A compiler cannot load this plugin, though perhaps one for its own LLVM.
class OtherLLVM : public llvm::ErrorInfo<OtherLLVM, llvm::StringError> {
public:
  static char ID;

  OtherLLVM(llvm::StringRef Major, const llvm::Twine &Message)
      : ErrorInfo(Message, llvm::inconvertibleErrorCode()), Major(Major) {}
  /// The `nestfold` for that version, if it is installed.
  std::optional<std::string> findLauncher() const;

private:
  std::string Major;
};

enum class Driver { Clang, Flang };

/// If \p Program cannot load the plugin, the error says what to use instead.
llvm::Expected<Driver> identifyCompiler(llvm::StringRef Program);

/// Only lld's port for ELF can, so the caller must also look at the target.
bool canLoadPlugin(llvm::StringRef Linker);

/// Whether \p Program stands in front of a compiler, as ccache does.
bool isCompilerWrapper(llvm::StringRef Program);

/// Whether the word after \p Flag is meant for a tool that the driver runs.
bool forwardsNextWord(llvm::StringRef Flag);

} // namespace nestfold

#endif
