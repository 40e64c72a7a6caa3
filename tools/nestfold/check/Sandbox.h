#ifndef NESTFOLD_CHECK_SANDBOX_H
#define NESTFOLD_CHECK_SANDBOX_H

#include "check/Search.h"
#include "check/Versions.h"

namespace nestfold::check {

/// Runs `search` in a child process, with limits on its time and its memory.
/// Whatever happens to the child, there is a verdict.
Verdict searchInSandbox(llvm::StringRef Function, const Step &Change,
                        uint64_t Seed, Effort Given);

} // namespace nestfold::check

#endif
