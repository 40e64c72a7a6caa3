#ifndef NESTFOLD_PLUGIN_PLUGIN_H
#define NESTFOLD_PLUGIN_PLUGIN_H

namespace llvm {
class PassBuilder;
} // namespace llvm

namespace nestfold {

/// Tells \p Builder our pass names, and our place in LLVM's pipelines.
void registerPasses(llvm::PassBuilder &Builder);

} // namespace nestfold

#endif
