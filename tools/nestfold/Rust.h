#ifndef NESTFOLD_TOOL_RUST_H
#define NESTFOLD_TOOL_RUST_H

#include "Process.h"

/// Makes commands that run rustc and Cargo with the plugin. Each begins with
/// `env`, and \p Options are the plugin's. docs/rust.md is the manual.
namespace nestfold {

/// Whether \p Command runs rustc, perhaps behind wrappers.
bool runsRustc(llvm::ArrayRef<std::string> Command);
bool runsCargo(llvm::ArrayRef<std::string> Command);

llvm::Expected<CommandLine> rustcWithPlugin(CommandLine Command,
                                            CommandLine Options = {});
llvm::Expected<CommandLine> cargoWithPlugin(const CommandLine &Command,
                                            const CommandLine &Options = {});

/// Compiles the crate whose root is \p Source as a release build would, unless
/// \p Flags say otherwise, and writes only in \p Scratch.
llvm::Expected<CommandLine> crateJob(llvm::StringRef Source,
                                     const CommandLine &Flags,
                                     const CommandLine &Options,
                                     const ScratchDirectory &Scratch);

/// What `rustc -vV` prints, with a line that differs between builds of the
/// plugin and between options. Cargo rebuilds what it has when this changes.
llvm::Expected<std::string> stampedRustcVersion(const CommandLine &Command);

} // namespace nestfold

#endif
