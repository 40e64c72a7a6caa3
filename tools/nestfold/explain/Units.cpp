#include "explain/Units.h"

#include "Toolchain.h"

#include "llvm/Support/CommandLine.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/JSON.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/StringSaver.h"

using namespace llvm;

namespace nestfold::explain {

std::string absolutePath(StringRef Path, StringRef Directory) {
  SmallString<256> Full(Path);
  if (!Directory.empty())
    sys::path::make_absolute(Directory, Full);
  (void)sys::fs::make_absolute(Full);
  // Only the file system knows where `link/..` leads.
  SmallString<256> Real;
  if (!sys::fs::real_path(Full, Real))
    return std::string(Real);
  sys::path::remove_dots(Full, /*remove_dot_dot=*/true);
  return std::string(Full);
}

std::string shownPath(StringRef Path) {
  static const std::string Here = absolutePath(".") + "/";
  Path.consume_front(Here);
  return Path.str();
}

bool isCargoManifest(StringRef Path) {
  return sys::path::filename(Path) == "Cargo.toml";
}

Expected<Unit> unitForFile(StringRef Source) {
  if (sys::fs::is_directory(Source))
    return createStringError("'" + Source + "' is a directory; for a build " +
                             "directory, put -p before it");
  if (auto Text = MemoryBuffer::getFile(Source); !Text)
    return createFileError(Source, Text.getError());
  std::string Path = absolutePath(Source);
  // Cargo looks for its configuration from the working directory.
  if (isCargoManifest(Path))
    return Unit{sys::path::parent_path(Path).str(), Path, "", {}, {}};
  if (languageOf(Source) == Language::Rust)
    return Unit{absolutePath("."), Path, "", {}, {}};
  if (Error Unusable = compilerFor(Source).takeError())
    return Unusable;
  return Unit{absolutePath("."), Path, "", {"-O2", Source.str()}, {}};
}

std::string databaseAt(StringRef Place) {
  SmallString<256> Path(Place);
  if (sys::fs::is_directory(Place))
    sys::path::append(Path, "compile_commands.json");
  return std::string(Path);
}

namespace {
struct Entry {
  std::string Directory, File, Command, Output;
  CommandLine Arguments;
};

bool fromJSON(const json::Value &Value, Entry &Read, json::Path Where) {
  json::ObjectMapper Fields(Value, Where);
  if (!Fields || !Fields.map("directory", Read.Directory) ||
      !Fields.map("file", Read.File) ||
      !Fields.mapOptional("command", Read.Command) ||
      !Fields.mapOptional("arguments", Read.Arguments) ||
      !Fields.mapOptional("output", Read.Output))
    return false;
  if (Read.Arguments.empty()) {
    BumpPtrAllocator Memory;
    StringSaver Saver(Memory);
    SmallVector<const char *> Words;
    cl::TokenizeGNUCommandLine(Read.Command, Saver, Words);
    Read.Arguments.assign(Words.begin(), Words.end());
  }
  Read.Arguments.erase(Read.Arguments.begin(),
                       find_if_not(Read.Arguments, isCompilerWrapper));
  if (Read.Arguments.empty())
    Where.report("expected \"command\" or \"arguments\" with a compiler");
  return !Read.Arguments.empty();
}
} // namespace

static Unit unitFor(const Entry &Read, StringRef DatabaseDirectory) {
  Unit U;
  U.Directory = absolutePath(Read.Directory, DatabaseDirectory);
  U.Source = absolutePath(Read.File, U.Directory);
  U.Compiler = Read.Arguments.front();
  // Not resolved: a compiler behaves according to the name of its link.
  if (sys::path::has_parent_path(U.Compiler) &&
      sys::path::is_relative(U.Compiler))
    U.Compiler = U.Directory + "/" + U.Compiler;
  U.Args.assign(Read.Arguments.begin() + 1, Read.Arguments.end());

  if (!Read.Output.empty())
    U.Outputs.push_back(absolutePath(Read.Output, U.Directory));
  for (auto [Flag, Next] : zip(U.Args, drop_begin(Read.Arguments, 2)))
    if (Flag == "-o" || Flag == "-MF")
      U.Outputs.push_back(absolutePath(Next, U.Directory));
  return U;
}

Expected<std::vector<Unit>> readDatabase(StringRef Path) {
  auto File = MemoryBuffer::getFile(Path);
  if (!File)
    return createStringError(
        "cannot read " + Path + ": " + File.getError().message() +
        "; CMake writes it with -DCMAKE_EXPORT_COMPILE_COMMANDS=ON, and " +
        "`bear -- make` for other builds");
  StringRef Text = (*File)->getBuffer();
  Text.consume_front("\xEF\xBB\xBF");
  auto Entries = json::parse<std::vector<Entry>>(Text, "entries");
  if (!Entries)
    return createStringError(Path + " is not a compilation database: " +
                             toString(Entries.takeError()));

  std::string Home = absolutePath(sys::path::parent_path(Path));
  std::vector<Unit> Units;
  for (const Entry &Read : *Entries)
    Units.push_back(unitFor(Read, Home));
  return Units;
}

} // namespace nestfold::explain
