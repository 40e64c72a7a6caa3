#ifndef NESTFOLD_COMPAT_PIPELINE_H
#define NESTFOLD_COMPAT_PIPELINE_H

#include "llvm/Config/llvm-config.h"
#include "llvm/IR/PassManager.h"
#include "llvm/Passes/OptimizationLevel.h"

#if LLVM_VERSION_MAJOR < 22
#include "llvm/Passes/PassPlugin.h"
#else
#include "llvm/Plugins/PassPlugin.h"
#endif

namespace nestfold {

/// What to add at points of LLVM's pipelines. Nothing is added at `-O0`.
struct ExtensionPoints {
  /// While the code is as the front end wrote it, and so not in a link.
  void (*AfterFrontEnd)(llvm::ModulePassManager &, llvm::OptimizationLevel);
  /// At the end of ThinLTO's compile step, which has no vectoriser.
  void (*BeforeThinLTO)(llvm::ModulePassManager &);
  void (*BeforeVectorizer)(llvm::FunctionPassManager &,
                           llvm::OptimizationLevel);
  void (*AfterVectorizer)(llvm::FunctionPassManager &);
  /// After all other passes, and so not before a link.
  void (*Last)(llvm::ModulePassManager &);
};

void registerExtensionPoints(llvm::PassBuilder &Builder, ExtensionPoints Add);

} // namespace nestfold

#endif
