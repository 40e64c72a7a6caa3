#include "Toolchain.h"

#include "llvm/ADT/StringSwitch.h"
#include "llvm/Config/llvm-config.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/Program.h"

using namespace llvm;

namespace nestfold {

std::optional<Language> languageOf(StringRef Source) {
  return StringSwitch<std::optional<Language>>(sys::path::extension(Source))
      .Cases({".c", ".i"}, Language::C)
      .Cases({".C", ".cc", ".cp", ".cpp", ".cxx", ".c++", ".ii"}, Language::Cxx)
      .CasesLower(
          {".f", ".for", ".f77", ".f90", ".f95", ".f03", ".f08", ".f18"},
          Language::Fortran)
      .Cases({".ll", ".bc"}, Language::IR)
      .Default(std::nullopt);
}

Expected<std::string> findPlugin() {
  static char Anchor;
  std::string Self = sys::fs::getMainExecutable("nestfold", &Anchor);
  SmallString<256> Plugin(sys::path::parent_path(sys::path::parent_path(Self)));
  sys::path::append(Plugin, "lib", "libnestfold.so");
  if (!sys::fs::exists(Plugin))
    return createStringError("the plugin is not at " + Plugin +
                             "; keep bin/ and lib/ side by side");
  return std::string(Plugin);
}

Expected<std::string> findLLVMTool(StringRef Name) {
  if (ErrorOr<std::string> Path =
          sys::findProgramByName(Name, {NESTFOLD_LLVM_TOOLS}))
    return *Path;
  std::string Versioned = formatv("{0}-{1}", Name, LLVM_VERSION_MAJOR);
  if (ErrorOr<std::string> Path = sys::findProgramByName(Versioned))
    return *Path;
  return createStringError("cannot find " + Versioned +
                           "; install it, or put it on PATH");
}

Expected<std::string> compilerFor(StringRef Source) {
  std::optional<Language> Written = languageOf(Source);
  if (!Written)
    return createStringError(
        "cannot tell the language of '" + Source +
        "' from its extension; expected C, C++, Fortran or LLVM IR");
  return findLLVMTool(Written == Language::Fortran ? "flang"
                      : Written == Language::Cxx   ? "clang++"
                                                   : "clang");
}

} // namespace nestfold
