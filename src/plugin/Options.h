#ifndef NESTFOLD_PLUGIN_OPTIONS_H
#define NESTFOLD_PLUGIN_OPTIONS_H

#include "llvm/Support/CommandLine.h"

namespace nestfold::options {

extern llvm::cl::opt<unsigned> Growth;
extern llvm::cl::opt<bool> Dispatch;
extern llvm::cl::opt<bool> Threads;
extern llvm::cl::opt<bool> CountGuards;
extern llvm::cl::list<std::string> PrintEstimates;
extern llvm::cl::opt<bool> PrintSteps;
extern llvm::cl::opt<bool> PrintSearch;
extern llvm::cl::opt<bool> Force;
extern llvm::cl::opt<bool> Verify;
extern llvm::cl::opt<bool> Trace;
extern llvm::cl::opt<std::string> Snapshots;
extern llvm::cl::opt<bool> SplitBackedge;
extern llvm::cl::opt<bool> EnableFortran;
extern llvm::cl::opt<bool> EnableReroll;
extern llvm::cl::opt<bool> EnableSchedule;
extern llvm::cl::opt<bool> EnableUnswitch;
extern llvm::cl::opt<bool> EnableFlatten;
extern llvm::cl::opt<bool> EnableLoadPre;
extern llvm::cl::opt<bool> BeforeThinLTO;
extern llvm::cl::opt<std::string> Record;

/// Sets the options in NESTFOLD_OPTIONS, once. rustc reads LLVM's options
/// before it loads a plugin, so its command line cannot carry them.
void readEnvironment();

} // namespace nestfold::options

#endif
