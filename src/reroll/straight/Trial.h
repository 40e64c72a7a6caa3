#ifndef NESTFOLD_REROLL_STRAIGHT_TRIAL_H
#define NESTFOLD_REROLL_STRAIGHT_TRIAL_H

#include "reroll/straight/BackEnd.h"

#include "llvm/ADT/SetVector.h"

namespace llvm {
class GlobalValue;
} // namespace llvm

namespace nestfold::straight {

/// Measures bodies for one function with the target's own back end, in a
/// context of their own. No estimate knows what LLVM will fold, pack or spill.
class Trial {
public:
  /// If \p F is yet to be optimised, the trial does that too, together with the
  /// functions that LLVM may inline into it, and those that it may inline it
  /// into.
  Trial(llvm::Function &F, Pipeline Ahead, BackEnd &Compiler);

  /// \p Body is the function or a draft of it. Fails if the compiler reports an
  /// error, or the neighbours are past the budget.
  std::optional<Footprint> measure(llvm::Function &Body) const;
  /// The instructions that a measurement compiles.
  unsigned size() const;

private:
  void addCallers();
  void addCallees();
  bool isUsedElsewhere(const llvm::GlobalValue &Global) const;

  llvm::Function &F;
  Pipeline Ahead;
  BackEnd &Compiler;
  llvm::SetVector<const llvm::Function *> Functions;
  /// The instructions of the neighbours.
  unsigned Size = 0;
};

} // namespace nestfold::straight

#endif
