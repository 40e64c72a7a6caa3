#include "Toolchain.h"

#include "Process.h"
#include "compat/IR.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Config/llvm-config.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/Program.h"
#include "llvm/Support/Regex.h"

using namespace llvm;

namespace nestfold {

std::optional<Language> languageOf(StringRef Source) {
  StringRef Ending = sys::path::extension(Source);
  auto IsOneOf = [](StringRef Wanted, StringRef All) {
    return is_contained(split(All, ' '), Wanted);
  };
  if (IsOneOf(Ending, ".c .i"))
    return Language::C;
  if (IsOneOf(Ending, ".C .cc .cp .cpp .cxx .c++ .ii"))
    return Language::Cxx;
  if (IsOneOf(Ending.lower(), ".f .for .f77 .f90 .f95 .f03 .f08 .f18"))
    return Language::Fortran;
  if (IsOneOf(Ending, ".ll .bc"))
    return Language::IR;
  return Ending == ".rs" ? std::optional(Language::Rust) : std::nullopt;
}

std::string ownPath() {
  static char Anchor;
  return sys::fs::getMainExecutable("nestfold", &Anchor);
}

Expected<std::string> findPlugin() {
  std::string Self = ownPath();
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
  std::string Versioned = versioned(Name);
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
        "' from its extension; expected C, C++, Fortran, Rust or LLVM IR");
  return findLLVMTool(Written == Language::Fortran ? FlangName
                      : Written == Language::Cxx   ? "clang++"
                                                   : "clang");
}

std::string versioned(StringRef Tool) {
  return formatv("{0}-{1}", Tool, LLVM_VERSION_MAJOR);
}

/// Spares the launcher a second process for each file.
static bool isOwnTool(StringRef Path, StringRef Name) {
  return sys::fs::equivalent(Path, NESTFOLD_LLVM_TOOLS "/" + Name);
}

static std::string versionOf(StringRef Path) {
  std::optional<Finished> Answer =
      expectedToOptional(runCapturing({Path.str(), "--version"}));
  return Answer ? Answer->Output : "";
}

char OtherLLVM::ID;

std::optional<std::string> OtherLLVM::findLauncher() const {
  std::string Name = "nestfold-" + Major, Own = ownPath();
  // The command of an older LLVM lies in lib/nestfold-19/bin.
  std::string Beside = sys::path::parent_path(Own).str(),
              Above = Beside + "/../../../bin";
  ErrorOr<std::string> Found = sys::findProgramByName(Name, {Beside, Above});
  if (!Found)
    Found = sys::findProgramByName(Name);
  return Found && !sys::fs::equivalent(*Found, Own) ? std::optional(*Found)
                                                    : std::nullopt;
}

Expected<Driver> identifyCompiler(StringRef Program) {
  Expected<std::string> Path = findProgram(Program);
  if (!Path)
    return Path.takeError();
  if (isOwnTool(*Path, "clang"))
    return Driver::Clang;
  if (isOwnTool(*Path, FlangName))
    return Driver::Flang;

  std::string Version = versionOf(*Path);
  SmallVector<StringRef, 4> Parts;
  std::string Found = "is not clang or flang";
  if (Regex("(clang|flang)(-new)? version ([0-9]+)").match(Version, &Parts)) {
    if (Parts[3] == std::to_string(LLVM_VERSION_MAJOR))
      return Parts[1] == "flang" ? Driver::Flang : Driver::Clang;
    Found = formatv("is {0} {1}", Parts[1], Parts[3]);
  } else if (Regex("GNU Fortran|GCC|gcc|g\\+\\+|^(cc|c\\+\\+) ")
                 .match(Version)) {
    Found = "is GCC";
  }
  return make_error<OtherLLVM>(Parts.empty() ? "" : Parts[3],
                               formatv("'{0}' {1}, and the plugin loads only "
                                       "into LLVM {2}; use {3}, {4} or {5}",
                                       Program, Found, LLVM_VERSION_MAJOR,
                                       versioned("clang"), versioned("clang++"),
                                       versioned(FlangName)));
}

bool canLoadPlugin(StringRef Linker) {
  return isOwnTool(Linker, "lld") ||
         Regex(formatv("LLD {0}\\..*GNU linkers", LLVM_VERSION_MAJOR).str())
             .match(versionOf(Linker));
}

bool isCompilerWrapper(StringRef Program) {
  static constexpr StringLiteral Wrappers[] = {"ccache", "sccache", "distcc",
                                               "icecc", "nestfold"};
  return is_contained(Wrappers, sys::path::filename(Program));
}

bool forwardsNextWord(StringRef Flag) {
  static constexpr StringLiteral Flags[] = {
      "-mllvm",   "-mmlir",      "-Xclang",       "-Xflang",
      "-Xlinker", "-Xassembler", "-Xpreprocessor"};
  return is_contained(Flags, Flag);
}

} // namespace nestfold
