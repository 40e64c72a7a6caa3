#include "explain/Compile.h"

#include "Jobs.h"
#include "Rust.h"
#include "Toolchain.h"
#include "explain/Record.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/Regex.h"

#include <mutex>

using namespace llvm;

namespace nestfold::explain {

static bool loadsPlugins(const std::string &Compiler) {
  static std::mutex Lock;
  static StringMap<bool> Answers;
  std::scoped_lock Hold(Lock);
  auto [Answer, IsNew] = Answers.try_emplace(Compiler);
  if (IsNew)
    Answer->second = !errorToBool(identifyCompiler(Compiler).takeError());
  return Answer->second;
}

/// The build's compiler if it can load the plugin, and ours otherwise.
static Expected<std::string> chooseCompiler(const Unit &U) {
  if (!U.Compiler.empty() && loadsPlugins(U.Compiler))
    return U.Compiler;
  if (sys::path::filename(U.Compiler).contains("++"))
    return findLLVMTool("clang++");
  return compilerFor(U.Source);
}

/// Removes from \p Command the flags that \p Errors call unknown.
static CommandLine dropUnknownFlags(CommandLine &Command, StringRef Errors) {
  Regex Complaint("error: (unknown argument:?|unsupported option) '([^']+)'");
  CommandLine Dropped;
  SmallVector<StringRef, 3> Parts;
  for (StringRef Line : split(Errors, '\n'))
    if (Complaint.match(Line, &Parts) && std::erase(Command, Parts[2].str()))
      Dropped.emplace_back(Parts[2]);
  return Dropped;
}

static std::string recordOption(const ScratchDirectory &Scratch) {
  return "-nestfold-record=" + Scratch.file("record");
}

static Expected<CommandLine> clangJob(const Unit &U, StringRef Counts,
                                      const ScratchDirectory &Scratch,
                                      SmallVectorImpl<std::string> &Notes) {
  Expected<CommandLine> Command = expandResponseFiles(U.Args, U.Directory);
  if (!Command)
    return Command.takeError();
  Expected<std::string> Compiler = chooseCompiler(U);
  if (!Compiler)
    return Compiler.takeError();
  Command->insert(Command->begin(), *Compiler);

  // Debug information gives the remarks their names, and changes no decision.
  CommandLine Flags{"-g"};
  if (!Counts.empty()) {
    erase_if(*Command, [](StringRef Word) {
      return Word == "-fcoverage-mapping" ||
             Regex("^-fprofile-(instr-)?(generate|use)($|=)").match(Word);
    });
    Flags.push_back(("-fprofile-use=" + Counts).str());
  }
  auto Ask = [&] {
    return optimizerJob(*Command, Flags, {recordOption(Scratch)}, Scratch,
                        U.Directory);
  };
  Expected<CommandLine> Job = Ask();
  if (!U.Compiler.empty() && U.Compiler != *Compiler) {
    Notes.push_back("compiled with " +
                    versioned(sys::path::filename(*Compiler)) +
                    " in place of " + U.Compiler);
    if (!Job) {
      CommandLine Dropped =
          dropUnknownFlags(*Command, toString(Job.takeError()));
      Notes.back() += ", without " + join(Dropped, " ");
      Job = Ask();
    }
  }
  if (Job && !optimises(*Job))
    Notes.push_back("built without optimisation, so nestfold does not run; "
                    "add `-- -O2` to see what it would do");
  return Job;
}

static Expected<CommandLine> cargoJob(const Unit &U, StringRef Counts,
                                      const ScratchDirectory &Scratch) {
  CommandLine Command{"cargo", "build", "--quiet", "--target-dir",
                      Scratch.file("target")};
  std::string Profile = "release";
  for (auto [Index, Word] : enumerate(U.Args))
    if (StringRef Name = Word; Name.consume_front("--profile="))
      Profile = Name;
    else if (Word == "--profile" && Index + 1 < U.Args.size())
      Profile = U.Args[Index + 1];
  if (none_of(U.Args, [](StringRef Word) {
        return Word.starts_with("--profile") || Word == "--release" ||
               Word == "-r";
      }))
    Command.push_back("--release");
  append_values(Command, "--config", "profile." + Profile + ".debug=2");
  append_range(Command, U.Args);
  if (!Counts.empty())
    return createStringError("a Cargo project takes a profile from perf, or "
                             "-Cprofile-use in RUSTFLAGS");
  return cargoWithPlugin(Command, {recordOption(Scratch)});
}

static Expected<CommandLine> jobFor(const Unit &U, StringRef Counts,
                                    const ScratchDirectory &Scratch,
                                    SmallVectorImpl<std::string> &Notes) {
  if (isCargoManifest(U.Source))
    return cargoJob(U, Counts, Scratch);
  if (languageOf(U.Source) != Language::Rust)
    return clangJob(U, Counts, Scratch, Notes);
  CommandLine Flags = U.Args;
  if (!Counts.empty())
    Flags.push_back(("-Cprofile-use=" + Counts).str());
  return crateJob(U.Source, Flags, {recordOption(Scratch)}, Scratch);
}

static Error compileInto(Compiled &Result, const Unit &U, StringRef Counts) {
  if (!sys::fs::is_directory(U.Directory))
    return createStringError("its directory " + U.Directory + " is missing");
  Expected<ScratchDirectory> Scratch = ScratchDirectory::create();
  if (!Scratch)
    return Scratch.takeError();
  SmallVector<std::string> Notes;
  Expected<CommandLine> Job = jobFor(U, Counts, *Scratch, Notes);
  if (!Job)
    return Job.takeError();
  Expected<Finished> Run = runCapturing(*Job, U.Directory);
  if (!Run)
    return Run.takeError();
  if (Run->Status != 0)
    return createStringError(StringRef(Run->Output).rtrim());
  Result.Message = printable(join(Notes, "; "));
  return readRecord(Scratch->file("record"), U).moveInto(Result.Nests);
}

Compiled compile(const Unit &U, StringRef Counts) {
  Compiled Result;
  Result.Source = U.Source;
  if (Error Failure = compileInto(Result, U, Counts)) {
    Result.Failed = true;
    Result.Message = printable(toString(std::move(Failure)));
  }
  return Result;
}

} // namespace nestfold::explain
