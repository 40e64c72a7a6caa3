#ifndef NESTFOLD_TOOL_JOBS_H
#define NESTFOLD_TOOL_JOBS_H

#include "Process.h"

/// Asks the driver of clang or flang what it would run, with `-###`. Its jobs
/// have one spelling for each flag, whatever the mode or configuration files.
namespace nestfold {

struct DriverPlan {
  std::string Target;
  std::vector<CommandLine> Jobs;
};

/// If the driver rejects \p Command, the error holds its messages.
llvm::Expected<DriverPlan> askDriver(CommandLine Command,
                                     llvm::StringRef Directory = "");

/// Whether \p Job is the compiler proper or its assembler.
bool isFrontend(const CommandLine &Job);

/// The job that optimises the source of \p Command. It is changed to run the
/// whole pipeline with the plugin and its \p Options, to keep names, and to
/// write only in \p Scratch. \p LastFlags override those of \p Command.
llvm::Expected<CommandLine> optimizerJob(const CommandLine &Command,
                                         const CommandLine &LastFlags,
                                         const CommandLine &Options,
                                         const ScratchDirectory &Scratch,
                                         llvm::StringRef Directory = "");

/// Whether such a job has a level above -O0.
bool optimises(const CommandLine &Job);

} // namespace nestfold

#endif
