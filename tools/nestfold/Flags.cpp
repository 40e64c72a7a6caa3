#include "Flags.h"

#include "Command.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/xxhash.h"

using namespace llvm;

namespace nestfold {

Expected<PluginFlags> PluginFlags::find() {
  Expected<std::string> Path = findPlugin();
  if (!Path)
    return Path.takeError();
  return PluginFlags(std::move(*Path));
}

Error PluginFlags::addStamp() {
  auto Plugin = MemoryBuffer::getFile(Path, /*IsText=*/false,
                                      /*RequiresNullTerminator=*/false);
  if (!Plugin)
    return createFileError(Path, Plugin.getError());
  addOption("-nestfold-stamp=" +
            utohexstr(xxh3_64bits((*Plugin)->getBuffer())));
  return Error::success();
}

CommandLine PluginFlags::optionsFor(Driver Kind) const {
  CommandLine Flags;
  if (Kind == Driver::Flang) {
    for (const std::string &Option : Options)
      Flags.insert(Flags.end(), {"-mllvm", Option});
  } else if (!Options.empty()) {
    // A plain -mllvm would also reach the assembler, which has no plugin.
    Flags.push_back("--start-no-unused-arguments");
    for (const std::string &Option : Options)
      Flags.insert(Flags.end(), {"-Xclang", "-mllvm", "-Xclang", Option});
    Flags.push_back("--end-no-unused-arguments");
  }
  return Flags;
}

/// Unlike -Wl, this leaves a comma in a path alone.
static void passToLinker(CommandLine &Flags, const Twine &Word) {
  Flags.insert(Flags.end(), {"-Xlinker", Word.str()});
}

CommandLine PluginFlags::forLinker() const {
  CommandLine Flags;
  passToLinker(Flags, "--load-pass-plugin=" + Path);
  // lld reads options long before it loads pass plugins.
  passToLinker(Flags, "-mllvm=-load=" + Path);
  for (const std::string &Option : Options)
    passToLinker(Flags, "-mllvm=" + Option);
  return Flags;
}

bool loadsPlugin(StringRef Word) {
  return Word.starts_with("-fpass-plugin=") && Word.ends_with("libnestfold.so");
}

/// Escapes as pkg-config does, which suits make, Meson and `eval`.
static void printForShell(ArrayRef<std::string> Words) {
  ListSeparator Space(" ");
  for (StringRef Word : Words) {
    outs() << Space;
    for (char Letter : Word) {
      if (StringRef(" \t\"'\\$`&|;<>()[]{}*?!#~").contains(Letter))
        outs() << '\\';
      outs() << Letter;
    }
  }
  outs() << '\n';
}

int runFlags(ArrayRef<const char *> Args) {
  StringRef Mode = Args.empty() ? "" : Args.front();
  if (Args.size() > 1)
    return fail("flags takes one option at most, but was also given '" +
                Twine(Args[1]) + "'");
  if (Mode == "--help" || Mode == "-h")
    return printHelp({});
  if (!Args.empty() && Mode != "--link" && Mode != "--ccache")
    return fail("unknown option '" + Mode + "'; expected --link or --ccache");

  Expected<PluginFlags> Plugin = PluginFlags::find();
  if (!Plugin)
    return fail(Plugin.takeError());
  if (!Mode.empty())
    if (Error Unreadable = Plugin->addStamp())
      return fail(std::move(Unreadable));

  bool Links = Mode == "--link";
  CommandLine Flags{Links ? "-fuse-ld=lld" : Plugin->load()};
  append_range(Flags,
               Links ? Plugin->forLinker() : Plugin->optionsFor(Driver::Clang));
  printForShell(Flags);
  return 0;
}

} // namespace nestfold
