#ifndef NESTFOLD_LOADPRE_PLACEMENT_H
#define NESTFOLD_LOADPRE_PLACEMENT_H

#include "loadpre/Safety.h"

namespace llvm {
class StoreInst;
} // namespace llvm

namespace nestfold {

/// Which loads of one window go, and where its cells are loaded instead.
struct WindowPlan {
  /// Loads on a path that has lost values which the other paths still hold.
  struct EdgeReload {
    llvm::BasicBlock *From;
    llvm::BasicBlock *To;
    Slots Always;
    /// These only if the latch is going to stay in the loop.
    Slots IfContinuing;
    double Frequency;
  };

  /// A store that stands in for those of a fixed cell: ahead of an instruction,
  /// or in an exit block. Ahead of a tested store, it is needed only on a hit.
  struct WriteBack {
    llvm::Instruction *Before;
    llvm::BasicBlock *Exit;
    /// If not, a flag must tell whether the original has stored anything.
    bool Always;
  };

  const Window *W;
  llvm::SmallVector<Window::Member, 4> Removed = {};
  /// The slots that cross the backedge in registers.
  Slots Carried = 0;
  Safety::Preload Start = {};
  llvm::SmallVector<EdgeReload, 0> Reloads = {};
  /// The cell is reloaded after each of these that turns out to have hit it.
  llvm::SmallVector<llvm::StoreInst *, 1> TestedStores = {};
  /// All that may overwrite a cell.
  llvm::SmallVector<llvm::Instruction *, 2> Clobbers = {};
  /// If there are any, the window's own stores go.
  llvm::SmallVector<WriteBack, 0> WriteBacks = {};
  Assumptions Needs = {};
};

/// Finds the loads of \p W whose value is known on most paths that reach them,
/// and can be loaded safely on the others.
Result<WindowPlan> placeLoads(const Window &W, const BodyGraph &Graph,
                              const Accesses &Memory, AssumptionPolicy &Policy,
                              bool MaySplitBackedge);

} // namespace nestfold

#endif
