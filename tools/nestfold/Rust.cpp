#include "Rust.h"

#include "Flags.h"
#include "Toolchain.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Config/llvm-config.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/Program.h"
#include "llvm/Support/Regex.h"
#include "llvm/Support/xxhash.h"

using namespace llvm;

namespace nestfold {

/// The wrapper that the user had, which `nestfold cargo` displaces.
static constexpr StringLiteral InnerWrapper = "NESTFOLD_RUSTC_WRAPPER";

static StringRef variable(StringLiteral Name) {
  return std::getenv(Name.data());
}

static bool isNamed(StringRef Program, StringRef Tool) {
  StringRef Name = sys::path::filename(Program);
  return Name.consume_front(Tool) &&
         (Name.empty() || Regex("^-[0-9.]+$").match(Name));
}

/// Cargo puts at most one other wrapper between us and the compiler.
static std::optional<size_t> placeOfRustc(ArrayRef<std::string> Command) {
  for (auto [Place, Word] : enumerate(Command.take_front(2)))
    if (isNamed(Word, "rustc") || (!Word.empty() && Word == variable("RUSTC")))
      return Place;
  return std::nullopt;
}

bool runsRustc(ArrayRef<std::string> Command) {
  return placeOfRustc(Command).has_value();
}

bool runsCargo(ArrayRef<std::string> Command) {
  return isNamed(Command.front(), "cargo");
}

/// Where rustc's own arguments begin. rustup's `+toolchain` must come first.
static size_t firstArgument(const CommandLine &Command) {
  size_t Next = placeOfRustc(Command).value_or(0) + 1;
  return Next + (Next < Command.size() && Command[Next].starts_with("+"));
}

static StringRef fieldOf(StringRef Version, StringRef Name) {
  return Version.split(("\n" + Name + ": ").str()).second.split('\n').first;
}

/// What `rustc -vV` prints, if that rustc can load the plugin.
static Expected<std::string> suitableVersion(const CommandLine &Command) {
  ArrayRef<std::string> Words = Command;
  CommandLine Question = Words.take_front(firstArgument(Command))
                             .drop_front(placeOfRustc(Command).value_or(0));
  Question.push_back("-vV");
  Expected<Finished> Answer = runCapturing(Question);
  if (!Answer)
    return Answer.takeError();
  StringRef Backend = fieldOf(Answer->Output, "LLVM version");
  if (Answer->Status != 0 || Backend.empty())
    return createStringError("'" + join(Question, " ") +
                             "' names no version of LLVM:\n" +
                             StringRef(Answer->Output).rtrim());
  std::string Ours = formatv("{0}.{1}", LLVM_VERSION_MAJOR, LLVM_VERSION_MINOR);
  if (!Backend.starts_with(Ours + "."))
    return make_error<OtherLLVM>(
        Backend.split('.').first,
        "rustc " + fieldOf(Answer->Output, "release") + " is built on LLVM " +
            Backend + ", and the plugin loads only into LLVM " + Ours +
            "; choose a toolchain for which `rustc -vV` shows that version");
  return Answer->Output;
}

Expected<std::string> stampedRustcVersion(const CommandLine &Command) {
  Expected<std::string> Version = suitableVersion(Command);
  if (!Version)
    return Version.takeError();
  Expected<PluginFlags> Plugin = PluginFlags::find();
  if (!Plugin)
    return Plugin.takeError();
  std::string Build = Plugin->hash() + variable("NESTFOLD_OPTIONS").str();
  return *Version + "nestfold: " + utohexstr(xxh3_64bits(Build)) + "\n";
}

/// Moves our options out of `-C llvm-args=`, where rustc would reject them.
static void takeOptions(CommandLine &Command, CommandLine &Options) {
  for (size_t I = 1; I < Command.size(); ++I) {
    SmallVector<StringRef, 3> Parts;
    if (!Regex("^((-C|--codegen=)?llvm[-_]args=)").match(Command[I], &Parts))
      continue;
    SmallVector<StringRef> Words, Others;
    SplitString(StringRef(Command[I]).drop_front(Parts[1].size()), Words);
    for (StringRef Word : Words)
      if (Word.ltrim('-').starts_with("nestfold-"))
        Options.emplace_back(Word);
      else
        Others.push_back(Word);
    Command[I] = Parts[1].str() + join(Others, " ");
  }
}

static std::string withOptions(const CommandLine &Options) {
  std::string Setting =
      "NESTFOLD_OPTIONS=" + variable("NESTFOLD_OPTIONS").str();
  raw_string_ostream OS(Setting);
  for (StringRef Option : Options)
    sys::printArg(OS << ' ', Option, /*Quote=*/true);
  return Setting;
}

/// The values of a flag that is written `--name=value` or `--name value`.
static SmallVector<StringRef> valuesOf(const CommandLine &Command,
                                       StringRef Name) {
  SmallVector<StringRef> Values;
  for (size_t I = 0; I < Command.size(); ++I)
    if (Command[I] == Name && I + 1 < Command.size())
      Values.push_back(Command[I + 1]);
    else if (auto [Flag, Value] = StringRef(Command[I]).split('=');
             Flag == Name)
      Values.push_back(Value);
  return Values;
}

/// Cargo and build scripts must get the answers of a stable compiler.
static bool onlyAsks(const CommandLine &Command) {
  return any_of(valuesOf(Command, "--print"),
                [](StringRef What) {
                  return !What.starts_with("link-args") &&
                         !What.starts_with("native-static-libs");
                }) ||
         any_of(Command, [](StringRef Word) {
           return is_contained({"-V", "-vV", "--version", "--help"}, Word);
         });
}

static bool takesUnstableFlags(const CommandLine &Command, StringRef Version) {
  StringRef Release = fieldOf(Version, "release");
  StringRef Crates = variable("RUSTC_BOOTSTRAP");
  if (Crates == "-1")
    return false;
  return Release.contains("nightly") || Release.contains("dev") ||
         Crates == "1" ||
         any_of(valuesOf(Command, "--crate-name"), [&](StringRef Crate) {
           return is_contained(split(Crates, ','), Crate);
         });
}

Expected<CommandLine> rustcWithPlugin(CommandLine Command,
                                      CommandLine Options) {
  Expected<std::string> Version = suitableVersion(Command);
  if (!Version)
    return Version.takeError();
  Expected<PluginFlags> Plugin = PluginFlags::find();
  if (!Plugin)
    return Plugin.takeError();
  takeOptions(Command, Options);
  if (onlyAsks(Command))
    return Command;

  CommandLine Whole{"env", withOptions(Options)}, Flags;
  // Loading a plugin is an unstable flag. The language stays stable, or crates
  // that probe for unstable features would start to use them.
  if (!takesUnstableFlags(Command, *Version)) {
    Whole.push_back("RUSTC_BOOTSTRAP=1");
    Flags.push_back("-Zallow-features=");
  }
  // rustc splits the list of plugins at spaces and commas.
  StringRef Path = Plugin->path();
  if (Path.find_first_of(" \t,") != StringRef::npos) {
    StringRef Others = variable("LD_LIBRARY_PATH");
    Whole.push_back(("LD_LIBRARY_PATH=" + Others + (Others.empty() ? "" : ":") +
                     sys::path::parent_path(Path))
                        .str());
    Path = sys::path::filename(Path);
  }
  if (none_of(Command, [](StringRef Word) {
        return Word.contains("llvm-plugins=") &&
               Word.contains("libnestfold.so");
      }))
    Flags.push_back(("-Zllvm-plugins=" + Path).str());
  // Incremental builds and sccache key on the flags, not on what they load.
  std::string Stamp = utohexstr(xxh3_64bits(Plugin->hash() + Whole[1]));
  Flags.push_back("--remap-path-prefix=/dev/null/nestfold-" + Stamp + "=");

  Command.insert(Command.begin() + ptrdiff_t(firstArgument(Command)),
                 Flags.begin(), Flags.end());
  if (StringRef Wrapper = variable(InnerWrapper); !Wrapper.empty())
    Whole.emplace_back(Wrapper);
  append_range(Whole, Command);
  return Whole;
}

Expected<CommandLine> cargoWithPlugin(const CommandLine &Command,
                                      const CommandLine &Options) {
  if (Error Missing = findProgram(Command.front()).takeError())
    return Missing;
  // Cargo would otherwise remember the stamp of an earlier build.
  CommandLine Whole{"env", withOptions(Options), "CARGO_CACHE_RUSTC_INFO=0",
                    "RUSTC_WRAPPER=" + ownPath()};
  if (StringRef Wrapper = variable("RUSTC_WRAPPER");
      !Wrapper.empty() && !isNamed(Wrapper, "nestfold"))
    Whole.push_back((InnerWrapper + "=" + Wrapper).str());
  append_range(Whole, Command);
  return Whole;
}

Expected<CommandLine> crateJob(StringRef Source, const CommandLine &Flags,
                               const CommandLine &Options,
                               const ScratchDirectory &Scratch) {
  auto Text = MemoryBuffer::getFile(Source);
  if (!Text)
    return createFileError(Source, Text.getError());
  StringRef Chosen = variable("RUSTC");
  CommandLine Command{Chosen.empty() ? "rustc" : Chosen.str(), "-Copt-level=3"};
  auto Default = [&](StringRef Name, StringRef Value) {
    if (valuesOf(Flags, Name).empty())
      Command.push_back((Name + "=" + Value).str());
  };
  bool IsProgram = Regex("^[ \t]*(pub )?fn +main *\\(", Regex::Newline)
                       .match((*Text)->getBuffer());
  std::string Name = sys::path::stem(Source).str();
  std::ranges::replace_if(Name, std::not_fn(isAlnum), '_');
  Default("--edition", "2021");
  Default("--crate-type", IsProgram ? "bin" : "lib");
  Default("--crate-name", Name);
  append_range(Command, Flags);
  // Asking for IR keeps the names of values.
  append_values(Command, "-Cdebuginfo=2", "-Ccodegen-units=1", "-Awarnings",
                "--emit=llvm-bc", "--out-dir", Scratch.path().str(),
                Source.str());
  return rustcWithPlugin(Command, Options);
}

} // namespace nestfold
