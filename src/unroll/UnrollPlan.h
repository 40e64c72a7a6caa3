#ifndef NESTFOLD_UNROLL_UNROLLPLAN_H
#define NESTFOLD_UNROLL_UNROLLPLAN_H

#include "analysis/Facts.h"
#include "report/Refusal.h"

namespace llvm {
class BasicBlock;
class Loop;
class SCEV;
} // namespace llvm

namespace nestfold {

struct UnrollRequest {
  /// Copies of the body; 0 unrolls fully.
  unsigned Count;
};

/// What is known of one exit test in the copies of the body.
struct KnownExit {
  llvm::BasicBlock *Test;
  llvm::BasicBlock *Exit;
  /// Only a copy K with K % Period == Phase can leave here. That is none if
  /// Phase equals Period.
  unsigned Period;
  unsigned Phase;
  /// Such a copy does leave.
  bool IsCertain = false;

  bool mayLeaveFrom(unsigned Copy) const { return Copy % Period == Phase; }
};

struct UnrollPlan {
  llvm::Loop *Target;
  unsigned Copies;
  /// No loop is left.
  bool IsFull;
  llvm::SmallVector<KnownExit, 2> Exits = {};
  /// If not null, the unrolled loop runs the whole rounds that fit in this many
  /// iterations, and a copy of the original loop runs the rest.
  const llvm::SCEV *SafeIterations = nullptr;
  /// The most instructions that the function gains.
  uint64_t Growth = 0;
};

/// A pragma on \p L overrides \p Request.
Result<UnrollPlan> planUnroll(llvm::Loop &L, UnrollRequest Request,
                              const Facts &Known);

bool hasUnrollPragma(const llvm::Loop &L);

} // namespace nestfold

#endif
