#include "Process.h"

#include "llvm/Support/CommandLine.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/FileUtilities.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Program.h"

using namespace llvm;

namespace nestfold {

Expected<ScratchDirectory> ScratchDirectory::create() {
  SmallString<128> Root;
  if (std::error_code Failure =
          sys::fs::createUniqueDirectory("nestfold", Root))
    return createStringError("cannot create a temporary directory: " +
                             Failure.message());
  (void)sys::fs::make_absolute(Root);
  return ScratchDirectory(Root);
}

ScratchDirectory::~ScratchDirectory() {
  if (!Root.empty())
    (void)sys::fs::remove_directories(Root);
}

std::string ScratchDirectory::file(const Twine &Name) const {
  return (Root + "/" + Name).str();
}

Expected<std::string> findProgram(StringRef Name) {
  ErrorOr<std::string> Path =
      Name.empty() ? std::string() : sys::findProgramByName(Name);
  if (!Path || !sys::fs::can_execute(*Path))
    return createStringError("cannot find the program '" + Name + "'");
  return *Path;
}

Expected<Finished> runCapturing(ArrayRef<std::string> Command,
                                StringRef Directory, unsigned Seconds) {
  SmallVector<StringRef> Words;
  // LLVM has no way to start a child in another directory.
  if (!Directory.empty())
    Words = {"env", "-C", Directory};
  append_range(Words, Command);
  Expected<std::string> Program = findProgram(Words.front());
  if (!Program)
    return Program.takeError();

  SmallString<128> Log;
  if (std::error_code Failure =
          sys::fs::createTemporaryFile("nestfold", "log", Log))
    return createStringError("cannot create a temporary file: " +
                             Failure.message());
  FileRemover RemoveLog(Log);

  std::string Problem;
  bool NotStarted = false;
  int Status = sys::ExecuteAndWait(*Program, Words, std::nullopt,
                                   {StringRef(), Log.str(), Log.str()}, Seconds,
                                   /*MemoryLimit=*/0, &Problem, &NotStarted);
  if (NotStarted)
    return createStringError("cannot run " + *Program + ": " + Problem);
  auto Output = MemoryBuffer::getFile(Log);
  if (!Output)
    return createFileError(Log, Output.getError());
  return Finished{Status, (*Output)->getBuffer().str() + Problem};
}

Expected<CommandLine> expandResponseFiles(ArrayRef<std::string> Words,
                                          StringRef Directory) {
  SmallVector<const char *> Expanded;
  for (const std::string &Word : Words)
    Expanded.push_back(Word.c_str());
  BumpPtrAllocator Memory;
  cl::ExpansionContext Context(Memory, cl::TokenizeGNUCommandLine);
  if (Error Unreadable =
          Context.setCurrentDir(Directory).expandResponseFiles(Expanded))
    return Unreadable;
  return CommandLine(Expanded.begin(), Expanded.end());
}

} // namespace nestfold
