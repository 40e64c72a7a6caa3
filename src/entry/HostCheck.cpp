// Stops a host whose LLVM is not the one that the plugin was built for.
//
// The check runs before the plugin's other constructors, which already call
// LLVM. So it may use nothing of LLVM's but macros.

#include "llvm/Config/llvm-config.h"

#include <cstdio>
#include <cstdlib>
#include <dlfcn.h>
#include <link.h>
#include <string>

/// A constructor cannot make `dlopen` fail, and LLVM's error handlers may not
/// be what we take them for.
[[noreturn]] static void refuse(const std::string &Host) {
  std::fprintf(
      stderr,
      "nestfold: error: the plugin was built for LLVM %s, but was "
      "loaded into %s; use the tools of LLVM %d.%d, such as clang-%d\n",
      LLVM_VERSION_STRING, Host.c_str(), LLVM_VERSION_MAJOR, LLVM_VERSION_MINOR,
      LLVM_VERSION_MAJOR);
  std::_Exit(EXIT_FAILURE);
}

static void requireVersion() {
  using Getter = void (*)(unsigned *, unsigned *, unsigned *);
  if (void *GetVersion = dlsym(RTLD_DEFAULT, "LLVMGetVersion")) {
    unsigned Major, Minor, Patch;
    reinterpret_cast<Getter>(GetVersion)(&Major, &Minor, &Patch);
    if (Major != LLVM_VERSION_MAJOR || Minor != LLVM_VERSION_MINOR)
      refuse("LLVM " + std::to_string(Major) + "." + std::to_string(Minor) +
             "." + std::to_string(Patch));
    return;
  }
  // Before version 16, only the name of the library tells its version.
  Dl_info Library;
  if (void *Function = dlsym(RTLD_DEFAULT, "LLVMContextCreate");
      Function && dladdr(Function, &Library))
    refuse(std::string("an LLVM older than 16 (") + Library.dli_fname + ")");
}

/// The references to LLVM are weak, so the loader has not asked for them. A
/// host of the right version lacks some if it was linked statically, or was
/// built with other assertions.
static void requireSymbols() {
  Dl_info Self;
  dladdr(_DYNAMIC, &Self);
  auto Base = reinterpret_cast<uintptr_t>(Self.dli_fbase);
  auto Table = [&](int64_t Tag) {
    const ElfW(Dyn) *Entry = _DYNAMIC;
    while (Entry->d_tag != Tag)
      ++Entry;
    // Whether the loader has added the base depends on the platform.
    uintptr_t Address = Entry->d_un.d_ptr;
    return static_cast<const char *>(Self.dli_fbase) +
           (Address < Base ? Address : Address - Base);
  };
  const char *Names = Table(DT_STRTAB);
  // With a GNU hash table, the undefined symbols follow the null symbol.
  for (const auto *Symbol =
           reinterpret_cast<const ElfW(Sym) *>(Table(DT_SYMTAB)) + 1;
       Symbol->st_shndx == SHN_UNDEF || !Symbol->st_name; ++Symbol) {
    const char *Name = Names + Symbol->st_name;
    std::string_view Text = Name;
    if (Text.find("4llvm") != std::string_view::npos &&
        !Text.starts_with("_ZTH") && !dlsym(RTLD_DEFAULT, Name))
      refuse(std::string("a program that does not export ") + Name);
  }
}

[[gnu::constructor(101)]] static void checkHost() {
  requireVersion();
  requireSymbols();
}
