#ifndef NESTFOLD_SCHEDULE_DELAY_ELIMINATION_H
#define NESTFOLD_SCHEDULE_DELAY_ELIMINATION_H

#include "analysis/GuardPlan.h"
#include "form/Workspace.h"
#include "schedule/delay/Matrix.h"
#include "schedule/emit/Outliner.h"
#include "schedule/extract/Draft.h"

#include "llvm/ADT/MapVector.h"

namespace nestfold::delay {

inline constexpr llvm::StringLiteral PassName = "nestfold-delay";

/// A loop that exchanges two rows cell by cell, up to their ends.
struct Exchange {
  llvm::Loop *L;
  std::array<Cell, 2> Rows;
};

/// A loop of steps, each of which has one update:
///
///   for r = k + 1 .. LastRow: for c = k .. LastColumn:
///     a[r][c] = f(a[r][c], a[k][c], a multiplier that does not change with c)
///
/// The two loops may stand in either order.
struct Elimination {
  enum class Operand { Target, Pivot, Multiplier, Input };

  const Accesses &Memory;
  llvm::Loop &Steps, &Rows, &Columns;
  const Access &Store;
  Matrix Cells;
  Polynomial LastRow = {}, LastColumn = {};

  /// What `f` reads, and its instructions, with operands before their users.
  llvm::MapVector<llvm::Value *, Operand> Operands = {};
  llvm::SetVector<llvm::Instruction *> Formula = {};
  llvm::Value *Multiplier = nullptr;
  /// Where the multiplier is, if the loop over columns loads it.
  std::optional<Polynomial> MultiplierAddress = {};
  /// The pivots' row of a table, if that was loaded before the update.
  llvm::Value *PivotRow = nullptr;
  /// Whether the update finds that row by its number, or does that too.
  bool NumbersPivotRow = false;
  /// Whether a row may be left out, as for a multiplier of zero.
  bool MaySkipRows = false;

  llvm::SmallVector<Exchange, 1> Exchanges = {};
  /// Whether data decides which rows it takes, or when it ends.
  bool DependsOnData = false;
  /// What the first update checks of a table, once it is known to be readable.
  llvm::SmallVector<std::pair<extract::RowRanges, extract::RowRanges>, 0>
      DisjointRows = {};
  Assumptions Needs = {};

  Counters &values() const { return Memory.counters(); }
  Polynomial step() const { return Polynomial(values().counter(Steps)); }
  bool hasColumnsInside() const { return Columns.getParentLoop() == &Rows; }
  llvm::Loop &outer() const { return hasColumnsInside() ? Rows : Columns; }
  llvm::Loop &inner() const { return hasColumnsInside() ? Columns : Rows; }
};

/// How the work is cut up.
struct Panels {
  /// The steps that are put off together, and the columns that stay current.
  int64_t Width;
  /// The fewest rows, and columns, beyond a panel for which one is begun.
  int64_t Beyond;
  /// The fewest rows and columns of a matrix that gains.
  int64_t Least;
};

/// The bytes of working memory: the log, and then a copy of a table's entries.
Polynomial workingBytes(const Elimination &E, const Panels &Size);

/// Checks.cpp: how often \p L takes its backedge, given that its checks pass.
/// It then goes on to `blockAfter`.
std::optional<Polynomial>
assumeFullCourse(Counters &Values, const llvm::Loop &L, Assumptions &Into);
llvm::BasicBlock &blockAfter(const llvm::Loop &L);

/// Update.cpp: \p Store as the update of an elimination, with the loop
/// \p Columns as that over the columns.
std::optional<Elimination> findUpdate(const Accesses &Memory,
                                      const Access &Store, llvm::Loop &Columns);

/// Separate.cpp: finds the exchanges of \p E, and sees to it that nothing else
/// meets a cell whose updates are pending.
std::optional<Refusal> separatePending(Elimination &E);

/// The functions that apply a log: first to the rows of its own pivots, and
/// then to those below. Their arguments are:
///
///   the first pending cell and the long stride, or else the entry of its row
///   and its offset there; that row's first multiplier, the bytes to its next,
///   and their number; the last row and the last column, counted from that
///   cell; and the inputs of the formula.
using CatchUp = std::array<llvm::Function *, 2>;

/// CatchUp.cpp: writes and schedules them. Missing if they would not be faster
/// than the loops that they replace.
std::optional<CatchUp>
emitCatchUp(const Elimination &E, const Panels &Size,
            const schedule::Outliner &Out, Workspace &W,
            llvm::function_ref<void(Workspace &)> Schedule);

/// Rewrite.cpp: makes the loop of \p E keep a log, where \p Guard passes.
void delayUpdates(const Elimination &E, const Panels &Size,
                  const GuardPlan &Guard, const CatchUp &Apply,
                  const schedule::Outliner &Out, Workspace &W);

} // namespace nestfold::delay

#endif
