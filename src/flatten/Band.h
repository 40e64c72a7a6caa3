#ifndef NESTFOLD_FLATTEN_BAND_H
#define NESTFOLD_FLATTEN_BAND_H

#include "analysis/Facts.h"
#include "analysis/Scope.h"
#include "report/Refusal.h"

#include "llvm/ADT/SmallPtrSet.h"

namespace llvm {
class BranchInst;
class Instruction;
class LoadInst;
class PHINode;
class StoreInst;
class Use;
} // namespace llvm

namespace nestfold {

/// Loops that each hold just the next, down to an innermost one. Each has one
/// exit test, and only the innermost has effects, apart from cells.
class Band {
public:
  struct Level {
    llvm::Loop *L;
    llvm::BranchInst *Test;
    /// Whether the test comes before the body, as in a loop that is not
    /// rotated. The body then runs once less than the header.
    bool TestsFirst;

    llvm::BasicBlock &exit() const;
  };

  /// A variable in memory, such as `*sum`, that LICM keeps in a register for
  /// one row at a time. Unless something else touches it, that can be all rows.
  struct Cell {
    /// Runs behind each row, or in each iteration.
    llvm::StoreInst *Store;
    /// Starts the next row with what was stored. Null if nothing does.
    llvm::LoadInst *Load;
  };

  static constexpr unsigned MaxDepth = 15;

  /// A quick test, which \p Outer must pass before `from`.
  static std::optional<Refusal> whyNotAChain(const llvm::Loop &Outer);
  /// \p Blocks is the scope of \p Outer.
  static Result<Band> from(llvm::Loop &Outer, const Scope &Blocks,
                           const Facts &Known);

  /// Outermost first.
  llvm::ArrayRef<Level> levels() const { return Levels; }
  llvm::ArrayRef<Level> outerLevels() const { return levels().drop_back(); }
  const Level &inner() const { return Levels.back(); }
  llvm::Loop &outermost() const { return *Levels.front().L; }

  llvm::ArrayRef<Cell> cells() const { return Cells; }
  bool belongsToCell(const llvm::Instruction &I) const;

  /// The level whose header holds \p I, if that is a phi.
  const Level *levelOfPhi(const llvm::Instruction &I) const;
  bool isTest(const llvm::Instruction &I) const;
  /// Whether the innermost loop runs \p I once less than its body.
  bool followsLastTest(const llvm::Instruction &I) const;
  /// Whether \p Block, in an outer loop, is behind the loop inside.
  bool followsRow(const llvm::BasicBlock &Block) const;

  /// Whether a header phi starts each run of its loop with the value at which
  /// the run before ended, as a sum over the whole nest does.
  bool isCarried(const llvm::PHINode &Phi) const {
    return Carried.contains(&Phi);
  }
  /// Whether \p U only passes a carried phi of an outer loop on: into the next
  /// loop, round that loop where a guard skips it, or out of its own.
  bool handsOver(const llvm::Use &U) const { return HandOvers.contains(&U); }

private:
  struct Inputs;

  explicit Band(const Facts &Known) : Known(&Known) {}

  std::optional<Refusal> addLevel(llvm::Loop &L);
  std::optional<Refusal> orderBlocks(const Scope &Blocks);
  std::optional<Refusal> checkEffects(const Scope &Blocks) const;
  bool collectInputs(const llvm::Use &U, const llvm::BasicBlock &From,
                     size_t Depth, Inputs &Found) const;
  void followCarried(llvm::PHINode &Phi, size_t Depth);
  void findCells();

  const Facts *Known;
  llvm::SmallVector<Level, 3> Levels;
  llvm::SmallVector<Cell, 1> Cells;
  /// The blocks of the outer loops that can run after the loop inside.
  llvm::SmallPtrSet<const llvm::BasicBlock *, 8> After;
  llvm::SmallPtrSet<const llvm::PHINode *, 8> Carried;
  llvm::SmallPtrSet<const llvm::Use *, 8> HandOvers;
};

} // namespace nestfold

#endif
