#include "explain/Compile.h"

#include "Flags.h"
#include "explain/Record.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/Regex.h"

#include <mutex>

using namespace llvm;

namespace nestfold::explain {

/// Flags that write files of the build, rename paths, or stop the compiler
/// before the optimiser. Each is a prefix unless it ends in `$`.
static constexpr StringLiteral UnwantedFlags =
    "^(-[cSE]$|-fsyntax-only|--precompile|-M|-Wp,-M|--write-(user-)?dep|"
    "--output=|--?save-(temps|stats)|-ftime-trace|-fproc-stat-report|"
    "-fmodule-output|-fthin-link-bitcode|-f(save-)?optimization-record|"
    "-f(file|debug)-(prefix-map|compilation-dir)|-fdeps-|"
    "-freroll-loops|--?serialize-diagnostics|-gen-cdb-fragment-path|-dumpdir)";

static bool takesPath(StringRef Flag) {
  static constexpr StringLiteral Flags[] = {"-o",
                                            "--output",
                                            "-MF",
                                            "-MT",
                                            "-MQ",
                                            "-MJ",
                                            "-dumpdir",
                                            "--serialize-diagnostics",
                                            "-serialize-diagnostics",
                                            "-gen-cdb-fragment-path",
                                            "-fdebug-compilation-dir"};
  return is_contained(Flags, Flag);
}

/// The build's arguments, changed so that they write nothing.
static CommandLine withoutOutputs(ArrayRef<std::string> Args, Driver Kind) {
  Regex Unwanted(UnwantedFlags);
  CommandLine Kept;
  for (size_t I = 0; I < Args.size(); ++I) {
    StringRef Word = Args[I];
    StringRef Next = I + 1 < Args.size() ? StringRef(Args[I + 1]) : "";
    if (Word == "-Xclang" &&
        (Next == "-include-pch" || Next == "-dependency-file")) {
      // CMake names a precompiled header's source too, which needs no build.
      I += 3;
    } else if (forwardsNextWord(Word)) {
      Kept.insert(Kept.end(), {Word.str(), Next.str()});
      ++I;
    } else if (takesPath(Word)) {
      ++I;
    } else if (Kind == Driver::Flang && (Word.consume_front("-J") ||
                                         Word.consume_front("-module-dir"))) {
      // The build's modules are read there, and ours written elsewhere.
      Kept.push_back(("-I" + Word).str());
    } else if (Word == "-fno-reroll-loops") {
      Kept.insert(Kept.end(), {"-mllvm", "-nestfold-enable-reroll=false"});
    } else if (!Unwanted.match(Word) && !loadsPlugin(Word) && Word != "--") {
      Kept.push_back(Args[I]);
    }
  }
  return Kept;
}

/// They come last, so they override the build's. Debug information gives the
/// remarks their names, and changes no decision.
static CommandLine ownFlags(Driver Kind, StringRef Plugin,
                            const ScratchDirectory &Scratch) {
  CommandLine Flags{("-fpass-plugin=" + Plugin).str(),
                    "-mllvm",
                    "-nestfold-list-nests",
                    "-g",
                    "-w",
                    "-fno-lto",
                    "-fno-color-diagnostics",
                    "-fsave-optimization-record=bitstream",
                    "-foptimization-record-passes=^nestfold-",
                    "-foptimization-record-file=" + Scratch.file("record"),
                    "-emit-llvm",
                    "-c",
                    "-o",
                    Scratch.file("unit.bc")};
  if (Kind == Driver::Flang)
    Flags.push_back(("-J" + Scratch.path()).str());
  else
    Flags.push_back("-fno-crash-diagnostics");
  return Flags;
}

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

static bool optimises(ArrayRef<std::string> Args) {
  for (StringRef Word : reverse(Args))
    if (Word.starts_with("-O"))
      return Word != "-O0";
  return false;
}

static Error compileInto(Compiled &Result, const Unit &U, StringRef Plugin) {
  if (!sys::fs::is_directory(U.Directory))
    return createStringError("its directory " + U.Directory + " is missing");
  Expected<CommandLine> Args = expandResponseFiles(U.Args, U.Directory);
  if (!Args)
    return Args.takeError();
  Expected<std::string> Compiler = chooseCompiler(U);
  if (!Compiler)
    return Compiler.takeError();
  Expected<ScratchDirectory> Scratch = ScratchDirectory::create();
  if (!Scratch)
    return Scratch.takeError();

  Driver Kind =
      languageOf(U.Source) == Language::Fortran ? Driver::Flang : Driver::Clang;
  CommandLine Command{*Compiler};
  append_range(Command, withoutOutputs(*Args, Kind));
  append_range(Command, ownFlags(Kind, Plugin, *Scratch));
  Expected<Finished> Run = runCapturing(Command, U.Directory);

  SmallVector<std::string> Notes;
  if (!U.Compiler.empty() && U.Compiler != *Compiler) {
    Notes.push_back("compiled with " +
                    versioned(sys::path::filename(*Compiler)) +
                    " in place of " + U.Compiler);
    CommandLine Dropped =
        Run ? dropUnknownFlags(Command, Run->Output) : CommandLine();
    if (!Dropped.empty()) {
      Notes.back() += ", without " + join(Dropped, " ");
      Run = runCapturing(Command, U.Directory);
    }
  }
  if (!Run)
    return Run.takeError();
  if (Run->Status != 0)
    return createStringError(StringRef(Run->Output).rtrim());
  if (!optimises(*Args))
    Notes.push_back("built without optimisation, so nestfold does not run; "
                    "add `-- -O2` to see what it would do");
  Result.Message = printable(join(Notes, "; "));
  return readRecord(Scratch->file("record"), U).moveInto(Result.Nests);
}

Compiled compile(const Unit &U, StringRef Plugin) {
  Compiled Result;
  Result.Source = U.Source;
  if (Error Failure = compileInto(Result, U, Plugin)) {
    Result.Failed = true;
    Result.Message = printable(toString(std::move(Failure)));
  }
  return Result;
}

} // namespace nestfold::explain
