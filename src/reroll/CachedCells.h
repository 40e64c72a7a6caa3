#ifndef NESTFOLD_REROLL_CACHEDCELLS_H
#define NESTFOLD_REROLL_CACHEDCELLS_H

#include "form/Workspace.h"

#include "llvm/IR/Instructions.h"

namespace nestfold {

/// Where other loads may see a cell that a loop updates, LLVM keeps its store
/// but reads it from a phi. An inner loop cannot index phis, so this makes the
/// loop load such cells again. Unless that is kept, it is undone at the end.
class CachedCells {
public:
  /// \p L is one block, and writes only by plain stores to invariant addresses.
  CachedCells(llvm::Loop &L, Workspace &W);
  CachedCells(const CachedCells &) = delete;
  ~CachedCells();

  /// Erases the phis, once the loop has been rewritten.
  void keep();

private:
  struct Cell {
    llvm::PHINode *Phi;
    llvm::StoreInst *Store;
    llvm::LoadInst *Reload;
  };

  void reload(llvm::PHINode &Phi, llvm::StoreInst &Store);

  llvm::Loop &L;
  Workspace &W;
  llvm::SmallVector<Cell> Cells;
};

} // namespace nestfold

#endif
