#ifndef NESTFOLD_SCHEDULE_SEARCH_THREADS_H
#define NESTFOLD_SCHEDULE_SEARCH_THREADS_H

#include "schedule/search/Search.h"

namespace nestfold::schedule {

/// \p Serial with those of its loops on threads that make it fastest for
/// \p Large, as long as that gains. The plan is proved. Under \p Force, every
/// run of those loops is shared, however short.
std::optional<Candidate> runOnThreads(const Candidate &Serial,
                                      const Machine &Target, const Sizes &Large,
                                      bool Force);

/// About how many cycles \p Serial takes, in terms of the parameters. It is
/// right for \p Large.
Polynomial cyclesOf(const Candidate &Serial, const Sizes &Large);

/// The cycles on one thread from which several are worth starting.
inline double leastToShare(const Machine &Target) { return 4 * Target.Fork; }

} // namespace nestfold::schedule

#endif
