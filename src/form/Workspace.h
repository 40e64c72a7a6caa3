#ifndef NESTFOLD_FORM_WORKSPACE_H
#define NESTFOLD_FORM_WORKSPACE_H

#include "analysis/Facts.h"
#include "form/FormUpdater.h"
#include "report/Remarks.h"

#include "llvm/ADT/STLFunctionalExtras.h"
#include "llvm/IR/PassManager.h"

namespace nestfold {

/// All that a transformation is given to work on one function.
struct Workspace {
  const Facts &Known;
  FormUpdater &Form;
  Remarks &Report;
  /// Apply every legal rewrite, whatever it gains.
  bool Force;
  /// Asked before each rewrite; false when opt-bisect skips it.
  llvm::function_ref<bool(const llvm::Loop &)> MayRewrite;
  /// Mark rewritten paths for tests; see form/Trace.h.
  bool Trace = false;
  /// Make the program count what its guards find; see form/GuardCounts.h.
  bool CountsGuards = false;
  /// For running LLVM's passes on a function that a rewrite has made.
  llvm::FunctionAnalysisManager *Analyses = nullptr;
};

} // namespace nestfold

#endif
