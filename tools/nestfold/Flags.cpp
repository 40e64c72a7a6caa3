#include "Flags.h"

#include "Command.h"
#include "compat/IR.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/xxhash.h"

using namespace llvm;

namespace nestfold {

Expected<PluginFlags> PluginFlags::find() {
  Expected<std::string> Path = findPlugin();
  if (!Path)
    return Path.takeError();
  auto Plugin = MemoryBuffer::getFile(*Path, /*IsText=*/false,
                                      /*RequiresNullTerminator=*/false);
  if (!Plugin)
    return createFileError(*Path, Plugin.getError());
  return PluginFlags(*Path, utohexstr(xxh3_64bits((*Plugin)->getBuffer())));
}

// clang and flang take -B without a warning at every step, and nothing can be
// found below /dev/null.
std::string PluginFlags::stamp(Driver Kind) const {
  bool TakesPrefix = Kind == Driver::Clang || FlangHasDriverFlags;
  return (TakesPrefix ? "-B/dev/null/nestfold-" : "-I/dev/null/nestfold-") +
         Hash;
}

CommandLine PluginFlags::optionsFor(Driver Kind) const {
  CommandLine Flags;
  bool MustLoad = LoadsPluginsLate && !Options.empty();
  if (Kind == Driver::Flang) {
    if (MustLoad)
      Flags.insert(Flags.end(), {"-Xflang", "-load", "-Xflang", Path});
    for (const std::string &Option : Options)
      Flags.insert(Flags.end(), {"-Xflang", "-mllvm", "-Xflang", Option});
  } else {
    // A plain -mllvm would also reach the assembler, which has no plugin.
    Flags.push_back("--start-no-unused-arguments");
    if (MustLoad)
      Flags.insert(Flags.end(), {"-Xclang", "-load", "-Xclang", Path});
    for (const std::string &Option : Options)
      Flags.insert(Flags.end(), {"-Xclang", "-mllvm", "-Xclang", Option});
    Flags.insert(Flags.end(), {"-Xclang", "-fdepfile-entry=" + Path});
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
  passToLinker(Flags, "-mllvm=-nestfold-stamp=" + Hash);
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

  CommandLine Flags{Plugin->load(), Plugin->stamp(Driver::Clang)};
  if (Mode == "--ccache")
    append_range(Flags, Plugin->optionsFor(Driver::Clang));
  if (Mode == "--link") {
    Flags = {"-fuse-ld=lld"};
    append_range(Flags, Plugin->forLinker());
  }
  printForShell(Flags);
  return 0;
}

} // namespace nestfold
