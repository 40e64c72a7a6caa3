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
class MemIntrinsic;
class PHINode;
class StoreInst;
class Use;
} // namespace llvm

namespace nestfold {

/// Loops that each hold just the next, down to an innermost one. Each has one
/// exit test, and only the innermost has effects, apart from cells and row
/// calls.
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
  /// Whether the innermost loop \p L has row calls and no other effects.
  static bool onlyCallsRows(const llvm::Loop &L);
  /// \p Blocks is the scope of \p Outer. With \p CallsOnly, the innermost loop
  /// must pass `onlyCallsRows`.
  static Result<Band> from(llvm::Loop &Outer, const Scope &Blocks,
                           const Facts &Known, bool CallsOnly);

  /// Outermost first.
  llvm::ArrayRef<Level> levels() const { return Levels; }
  /// Those that will run once.
  llvm::ArrayRef<Level> outerLevels() const {
    return levels().drop_back(!CallsOnly);
  }
  const Level &inner() const { return Levels.back(); }
  llvm::Loop &outermost() const { return *Levels.front().L; }

  /// Calls to memset, memcpy and memmove that each stand for a row. One call
  /// will do for all rows.
  llvm::ArrayRef<llvm::MemIntrinsic *> rowCalls() const { return RowCalls; }
  bool isRowCall(const llvm::Instruction &I) const;
  /// Whether the rows are calls alone, so that no loop will be left.
  bool isCallsOnly() const { return CallsOnly; }
  /// Whether \p I will be in the flat loop.
  bool repeats(const llvm::Instruction &I) const;

  llvm::ArrayRef<Cell> cells() const { return Cells; }
  bool belongsToCell(const llvm::Instruction &I) const;

  /// The level whose header holds \p I, if that is a phi.
  const Level *levelOfPhi(const llvm::Instruction &I) const;
  /// Whether \p I is in the header of a loop that will run once.
  bool isOuterPhi(const llvm::Instruction &I) const;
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
  /// loop, round that loop where a guard skips it, into the operation that adds
  /// that loop's subtotal, or out of its own.
  bool onlyForwards(const llvm::Use &U) const {
    return ForwardingUses.contains(&U);
  }
  /// The operations of sums whose terms the flat loop groups differently.
  llvm::ArrayRef<llvm::Instruction *> regrouped() const { return Regrouped; }
  /// Whether \p I holds the sum of one row, and will hold that of all so far.
  bool isSubtotal(const llvm::Instruction &I) const {
    return Subtotals.contains(&I);
  }

private:
  struct Inputs;

  explicit Band(const Facts &Known) : Known(&Known) {}

  std::optional<Refusal> addLevel(llvm::Loop &L);
  std::optional<Refusal> orderBlocks(const Scope &Blocks);
  std::optional<Refusal> checkEffects(const Scope &Blocks) const;
  void findRowCalls(const Scope &Blocks);

  // Carrying.cpp
  bool collectInputs(const llvm::Use &U, const llvm::BasicBlock &From,
                     size_t Depth, Inputs &Found) const;
  void followCarried(llvm::PHINode &Phi, size_t Depth);
  void followSubtotal(llvm::PHINode &Total, const llvm::Value &Folded,
                      size_t Depth);
  void findCells();

  const Facts *Known;
  llvm::SmallVector<Level, 3> Levels;
  llvm::SmallVector<Cell, 1> Cells;
  llvm::SmallVector<llvm::MemIntrinsic *, 1> RowCalls;
  bool CallsOnly = false;
  /// The blocks of the outer loops that can run after the loop inside.
  llvm::SmallPtrSet<const llvm::BasicBlock *, 8> After;
  llvm::SmallPtrSet<const llvm::PHINode *, 8> Carried;
  llvm::SmallPtrSet<const llvm::Use *, 8> ForwardingUses;
  llvm::SmallVector<llvm::Instruction *, 0> Regrouped;
  llvm::SmallPtrSet<const llvm::Instruction *, 8> Subtotals;
};

} // namespace nestfold

#endif
