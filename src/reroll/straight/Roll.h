#ifndef NESTFOLD_REROLL_STRAIGHT_ROLL_H
#define NESTFOLD_REROLL_STRAIGHT_ROLL_H

#include "analysis/Facts.h"
#include "report/Remarks.h"
#include "reroll/straight/BackEnd.h"

#include "llvm/ADT/STLFunctionalExtras.h"
#include "llvm/IR/PassManager.h"

namespace nestfold {

/// What the function has been through.
enum class RollStage {
  /// Nothing but the front end, so the copies are still alike. LLVM's whole
  /// pipeline follows.
  Source,
  /// The whole pipeline, so the copies that inlining makes are there too.
  Optimized,
};

struct RollRequest {
  RollStage Stage;
  llvm::FunctionAnalysisManager &Analyses;
  llvm::function_ref<Facts(llvm::Function &)> FactsOf;
  Remarks &Report;
  straight::BackEnd &Compiler;
  /// Asked once, before the function changes.
  llvm::function_ref<bool()> MayRewrite;
  bool Force, Trace;
  /// Whether a user has placed the pass, so that no other of ours need follow.
  bool IsAlone;
};

/// Turns straight-line code that repeats itself into loops, if the back end
/// then makes fewer bytes of the function. Returns whether it changed.
///
///   send(0x12, a[0]); send(0x3a, a[1]); send(0x17, a[2]); ...
///       =>   for (i = 0; i < n; i++) send(table[i], a[i]);
///
/// A `Listing` shows where kinds of instruction recur, `matchRun` proves that
/// their operands follow rules, and `emitLoop` rewrites a `Draft` of the
/// function. A `Trial` then compiles both.
bool rollStraightCode(llvm::Function &F, const RollRequest &Request);

} // namespace nestfold

#endif
