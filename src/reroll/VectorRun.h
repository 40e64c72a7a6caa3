#ifndef NESTFOLD_REROLL_VECTORRUN_H
#define NESTFOLD_REROLL_VECTORRUN_H

#include "form/Workspace.h"
#include "reroll/Pattern.h"

namespace nestfold {

/// Copies in one block that store side by side, which the SLP vectoriser cannot
/// pack because their arrays may overlap. They become a loop for the loop
/// vectoriser, and stay as its fallback.
///
///   d[0] = s[0] + 1; ... d[15] = s[15] + 1;
///       =>   if (d and s are apart, or the same) for k < 16: d[k] = s[k] + 1;
struct VectorRun {
  /// The bytes that the copies touch at constant distances from one address.
  struct Extent {
    /// The address of one access.
    const PatternNode *Anchor;
    /// Relative to the anchor in the first copy.
    int64_t Begin, End;
  };
  struct Check {
    Extent First, Second;
    /// Whether the copies may also work in place.
    bool MayCoincide;
  };

  static constexpr unsigned MaxNodes = 256;

  /// A value of the copies that has another user, or null.
  llvm::Instruction *findUsedElsewhere() const;

  Pattern Found;
  /// The instructions of all copies, in their old order.
  llvm::SmallVector<llvm::Instruction *, 0> Work = {};
  llvm::SmallVector<Check, 2> Checks = {};
  /// How many copies the vectoriser is to run at once. It may be raised to
  /// another power of two that divides their number.
  unsigned Width = 0;
};

/// Proves that no copy depends on another once the checks have passed.
Result<VectorRun> planVectorRun(Pattern Found, const Body &Code, Indices &Index,
                                const Facts &Known);
/// It splits the block after the run, so later runs must be applied first.
void applyVectorRun(const VectorRun &Run, const Body &Code, Workspace &W);

/// On the stores of a fallback, which full LTO would otherwise roll again.
inline constexpr llvm::StringLiteral FallbackMark = "nestfold.fallback";

} // namespace nestfold

#endif
