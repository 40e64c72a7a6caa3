// `nestfold clang-22 ARGS`: runs the compiler with the plugin added.

#include "Command.h"
#include "Flags.h"
#include "Jobs.h"
#include "Rust.h"
#include "compat/IR.h"

#include "llvm/Support/Path.h"
#include "llvm/Support/Regex.h"
#include "llvm/Support/WithColor.h"
#include "llvm/TargetParser/Triple.h"

#include <unistd.h>

using namespace llvm;

namespace nestfold {

namespace {
/// What the user's arguments ask for.
struct Request {
  /// The arguments, less those that only we understand.
  CommandLine Args;
  CommandLine PluginOptions;
  bool StopsBeforeLinking = false;
  bool UsesLTO = false;
  bool ChoosesLinker = false;
  bool CompilerHasPlugin = false;
  bool LinkerHasPlugin = false;
};
} // namespace

static void noteFlag(Request &Wanted, StringRef Word) {
  static constexpr StringLiteral Stops[] = {"-c", "-S",  "-E",
                                            "-M", "-MM", "-fsyntax-only"};
  Wanted.StopsBeforeLinking |= is_contained(Stops, Word);
  if (Word == "-flto" || Word.starts_with("-flto=") || Word == "-fno-lto")
    Wanted.UsesLTO = Word != "-fno-lto";
  Wanted.ChoosesLinker |=
      Word.starts_with("-fuse-ld=") || Word.starts_with("--ld-path=");
  Wanted.CompilerHasPlugin |= loadsPlugin(Word);
}

static Request readRequest(ArrayRef<std::string> Words) {
  Request Wanted;
  for (size_t I = 0; I < Words.size(); ++I) {
    StringRef Word = Words[I];
    StringRef Next = I + 1 < Words.size() ? StringRef(Words[I + 1]) : "";
    if (Word == "-freroll-loops" || Word == "-fno-reroll-loops") {
      Wanted.PluginOptions.push_back(Word == "-freroll-loops"
                                         ? "-nestfold-enable-reroll=true"
                                         : "-nestfold-enable-reroll=false");
    } else if (Word == "-fnestfold-threads") {
      Wanted.PluginOptions.push_back("-nestfold-threads");
      Wanted.Args.push_back("-fopenmp");
    } else if (Word == "-mllvm" && Next.ltrim('-').starts_with("nestfold-")) {
      Wanted.PluginOptions.push_back(Words[++I]);
    } else {
      noteFlag(Wanted, Word);
      Wanted.Args.push_back(Words[I]);
      if (forwardsNextWord(Word) && I + 1 < Words.size())
        Wanted.Args.push_back(Words[++I]);
    }
  }
  Wanted.LinkerHasPlugin = any_of(Words, [](StringRef Word) {
    return Word.contains("load-pass-plugin") && Word.contains("libnestfold.so");
  });
  return Wanted;
}

/// The linker that the driver would run, or nothing if it would not link for
/// ELF. No linker of another format loads plugins, and none needs to.
static std::string linkerOf(const std::string &Compiler, StringRef Choice,
                            ArrayRef<std::string> Args) {
  CommandLine Question{Compiler};
  if (!Choice.empty())
    Question.emplace_back(Choice);
  append_range(Question, Args);
  std::optional<DriverPlan> Plan = expectedToOptional(askDriver(Question));
  // If the arguments are wrong, the real run will say how.
  if (!Plan || !Triple(Plan->Target).isOSBinFormatELF())
    return "";
  // objcopy may follow, for -gsplit-dwarf.
  for (const CommandLine &Job : reverse(Plan->Jobs))
    if (!isFrontend(Job) && is_contained(Job, "-o"))
      return Job.front();
  return "";
}

/// clang-cl takes the flags of clang behind `/clang:`.
static bool speaksLikeMSVC(StringRef Compiler, ArrayRef<std::string> Args) {
  for (StringRef Word : reverse(Args))
    if (Word.consume_front("--driver-mode="))
      return Word == "cl";
  return Regex("(^|-)cl(-[0-9.]+)?$").match(sys::path::filename(Compiler));
}

static CommandLine linkFlags(const std::string &Compiler, const Request &Wanted,
                             const PluginFlags &Plugin) {
  if (!Wanted.UsesLTO || Wanted.StopsBeforeLinking || Wanted.LinkerHasPlugin)
    return {};
  std::string Linker = linkerOf(Compiler, "", Wanted.Args);
  if (Linker.empty())
    return {};

  CommandLine Flags;
  if (!canLoadPlugin(Linker)) {
    if (Wanted.ChoosesLinker ||
        !canLoadPlugin(linkerOf(Compiler, "-fuse-ld=lld", Wanted.Args))) {
      WithColor::warning(errs(), "nestfold")
          << Linker << " cannot load the plugin, so the link-time step runs "
          << "without it; install " << versioned("lld")
          << " and link with -fuse-ld=lld\n";
      return {};
    }
    Flags.push_back("-fuse-ld=lld");
  }
  append_range(Flags, Plugin.forLinker());
  return Flags;
}

static Expected<CommandLine> withPlugin(const std::string &Compiler,
                                        ArrayRef<std::string> Args) {
  Expected<Driver> Kind = identifyCompiler(Compiler);
  if (!Kind)
    return Kind.takeError();
  // These name a tool inside the compiler, and must stay first.
  if (!Args.empty() && (Args.front().starts_with("-cc1") || Args[0] == "-fc1"))
    return Args.vec();

  Expected<CommandLine> Expanded = expandResponseFiles(Args);
  if (!Expanded)
    return Expanded.takeError();
  Request Wanted = readRequest(*Expanded);
  // Keep response files if we can: the command may be too long without them.
  if (Wanted.PluginOptions.empty())
    Wanted.Args = Args.vec();

  Expected<PluginFlags> Plugin = PluginFlags::find();
  if (!Plugin)
    return Plugin.takeError();
  for (StringRef Option : Wanted.PluginOptions)
    Plugin->addOption(Option);

  CommandLine Flags = Plugin->optionsFor(*Kind);
  std::string Escape = speaksLikeMSVC(Compiler, *Expanded) ? "/clang:" : "";
  Flags.push_back(Escape + Plugin->stamp(*Kind));
  if (!Wanted.CompilerHasPlugin)
    Flags.push_back(Escape + Plugin->load());
  if (*Kind == Driver::Clang || FlangHasDriverFlags)
    append_range(Flags, linkFlags(Compiler, Wanted, *Plugin));
  append_range(Flags, Wanted.Args);
  return Flags;
}

/// Becomes \p Command, so that its signals and exit status are ours.
static int execute(const CommandLine &Command) {
  std::vector<char *> Words;
  for (const std::string &Word : Command)
    Words.push_back(const_cast<char *>(Word.c_str()));
  Words.push_back(nullptr);
  execvp(Words.front(), Words.data());
  return fail("cannot run " + Command.front() + ": " +
              errnoAsErrorCode().message());
}

/// Leaves \p Given to the launcher of another LLVM, if that is what it lacks.
static int handOverOrFail(Error Cause, CommandLine Given) {
  Cause = handleErrors(std::move(Cause), [&](std::unique_ptr<OtherLLVM> Wrong) {
    if (std::optional<std::string> Other = Wrong->findLauncher()) {
      Given.insert(Given.begin(), *Other);
      execute(Given);
    }
    return Error(std::move(Wrong));
  });
  return fail(std::move(Cause));
}

static int launchRust(const CommandLine &Given) {
  if (!runsCargo(Given) && Given.back() == "-vV") {
    Expected<std::string> Version = stampedRustcVersion(Given);
    if (!Version)
      return handOverOrFail(Version.takeError(), Given);
    outs() << *Version;
    return 0;
  }
  Expected<CommandLine> Command =
      runsCargo(Given) ? cargoWithPlugin(Given) : rustcWithPlugin(Given);
  return Command ? execute(*Command)
                 : handOverOrFail(Command.takeError(), Given);
}

int runLauncher(ArrayRef<const char *> Args) {
  CommandLine Given(Args.begin(), Args.end());
  if (runsCargo(Given) || runsRustc(Given))
    return launchRust(Given);
  auto Compiler = find_if_not(Given, isCompilerWrapper);
  if (Compiler == Given.end() || Compiler->starts_with("-"))
    return fail("name the compiler after '" + Given.front() + "', as in: " +
                "nestfold " + Given.front() + " " + versioned("clang"));
  if (!expectedToOptional(findProgram(*Compiler)))
    return fail("'" + *Compiler + "' is neither a command of nestfold nor a " +
                "compiler that can be found; see nestfold --help");

  Expected<CommandLine> Flags =
      withPlugin(*Compiler, CommandLine(Compiler + 1, Given.end()));
  if (!Flags)
    return handOverOrFail(Flags.takeError(), Given);
  Given.erase(Compiler + 1, Given.end());
  append_range(Given, *Flags);
  return execute(Given);
}

} // namespace nestfold
