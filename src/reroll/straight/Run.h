#ifndef NESTFOLD_REROLL_STRAIGHT_RUN_H
#define NESTFOLD_REROLL_STRAIGHT_RUN_H

#include "analysis/Facts.h"
#include "reroll/straight/Listing.h"
#include "reroll/straight/Series.h"

#include <deque>
#include <memory>

namespace llvm {
class GlobalVariable;
class PHINode;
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

/// How the loop computes a value that the copies each have.
struct Operand {
  enum Source {
    Shared,  ///< `Fixed`, which is defined before the run.
    Step,    ///< The result of `Slot` in this copy.
    Carried, ///< `Inner` of the copy before, or `Fixed` in the first.
    Varying, ///< The constants of `Rule`.
    Offset,  ///< `Inner` plus `Amount`, in bytes if it is a pointer.
  } Kind;
  llvm::Type *Ty;
  llvm::Value *Fixed = nullptr;
  unsigned Slot = 0;
  /// How many copies ago `Slot` computed a carried value.
  unsigned Age = 0;
  const Operand *Inner = nullptr, *Amount = nullptr;
  std::optional<Series> Rule = {};
  unsigned Users = 1;
};

/// The proof that a window is the iterations of a loop, in their order.
struct Run {
  struct Statement {
    /// For each operand of the first copy's step; null for a block.
    llvm::SmallVector<const Operand *, 3> Inputs;
    /// What a branch out of the run passes on, for each edge and phi.
    llvm::SmallVector<std::pair<llvm::PHINode *, const Operand *>, 0> Exits;
  };

  Window Where;
  std::deque<Operand> Operands = {};
  /// By slot.
  std::vector<Statement> Statements = {};
  /// Steps that are used after the run, and their values in the last copy.
  llvm::SmallVector<std::pair<llvm::Instruction *, const Operand *>> Results =
      {};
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
