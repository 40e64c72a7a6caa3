#ifndef NESTFOLD_FORM_WORKSPACE_H
#define NESTFOLD_FORM_WORKSPACE_H

#include "analysis/Facts.h"
#include "form/FormUpdater.h"
#include "report/Remarks.h"

#include "llvm/IR/PassManager.h"

namespace nestfold {

/// All that a transformation is given to work on one function.
struct Workspace {
  /// Asked before each rewrite; false when opt-bisect skips it.
  bool mayRewrite(const llvm::Loop &L) const;
  bool mayRewrite(llvm::StringRef What) const;

  /// Empty for a part of a rewrite that opt-bisect has already allowed.
  llvm::StringRef Pass;
  const Facts &Known;
  FormUpdater &Form;
  Remarks &Report;
  /// Apply every legal rewrite, whatever it gains.
  bool Force;
  /// Mark rewritten paths for tests; see form/Trace.h.
  bool Trace = false;
  /// Make the program count what its guards find; see form/GuardCounts.h.
  bool CountsGuards = false;
  /// For running LLVM's passes on a function that a rewrite has made.
  llvm::FunctionAnalysisManager *Analyses = nullptr;
};

/// Whether opt-bisect lets \p Pass rewrite \p What in \p F.
bool passesBisection(llvm::StringRef Pass, llvm::StringRef What,
                     const llvm::Function &F);

} // namespace nestfold

#endif
