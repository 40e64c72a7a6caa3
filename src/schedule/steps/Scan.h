#ifndef NESTFOLD_SCHEDULE_STEPS_SCAN_H
#define NESTFOLD_SCHEDULE_STEPS_SCAN_H

#include "schedule/steps/Steps.h"

/// Makes loops from constraints, for the steps that need new ones.
namespace nestfold::schedule {

/// Loops that visit each solution of a system once.
struct Scan {
  /// The constraints on none of their variables.
  Constraints Outside;
  /// From the outermost, and with empty bodies.
  llvm::SmallVector<For, 0> Loops;

  /// The loops around \p Body, under `Outside`.
  Block around(Kernel &K, BlockRef Body) const;
};

/// Scans \p All in the order of \p Variables, where \p Known holds.
std::optional<Scan> scan(Kernel &K, Constraints All,
                         llvm::ArrayRef<Variable> Variables,
                         const Constraints &Known);

/// When \p S runs for some value of each loop around it from node number \p
/// From on, other than those \p Kept. \p Also must hold as well. Missing unless
/// constraints can say that exactly.
std::optional<Constraints> whenItRuns(Kernel &K, const Statement &S,
                                      size_t From,
                                      llvm::ArrayRef<Variable> Kept = {},
                                      const Constraints &Also = {});

/// Loops that visit just the cells that \p A of \p S does while its nodes from
/// number \p From on run. There is one loop for each subscript.
std::optional<Scan> scanCells(Plan &P, const Statement &S, const Access &A,
                              size_t From);

/// A buffer for values of \p Ty, with \p Sizes cells along its axes.
const Array &makeBuffer(Plan &P, llvm::StringRef Stem, llvm::Type *Ty,
                        llvm::ArrayRef<Polynomial> Sizes);
Access cellOf(const Kernel &K, const Array &Buffer,
              llvm::ArrayRef<Polynomial> Subscripts);

/// `To = From`, with the debug location of \p Near.
const Assign *makeCopy(Kernel &K, const Access &To, const Access &From,
                       const Statement &Near);

/// A window that holds subscript number \p Axis of all the accesses to \p Of in
/// \p Body, while their nodes from number \p From on run.
std::optional<Window> windowOfAxis(Kernel &K, llvm::ArrayRef<Statement> Body,
                                   const Array &Of, size_t Axis, size_t From);

/// The statement and the access that \p Number names; null if it names none.
std::pair<const Statement *, const Access *>
lookUp(llvm::ArrayRef<Statement> Body, AccessNumber Number);

} // namespace nestfold::schedule

#endif
