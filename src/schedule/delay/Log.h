#ifndef NESTFOLD_SCHEDULE_DELAY_LOG_H
#define NESTFOLD_SCHEDULE_DELAY_LOG_H

#include "form/Expander.h"
#include "schedule/delay/Elimination.h"
#include "schedule/emit/CodeBuilder.h"

namespace nestfold::delay {

/// The run-time record of the updates that are pending. It lives in a slot of
/// the pool, and holds each row's multipliers for the steps of one panel.
///
/// Applying it early is always right, so that is the answer to all surprises:
/// a step or a row without an update, a row that is not pending, a table that
/// has not just exchanged two entries. Without a slot, the updates run in full.
class Log {
public:
  /// A function, with the values of the caller that it takes.
  struct Routine {
    llvm::Function *Callee;
    llvm::SmallVector<llvm::Value *> Arguments;

    llvm::Value *call(llvm::IRBuilderBase &B) const {
      return B.CreateCall(Callee, Arguments);
    }
  };

  /// \p B stands in the preheader of the steps, whose counter \p Expand knows.
  Log(const Elimination &E, const Panels &Size, const CatchUp &Apply,
      const schedule::Outliner &Out, Expander &Expand, llvm::IRBuilderBase &B,
      bool Trace);

  /// Makes the columns up to the step's own current.
  Routine beforeStep();
  /// Returns the last iteration for the loop over columns, the place for the
  /// first row's multiplier, and the bytes from each such place to the next.
  Routine beforeUpdate();
  /// If rows may be skipped: before the one that is number \p Row in its
  /// update, and once more after the last. Returns whether updates are still
  /// put off.
  Routine beforeRow(const Polynomial &Row);
  /// Where the multipliers go while nothing is put off.
  llvm::Value *scrap(llvm::IRBuilderBase &B) { return place(B, Scrap); }
  Routine beforeExchange(const Exchange &Swap);
  /// Applies what is pending, and gives the slot back for good.
  const Routine &close() const { return Finish; }

private:
  using Builder = schedule::CodeBuilder;
  /// The first pending step, or -1 once the log is closed; their number; how
  /// many rows the last of them has logged; and the slot, which may be null.
  enum Field { First, Count, Logged, Block, Flag, Scrap };

  Routine define(llvm::StringRef Suffix, llvm::Type *Result,
                 llvm::function_ref<llvm::Value *(Builder &)> Body);
  llvm::Value *index(Builder &B, const Polynomial &P);
  llvm::Value *place(llvm::IRBuilderBase &B, Field Which);
  llvm::Value *get(Builder &B, Field Which);
  llvm::Value *multiplierOf(Builder &B, llvm::Value *Row, llvm::Value *Step);
  llvm::Value *ownEntryOf(Builder &B, llvm::Value *Row);
  llvm::Value *ownRow(Builder &B, llvm::Value *Row);
  llvm::Value *currentRow(Builder &B, llvm::Value *Row);

  void apply(Builder &B, llvm::Value *Skipped, llvm::Value *Steps,
             llvm::Value *LastRow);
  void flushUnlessNext(Builder &B);
  void open(Builder &B, llvm::BasicBlock &Failed);
  void followTable(Builder &B, llvm::BasicBlock &Failed);
  void exchange(Builder &B, llvm::Value *One, llvm::Value *Other);
  llvm::Value *numberOf(Builder &B, const Cell &At, llvm::Value *FirstPending);

  const Elimination &E;
  const Panels &Size;
  const CatchUp &Apply;
  const schedule::Outliner &Out;
  Expander &Expand;
  bool Trace;
  llvm::AllocaInst *State;
  Routine Flush, Finish;
};

} // namespace nestfold::delay

#endif
