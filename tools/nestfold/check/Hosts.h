#ifndef NESTFOLD_CHECK_HOSTS_H
#define NESTFOLD_CHECK_HOSTS_H

#include "check/Versions.h"

/// A nest may have versions for several processors, and for threads. Their IR
/// runs anywhere, so each is checked in turn, on whichever machine this is.
namespace nestfold::check {

/// \p Change once for each host that it adds versions for.
std::vector<Step> forEachHost(const Step &Change);

/// Lets only the versions for the host of \p Change run. The threads of a team
/// run one after the other, from the last. The versions of an earlier pass do
/// not run, since they would keep inputs from what a later one has rewritten.
void imitateHost(const Step &Change);

} // namespace nestfold::check

#endif
