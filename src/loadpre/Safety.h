#ifndef NESTFOLD_LOADPRE_SAFETY_H
#define NESTFOLD_LOADPRE_SAFETY_H

#include "loadpre/Events.h"

#include <map>

namespace nestfold {

/// Says where the cells of a window may be loaded ahead of the original loop.
class Safety {
public:
  Safety(const Window &W, const BodyGraph &Graph, const Events &NodeEvents,
         const Accesses &Memory);

  /// How the slots get their first values, before the loop.
  struct Preload {
    Slots Possible = 0;
    /// Those whose own cell is sure to be readable.
    Slots Exact = 0;
    /// The others are first read by the load of `Slot`, some iterations on. If
    /// the loop is shorter, they are filled from the last cell that it reads.
    struct Clamp {
      unsigned Slot;
      Polynomial LastIteration;
    };
    std::map<unsigned, Clamp> Clamps;
    /// Whether a cell is loaded that the loop may never touch.
    bool Speculates = false;
  };

  /// Call it once, before the questions below.
  Preload planPreload(Slots Wanted, AssumptionPolicy &Policy,
                      Assumptions &Into);

  /// What may be loaded on the edge between two nodes.
  Slots onEdge(unsigned From, unsigned To) const;
  /// What may be loaded there provided that the latch will not leave the loop.
  Slots onEdgeIfContinuing(unsigned From, unsigned To) const;
  /// What may be loaded just after a testable store.
  Slots after(const Event &Store) const { return AfterStore.lookup(Store.I); }

private:
  void findAnticipated();
  void findNeededNext();
  void findReadable(Slots AtEntry);
  bool runsAllIterations() const;
  bool preloadFromLoad(unsigned Slot, Preload &Plan, AssumptionPolicy &Policy,
                       Assumptions &Into) const;

  const Window &W;
  const BodyGraph &Graph;
  const Events &NodeEvents;
  const Accesses &Memory;
  const Facts &Known;

  /// At the start of each node: every path touches the cell,
  llvm::SmallVector<Slots> Anticipated;
  /// or every path gets to the latch first, and the next iteration touches it.
  llvm::SmallVector<Slots> NeededNext;
  /// At the end of each node: it has been touched, and not freed since.
  llvm::SmallVector<Slots> Readable;
  llvm::SmallDenseMap<const llvm::Instruction *, Slots> AfterStore;
};

/// The instructions to repeat at the end of \p Block, operands first, to learn
/// whether the latch of \p L will leave the loop. Missing if it is too early
/// to tell.
std::optional<llvm::SmallVector<llvm::Instruction *>>
exitTestToRepeat(const llvm::Loop &L, const llvm::BasicBlock &Block,
                 const llvm::DominatorTree &DT);

} // namespace nestfold

#endif
