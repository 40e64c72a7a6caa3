#ifndef NESTFOLD_CHECK_VERSIONS_H
#define NESTFOLD_CHECK_VERSIONS_H

#include "Process.h"

#include "llvm/IR/LLVMContext.h"
#include "llvm/IR/Module.h"

/// Finds the functions to check, and their versions.
namespace nestfold::check {

/// Each has its own context, so that both versions' types keep their names.
struct Version {
  llvm::LLVMContext Context;
  std::unique_ptr<llvm::Module> IR;
};

/// One change to a function.
struct Step {
  /// The pass that made it, if that is known.
  std::string Pass;
  std::shared_ptr<Version> Before, After;
  /// The versions of nests that run; see check/Hosts.h.
  std::string Host = {};
};

struct History {
  std::string Name;
  std::vector<Step> Steps;
};

/// Compiles \p Source with the plugin. Each step is the work of one of our
/// passes alone, so LLVM's own are neither blamed nor vouched for.
llvm::Expected<std::vector<History>>
rewrittenFunctions(llvm::StringRef Source, const CommandLine &Flags,
                   bool Force);

/// The functions that are not the same in two IR files.
llvm::Expected<std::vector<History>> changedFunctions(llvm::StringRef Before,
                                                      llvm::StringRef After);

} // namespace nestfold::check

#endif
