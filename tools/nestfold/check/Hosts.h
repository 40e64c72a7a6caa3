#ifndef NESTFOLD_CHECK_HOSTS_H
#define NESTFOLD_CHECK_HOSTS_H

#include "check/Versions.h"

/// A nest may have versions for several processors, and for threads. Their IR
/// runs anywhere, so each is checked in turn, on whichever machine this is.
namespace nestfold::check {

/// \p Change once for each host that it adds versions for.
std::vector<Step> forEachHost(const Step &Change);

/// Lets only the versions for \p Host run. The threads of a team run one after
/// the other, from the last.
void imitateHost(llvm::Module &M, llvm::StringRef Host);

} // namespace nestfold::check

#endif
