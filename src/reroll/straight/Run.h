#ifndef NESTFOLD_REROLL_STRAIGHT_RUN_H
#define NESTFOLD_REROLL_STRAIGHT_RUN_H

#include "analysis/Facts.h"
#include "reroll/Pattern.h"
#include "reroll/straight/Listing.h"

namespace llvm {
class GlobalVariable;
} // namespace llvm

namespace nestfold::straight {

/// `Copies` ranges of `Period` steps each, one after another. A slot is a
/// position within a copy.
struct Window {
  unsigned Begin, Period, Copies;

  auto operator<=>(const Window &) const = default;
  unsigned end() const { return Begin + Period * Copies; }
  unsigned position(unsigned Copy, unsigned Slot) const {
    return Begin + Copy * Period + Slot;
  }
};

/// The most copies through which a value is carried.
constexpr unsigned OldestValue = 16;

/// How many copies ago a step computed \p N, if that is carried.
inline unsigned ageOf(const PatternNode &N) {
  return N.Kind == PatternNode::Carried ? 1 + ageOf(*N.Operands.front()) : 0;
}

/// The proof that a window is the iterations of a loop, in their order.
struct Run {
  Window Where;
  /// It has one operation for each slot.
  Pattern Found;
  /// Steps that are used after the run, and their values in the last copy.
  llvm::SmallVector<std::pair<llvm::Instruction *, const PatternNode *>>
      Results = {};
  /// Offsets with other users, which move before the loop or after it. The
  /// last comes first.
  llvm::SmallVector<llvm::Instruction *, 0> Hoisted = {}, Sunk = {};
};

struct Match {
  /// Null if the window is no run.
  std::unique_ptr<Run> Found;
  /// Otherwise, no more than this many of its first copies can be one.
  unsigned Usable = 0;
  /// About how many steps had their operands compared.
  unsigned Work = 0;
};

/// Takes time linear in the size of \p Where, and changes no instruction.
Match matchRun(const Listing &Code, Window Where, const Facts &Known);

/// Replaces \p R with a loop, and adds the tables that it makes to \p Tables.
/// It updates no analysis.
void emitLoop(const Run &R, Listing &Code,
              llvm::SmallVectorImpl<llvm::GlobalVariable *> &Tables,
              bool Trace);

/// On the loops that `emitLoop` makes.
inline constexpr llvm::StringLiteral RolledMark = "nestfold.rolled";

} // namespace nestfold::straight

#endif
