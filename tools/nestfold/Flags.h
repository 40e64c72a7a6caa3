#ifndef NESTFOLD_TOOL_FLAGS_H
#define NESTFOLD_TOOL_FLAGS_H

#include "Process.h"
#include "Toolchain.h"

namespace nestfold {

/// Spells "load the plugin, with these options" for each tool.
/// cmake/ does the same for CMake projects and pkg-config.
class PluginFlags {
public:
  static llvm::Expected<PluginFlags> find();

  /// Adds an option of the plugin, such as "-nestfold-force".
  void addOption(llvm::StringRef Option) { Options.emplace_back(Option); }

  const std::string &path() const { return Path; }
  const std::string &hash() const { return Hash; }
  std::string load() const { return "-fpass-plugin=" + Path; }
  /// A flag without effect that differs from one build of the plugin to the
  /// next, so that ccache does not serve what an older one compiled.
  std::string stamp(Driver Kind) const;
  /// The options, and for clang the flags that list the plugin in a depfile.
  CommandLine optionsFor(Driver Kind) const;
  /// For a driver that runs lld. They hold a stamp for ThinLTO's cache.
  CommandLine forLinker() const;

private:
  PluginFlags(std::string Path, std::string Hash)
      : Path(std::move(Path)), Hash(std::move(Hash)) {}
  std::string Path, Hash;
  CommandLine Options;
};

/// Whether \p Word is `-fpass-plugin=` with any copy of our plugin.
bool loadsPlugin(llvm::StringRef Word);

} // namespace nestfold

#endif
