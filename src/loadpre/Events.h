#ifndef NESTFOLD_LOADPRE_EVENTS_H
#define NESTFOLD_LOADPRE_EVENTS_H

#include "loadpre/AssumptionPolicy.h"
#include "loadpre/Windows.h"

namespace nestfold {

/// What one instruction does to the cells of a window.
struct Event {
  llvm::Instruction *I;
  Slots Loads = 0;
  Slots Stores = 0;
  /// It may change these to values that we do not have.
  Slots Clobbers = 0;
  /// It is a store that probably misses them, which a test after it can tell.
  bool Testable = false;
  /// It may free or unmap them, or be what makes them readable.
  bool Remaps = false;
  /// What follows it may never run.
  bool Stops = false;
};

/// For each node of a body, its events in order.
using Events = llvm::SmallVector<llvm::SmallVector<Event, 4>, 0>;

/// Finds out how each write and each call of the loop bears on \p W.
///
/// A register stands for whichever cell is in its slot now. So a write matters
/// only if it hits the window where that stands in the same iteration.
Events findEvents(const Window &W, const BodyGraph &Graph,
                  const Accesses &Memory, AssumptionPolicy &Policy,
                  Assumptions &Into);

/// The instructions outside \p W, effects aside, that may read its one cell.
llvm::SmallVector<llvm::Instruction *>
findReaders(const Window &W, const BodyGraph &Graph, const Accesses &Memory,
            AssumptionPolicy &Policy, Assumptions &Into);

} // namespace nestfold

#endif
