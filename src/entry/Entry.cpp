// The one function that the plugin exports.

#include "compat/Pipeline.h"
#include "plugin/Plugin.h"

extern "C" LLVM_ATTRIBUTE_VISIBILITY_DEFAULT llvm::PassPluginLibraryInfo
llvmGetPassPluginInfo() {
  return {LLVM_PLUGIN_API_VERSION, "nestfold", NESTFOLD_VERSION,
          nestfold::registerPasses};
}
