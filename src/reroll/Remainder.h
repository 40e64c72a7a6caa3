#ifndef NESTFOLD_REROLL_REMAINDER_H
#define NESTFOLD_REROLL_REMAINDER_H

#include "reroll/Segment.h"

namespace nestfold {

/// A loop or a block that holds one copy of an unrolled loop's computation.
/// Whether its indices and states fit on to that loop's is a separate question.
struct Remainder {
  Remainder(Body Held, llvm::ScalarEvolution &SE)
      : Code(std::move(Held)), Index(Code, SE), Run{&Code, &Index, 1} {}

  Body Code;
  Indices Index;
  Segment Run;
  /// Invariants of the unrolled loop that this one computes again for itself,
  /// perhaps with fewer flags.
  llvm::SmallVector<llvm::Instruction *, 2> Recomputed;
};

/// Null unless \p Candidate is one copy of \p Found, which is in \p Unrolled.
std::unique_ptr<Remainder> matchRemainder(Body Candidate, const Pattern &Found,
                                          const Body &Unrolled,
                                          const Facts &Known);

} // namespace nestfold

#endif
