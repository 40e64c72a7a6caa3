#include "check/Versions.h"

#include "Jobs.h"
#include "Rust.h"
#include "Toolchain.h"
#include "check/Hosts.h"
#include "check/Listing.h"
#include "plugin/Snapshot.h"

#include "llvm/ADT/MapVector.h"
#include "llvm/Bitcode/BitcodeWriter.h"
#include "llvm/IR/Verifier.h"
#include "llvm/IRReader/IRReader.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/SourceMgr.h"

using namespace llvm;

namespace nestfold::check {

static Expected<std::shared_ptr<Version>> readModule(StringRef Path) {
  auto File = MemoryBuffer::getFile(Path);
  if (!File)
    return createFileError(Path, File.getError());
  StringRef Contents = (*File)->getBuffer();
  Contents.consume_front("\xef\xbb\xbf");

  auto Read = std::make_shared<Version>();
  SMDiagnostic Mistake;
  Read->IR = parseIR({Contents, Path}, Mistake, Read->Context);
  std::string Complaint;
  raw_string_ostream OS(Complaint);
  if (!Read->IR)
    Mistake.print(nullptr, OS, /*ShowColors=*/false, /*ShowKindLabel=*/false);
  else if (!verifyModule(*Read->IR, &OS))
    return Read;
  return createStringError("'" + Path + "' is not valid IR:\n" +
                           StringRef(Complaint).rtrim());
}

Expected<std::vector<History>> changedFunctions(StringRef Before,
                                                StringRef After) {
  Step Change;
  if (Error Unread = readModule(Before).moveInto(Change.Before))
    return Unread;
  if (Error Unread = readModule(After).moveInto(Change.After))
    return Unread;
  Listings Old(*Change.Before->IR), New(*Change.After->IR);
  std::vector<History> Changed;
  for (const Function &F : *Change.Before->IR) {
    if (F.isDeclaration())
      continue;
    const Function *Now = Change.After->IR->getFunction(F.getName());
    if (Now ? Old.of(F) != New.of(*Now) : !F.isDiscardableIfUnused())
      Changed.push_back({F.getName().str(), forEachHost(Change)});
  }
  return Changed;
}

/// A copy of an IR file that LLVM's tools are sure to read.
static Expected<std::string> asBitcode(StringRef Source,
                                       const ScratchDirectory &Scratch) {
  auto Read = readModule(Source);
  if (!Read)
    return Read.takeError();
  std::string Path = Scratch.file("input.bc");
  if (Error Unwritten = writeToOutput(Path, [&](raw_ostream &OS) {
        WriteBitcodeToFile(*(*Read)->IR, OS);
        return Error::success();
      }))
    return Unwritten;
  return Path;
}

static Error notCompiled(StringRef Source, StringRef Messages) {
  return createStringError("'" + Source + "' does not compile:\n" +
                           Messages.rtrim());
}

static Expected<CommandLine> commandFor(StringRef Source,
                                        const CommandLine &Flags, bool Force,
                                        const ScratchDirectory &Scratch) {
  std::string Compiler, Plugin, Input = Source.str();
  if (Error Missing = findPlugin().moveInto(Plugin))
    return Missing;
  CommandLine Options{"-nestfold-snapshots=" + Scratch.path().str()};
  if (Force)
    Options.push_back("-nestfold-force");
  std::optional<Language> Written = languageOf(Source);
  if (Written == Language::Rust)
    return crateJob(Source, Flags, Options, Scratch);

  bool UsesOpt = Written == Language::IR && any_of(Flags, [](StringRef Flag) {
                   return Flag.ltrim('-').starts_with("passes");
                 });
  if (Error Missing = (UsesOpt ? findLLVMTool("opt") : compilerFor(Source))
                          .moveInto(Compiler))
    return Missing;
  if (Written == Language::IR)
    if (Error Unread = asBitcode(Source, Scratch).moveInto(Input))
      return Unread;
  CommandLine Command{Compiler,
                      UsesOpt ? "-load-pass-plugin=" + Plugin : "-O2"};
  append_range(Command, Flags);
  Command.push_back(Input);
  if (UsesOpt) {
    append_range(Command, Options);
    append_values(Command, "-o", Scratch.file("output"));
    return Command;
  }
  // Lines are for the messages.
  Expected<CommandLine> Job =
      optimizerJob(Command, {"-gline-tables-only"}, Options, Scratch);
  if (!Job)
    return notCompiled(Source, toString(Job.takeError()));
  return Job;
}

static Expected<std::vector<History>> readSnapshots(StringRef Directory) {
  MapVector<std::string, std::vector<Step>, StringMap<unsigned>> Steps;
  for (unsigned Number = 0;; ++Number) {
    SnapshotFiles Files(Directory, Number);
    if (!sys::fs::exists(Files.After))
      break;
    Step Change;
    if (Error Unread = readModule(Files.Before).moveInto(Change.Before))
      return Unread;
    if (Error Unread = readModule(Files.After).moveInto(Change.After))
      return Unread;
    SnapshotLabel Label = SnapshotLabel::of(*Change.After->IR);
    Change.Pass = Label.Pass;
    append_range(Steps[Label.Function.str()], forEachHost(Change));
  }
  std::vector<History> Rewritten;
  for (auto &[Name, Changes] : Steps)
    Rewritten.push_back({Name, std::move(Changes)});
  return Rewritten;
}

Expected<std::vector<History>>
rewrittenFunctions(StringRef Source, const CommandLine &Flags, bool Force) {
  if (auto File = MemoryBuffer::getFile(Source); !File)
    return createFileError(Source, File.getError());
  Expected<ScratchDirectory> Scratch = ScratchDirectory::create();
  if (!Scratch)
    return Scratch.takeError();
  Expected<CommandLine> Command = commandFor(Source, Flags, Force, *Scratch);
  if (!Command)
    return Command.takeError();
  Expected<Finished> Compiled = runCapturing(*Command);
  if (!Compiled)
    return Compiled.takeError();
  if (Compiled->Status)
    return notCompiled(Source, Compiled->Output);
  return readSnapshots(Scratch->path());
}

} // namespace nestfold::check
