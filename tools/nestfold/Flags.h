#ifndef NESTFOLD_TOOL_FLAGS_H
#define NESTFOLD_TOOL_FLAGS_H

#include "Process.h"
#include "Toolchain.h"

namespace nestfold {

/// Spells "load the plugin, with these options" for each tool.
/// cmake/Optimize.cmake does the same for CMake projects.
class PluginFlags {
public:
  static llvm::Expected<PluginFlags> find();

  /// Adds an option of the plugin, such as "-nestfold-force".
  void addOption(llvm::StringRef Option) { Options.emplace_back(Option); }
  /// Makes the flags differ from one build of the plugin to the next, so that
  /// ccache and ThinLTO's cache do not serve what an older one compiled.
  llvm::Error addStamp();

  std::string load() const { return "-fpass-plugin=" + Path; }
  CommandLine optionsFor(Driver Kind) const;
  /// For a driver that runs lld.
  CommandLine forLinker() const;

private:
  explicit PluginFlags(std::string Path) : Path(std::move(Path)) {}
  std::string Path;
  CommandLine Options;
};

/// Whether \p Word is `-fpass-plugin=` with any copy of our plugin.
bool loadsPlugin(llvm::StringRef Word);

} // namespace nestfold

#endif
