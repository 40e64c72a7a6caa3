#include "Jobs.h"

#include "Flags.h"
#include "compat/Containers.h"
#include "compat/IR.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Regex.h"

using namespace llvm;

namespace nestfold {

/// A job is a line of quoted words. A word may hold a newline.
static CommandLine consumeJob(StringRef &Text) {
  CommandLine Job;
  while (Text.consume_front(" \"")) {
    std::string &Word = Job.emplace_back();
    while (!Text.empty() && !Text.consume_front("\"")) {
      Text.consume_front("\\");
      Word += Text.take_front();
      Text = Text.substr(1);
    }
  }
  return Job;
}

Expected<DriverPlan> askDriver(CommandLine Command, StringRef Directory) {
  Command.insert(Command.begin() + 1, "-###");
  Expected<Finished> Answer = runCapturing(Command, Directory);
  if (!Answer)
    return Answer.takeError();
  DriverPlan Plan;
  SmallVector<StringRef> Errors;
  for (StringRef Rest = Answer->Output, Line; !Rest.empty();) {
    if (CommandLine Job = consumeJob(Rest); !Job.empty())
      Plan.Jobs.push_back(std::move(Job));
    std::tie(Line, Rest) = Rest.split('\n');
    if (Line.consume_front("Target: "))
      Plan.Target = Line;
    else if (Line.contains("error: "))
      Errors.push_back(Line);
  }
  if (!Errors.empty())
    return createStringError(join(Errors, "\n"));
  if (Answer->Status != 0)
    return createStringError(StringRef(Answer->Output).rtrim());
  return Plan;
}

bool isFrontend(const CommandLine &Job) {
  return Job.size() > 1 && (Job[1].starts_with("-cc1") || Job[1] == "-fc1");
}

/// Drops the flags that keep one job from taking the source through the
/// optimiser, and those whose files the driver replaces even in a dry run.
static CommandLine inOneJob(ArrayRef<std::string> Command) {
  Regex Unwanted("^(--?save-temps.*|-E|-MM?|-MJ.+|-fsyntax-only|--precompile|"
                 "-freroll-loops|-fembed-bitcode.*)$");
  Regex UnwantedWithValue(
      "^(-MJ|--?serialize-diagnostics|-gen-cdb-fragment-path)$");
  CommandLine Kept;
  while (!Command.empty()) {
    const std::string &Word = takeFirst(Command);
    if (!Command.empty() && forwardsNextWord(Word))
      append_values(Kept, Word, takeFirst(Command));
    else if (!Command.empty() && UnwantedWithValue.match(Word))
      takeFirst(Command);
    else if (Word == "-fno-reroll-loops")
      append_values(Kept, "-mllvm", "-nestfold-enable-reroll=false");
    else if (!Unwanted.match(Word))
      Kept.push_back(Word);
  }
  return Kept;
}

/// The frontend's flags that choose its action, write a file, rename paths, or
/// leave a part of the pipeline to the linker. Each is a prefix unless it ends
/// in `$`.
static constexpr StringLiteral UnwantedFlags =
    "^-(S$|emit-(obj|llvm|pch|module-interface)|stats-file=|ftime-trace|"
    "coverage-notes-file=|fmodule-output|fthin-link-bitcode=|-show-includes|"
    "f(debug|file)-(prefix-map|compilation-dir)=|flto($|=)|ffat-lto-objects|"
    "funified-lto|f(no-)?color-diagnostics|discard-value-names)";

/// The same for those whose value is the next word.
static constexpr StringLiteral UnwantedPairs =
    "^-(o|dependency-(file|dot)|MT|serialize-diagnostic-file|"
    "split-dwarf-(file|output)|opt-record-(file|passes|format)|"
    "stack-usage-file|header-include-file|diagnostic-log-file|"
    "module-dependency-dir|fcuda-include-gpubinary)$";

static CommandLine withoutOutputs(ArrayRef<std::string> Job) {
  Regex Unwanted(UnwantedFlags), UnwantedWithValue(UnwantedPairs);
  CommandLine Kept;
  while (!Job.empty()) {
    StringRef Word = takeFirst(Job);
    // CMake names a precompiled header's source too, which needs no build.
    bool HasSource =
        Word == "-include-pch" && Job.size() > 1 && Job[1] == "-include";
    if (!Job.empty() && (HasSource || UnwantedWithValue.match(Word)))
      takeFirst(Job);
    else if (!Job.empty() && Word == "-mllvm")
      append_values(Kept, Word.str(), takeFirst(Job));
    // Options cannot be registered by two copies of the plugin.
    else if (!Job.empty() && Word == "-load" &&
             Job.front().ends_with("libnestfold.so"))
      takeFirst(Job);
    // The build's Fortran modules are read there, and ours written elsewhere.
    else if (Word.consume_front("-module-dir") || Word.consume_front("-J"))
      Kept.push_back(("-I" + Word).str());
    else if (!Unwanted.match(Word) && !loadsPlugin(Word))
      Kept.emplace_back(Word);
  }
  return Kept;
}

Expected<CommandLine> optimizerJob(const CommandLine &Command,
                                   const CommandLine &LastFlags,
                                   const CommandLine &Options,
                                   const ScratchDirectory &Scratch,
                                   StringRef Directory) {
  Expected<std::string> Plugin = findPlugin();
  if (!Plugin)
    return Plugin.takeError();
  Expected<CommandLine> Expanded = expandResponseFiles(Command, Directory);
  if (!Expanded)
    return Expanded.takeError();
  CommandLine Question = inOneJob(*Expanded), Own = LastFlags;
  append_values(Own, "-w", "-c");
  Question.insert(find(Question, "--"), Own.begin(), Own.end());
  Expected<DriverPlan> Plan = askDriver(Question, Directory);
  if (!Plan)
    return Plan.takeError();
  auto ForHost = find_if(Plan->Jobs, [](const CommandLine &Job) {
    return isFrontend(Job) && !is_contained(Job, "-fcuda-is-device");
  });
  if (ForHost == Plan->Jobs.end())
    return createStringError("with these flags, " + Command.front() +
                             " compiles nothing");

  CommandLine Job = withoutOutputs(*ForHost);
  append_values(Job, "-fpass-plugin=" + *Plugin, "-emit-llvm-bc", "-o",
                Scratch.file("output"));
  if (LoadsPluginsLate)
    append_values(Job, "-load", *Plugin);
  for (const std::string &Option : Options)
    append_values(Job, "-mllvm", Option);
  if (Job[1] == "-fc1")
    append_values(Job, "-module-dir", Scratch.path().str());
  return Job;
}

bool optimises(const CommandLine &Job) {
  for (size_t I = Job.size(); I-- > 1;)
    if (Job[I].starts_with("-O") && Job[I - 1] != "-mllvm")
      return Job[I] != "-O0";
  return false;
}

} // namespace nestfold
