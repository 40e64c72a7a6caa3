// `nestfold explain`: compile each unit, gather the remarks, write the report.

#include "Command.h"
#include "Toolchain.h"
#include "compat/Containers.h"
#include "explain/Compile.h"
#include "explain/Ranking.h"

#include "llvm/ADT/StringSwitch.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/ThreadPool.h"

#include <mutex>

using namespace llvm;

namespace nestfold::explain {

static constexpr StringLiteral Usage =
    R"(usage: nestfold explain [OPTIONS] FILE... [-- FLAGS...]
       nestfold explain [OPTIONS] -p BUILD_DIR [FILE...] [-- FLAGS...]

Says what nestfold does to each loop nest, or what blocks it. Files are compiled
with -O2 and FLAGS, or with their command in the build and FLAGS. A FILE is C,
C++, Fortran, Rust or LLVM IR, or a Cargo.toml. The hottest nests come first.

  -p BUILD_DIR      read BUILD_DIR/compile_commands.json
  --profile FILE    rank by perf.data, or by a .profraw or .profdata file
  --sort ORDER      rank (the default) or file
  --format FORMAT   text (the default), json or html
  -o FILE           write the report to FILE
  -j N              compile N files at a time (default: one per processor)
  --all             show every refusal, and the nests of libraries
  -q, --quiet       show no progress

Exit status: 0; 1 if a file did not compile; 2 for a wrong option or file.
)";

namespace {
using Writer = void (*)(const Report &, raw_ostream &);

struct Options {
  std::vector<std::string> Files;
  CommandLine Flags;
  std::string Database, Profile, Output = "-";
  Writer Write = writeText;
  unsigned Jobs = 0;
  bool ByFile = false, Everything = false, Quiet = false, Help = false;
};
} // namespace

static Error setOption(Options &O, StringRef Name, StringRef Value) {
  if (Value.empty())
    return createStringError(Name + " needs a value");
  if (Name == "-p") {
    O.Database = databaseAt(Value);
  } else if (Name == "-o") {
    O.Output = Value;
  } else if (Name == "--profile") {
    O.Profile = Value;
  } else if (Name == "--sort") {
    if (Value != "rank" && Value != "file")
      return createStringError("unknown order '" + Value +
                               "'; expected rank or file");
    O.ByFile = Value == "file";
  } else if (Name == "-j") {
    if (Value.getAsInteger(10, O.Jobs) || O.Jobs == 0)
      return createStringError("-j needs a positive number, not '" + Value +
                               "'");
  } else {
    O.Write = StringSwitch<Writer>(Value)
                  .Case("text", writeText)
                  .Case("json", writeJSON)
                  .Case("html", writeHTML)
                  .Default(nullptr);
    if (!O.Write)
      return createStringError("unknown format '" + Value +
                               "'; expected text, json or html");
  }
  return Error::success();
}

static Expected<Options> parseOptions(ArrayRef<const char *> Args) {
  Options O;
  while (!Args.empty()) {
    StringRef Word = takeFirst(Args);
    auto [Name, Value] = Word.split('=');
    if (Word.starts_with("-j") && !Word.contains('='))
      std::tie(Name, Value) = std::pair("-j", Word.drop_front(2));

    if (Word == "--") {
      O.Flags.assign(Args.begin(), Args.end());
      break;
    }
    if (is_contained({"-p", "-o", "-j", "--format", "--profile", "--sort"},
                     Name)) {
      if (Name == Word && !Args.empty())
        Value = takeFirst(Args);
      if (Error Wrong = setOption(O, Name, Value))
        return std::move(Wrong);
    } else if (Word == "--all") {
      O.Everything = true;
    } else if (Word == "-q" || Word == "--quiet") {
      O.Quiet = true;
    } else if (Word == "-h" || Word == "--help") {
      O.Help = true;
    } else if (Word.starts_with("-")) {
      return createStringError("unknown option '" + Word +
                               "'; compiler flags go after --");
    } else {
      O.Files.emplace_back(Word);
    }
  }
  if (!O.Help && O.Files.empty() && O.Database.empty())
    return createStringError(
        "name a source file, or a build directory with -p");
  return O;
}

static Expected<std::vector<Unit>> findUnits(const Options &O) {
  if (!O.Database.empty())
    return readDatabase(O.Database);
  std::vector<Unit> Units(O.Files.size());
  for (auto [File, U] : zip(O.Files, Units))
    if (Error Wrong = unitForFile(File).moveInto(U))
      return Wrong;
  return Units;
}

/// Narrows a database to the files that were named, or else to its sources.
static Error selectUnits(std::vector<Unit> &Units, const Options &O) {
  std::set<std::string> Named;
  for (const std::string &File : O.Files) {
    const std::string &Path = *Named.insert(absolutePath(File)).first;
    if (none_of(Units, [&](const Unit &U) { return U.Source == Path; }))
      return createStringError("'" + File + "' is not in " + O.Database);
  }
  erase_if(Units, [&](const Unit &U) {
    return Named.empty()
               ? languageOf(U.Source).value_or(Language::Rust) == Language::Rust
               : !Named.contains(U.Source);
  });
  if (Units.empty())
    return createStringError(O.Database + " has no C, C++ or Fortran file");
  return Error::success();
}

/// Finds a bad -o before the work is done.
static Error checkOutput(const Options &O, ArrayRef<Unit> Units) {
  if (O.Output == "-")
    return Error::success();
  std::string Path = absolutePath(O.Output);
  auto Owns = [&](const Unit &U) {
    return U.Source == Path || is_contained(U.Outputs, Path);
  };
  if (!O.Profile.empty() && sys::fs::equivalent(Path, O.Profile))
    return createStringError("will not overwrite the profile '" + O.Output +
                             "'");
  if (any_of(Units, Owns) || sys::fs::equivalent(Path, O.Database))
    return createStringError("will not overwrite '" + O.Output +
                             "', which belongs to the build");
  if (sys::fs::is_directory(Path))
    return createFileError(O.Output,
                           make_error_code(std::errc::is_a_directory));
  if (sys::fs::exists(Path))
    return Error::success();
  std::error_code Denied =
      sys::fs::access(sys::path::parent_path(Path), sys::fs::AccessMode::Write);
  return Denied ? createFileError(O.Output, Denied) : Error::success();
}

static std::vector<Compiled> compileAll(ArrayRef<Unit> Units, const Options &O,
                                        StringRef Counts) {
  bool Shows = !O.Quiet && Units.size() > 1;
  bool InPlace = errs().is_displayed();
  std::vector<Compiled> Results(Units.size());
  std::mutex Lock;
  size_t Done = 0;
  DefaultThreadPool Pool(hardware_concurrency(O.Jobs));
  for (size_t I = 0; I < Units.size(); ++I)
    Pool.async([&, I] {
      Results[I] = compile(Units[I], Counts);
      std::scoped_lock Hold(Lock);
      if (Shows)
        errs() << formatv("[{0}/{1}] {2}{3}{4}", ++Done, Units.size(),
                          printable(shownPath(Units[I].Source)),
                          Results[I].Failed ? ": did not compile" : "",
                          InPlace ? "\033[K\r" : "\n");
    });
  Pool.wait();
  if (Shows && InPlace)
    errs() << "\033[K";
  return Results;
}

static Error writeReport(const Report &R, const Options &O) {
  auto WriteTo = [&](raw_fd_ostream &OS) {
    O.Write(R, OS);
    OS.flush();
    std::error_code Failure = OS.error();
    OS.clear_error();
    return Failure ? createFileError(O.Output, Failure) : Error::success();
  };

  // A pipe or a device cannot be replaced by renaming.
  if (O.Output == "-" ||
      (sys::fs::exists(O.Output) && !sys::fs::is_regular_file(O.Output))) {
    std::error_code Failure;
    raw_fd_ostream OS(O.Output, Failure);
    return Failure ? createFileError(O.Output, Failure) : WriteTo(OS);
  }

  // Not writeToOutput, which aborts if the disk is full.
  std::string Path = absolutePath(O.Output);
  Expected<sys::fs::TempFile> Draft =
      sys::fs::TempFile::create(Path + ".%%%%%%");
  if (!Draft)
    return createFileError(O.Output, Draft.takeError());
  raw_fd_ostream OS(Draft->FD, /*shouldClose=*/false);
  if (Error Failure = WriteTo(OS))
    return joinErrors(std::move(Failure), Draft->discard());
  return Draft->keep(Path);
}

static Expected<int> explain(const Options &O) {
  if (Error Missing = findPlugin().takeError())
    return Missing;
  Expected<std::vector<Unit>> Units = findUnits(O);
  if (!Units)
    return Units.takeError();
  if (Error Wrong = checkOutput(O, *Units))
    return Wrong;
  if (Error Wrong = selectUnits(*Units, O))
    return Wrong;
  for (Unit &U : *Units)
    append_range(U.Args, O.Flags);

  Expected<ScratchDirectory> Scratch = ScratchDirectory::create();
  if (!Scratch)
    return Scratch.takeError();
  Profile Measured;
  if (!O.Profile.empty())
    if (Error Unread = readProfile(O.Profile, *Scratch).moveInto(Measured))
      return Unread;

  Report R = assemble(compileAll(*Units, O, Measured.Counts));
  if (Error Foreign = weigh(R, Measured))
    return Foreign;
  if (!O.Everything)
    keepWhatMatters(R);
  rank(R, O.ByFile);
  if (Error Unwritten = writeReport(R, O))
    return Unwritten;
  bool AnyFailed = any_of(R.Units, [](const Compiled &U) { return U.Failed; });
  if (AnyFailed && (O.Output != "-" || O.Write != writeText))
    errs() << "nestfold: " << R.summary() << '\n';
  return AnyFailed ? 1 : 0;
}

} // namespace nestfold::explain

int nestfold::runExplain(ArrayRef<const char *> Args) {
  Expected<explain::Options> O = explain::parseOptions(Args);
  if (!O)
    return fail(O.takeError());
  if (O->Help) {
    outs() << explain::Usage;
    return 0;
  }
  Expected<int> Status = explain::explain(*O);
  return Status ? *Status : fail(Status.takeError());
}
