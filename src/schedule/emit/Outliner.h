#ifndef NESTFOLD_SCHEDULE_EMIT_OUTLINER_H
#define NESTFOLD_SCHEDULE_EMIT_OUTLINER_H

#include "report/Roles.h"
#include "target/Machine.h"

#include "llvm/ADT/DenseMap.h"
#include "llvm/IR/DebugLoc.h"
#include "llvm/IR/PassManager.h"
#include "llvm/IR/ValueHandle.h"

namespace nestfold::schedule {

/// Whether \p A says how one function is entered, or what it is to others.
bool describesEntry(llvm::Attribute A);

/// The functions that have been made for a module, by their hash.
using MadeFunctions =
    llvm::DenseMap<uint64_t, llvm::SmallVector<llvm::WeakVH, 1>>;

/// Makes the functions to which one function hands a nest. They keep its frame
/// and its size as they were, and equal ones become one.
class Outliner {
public:
  Outliner(llvm::Function &Caller, llvm::FunctionAnalysisManager &Analyses,
           MadeFunctions &Made, bool Verify)
      : Caller(Caller), Analyses(Analyses), Made(Made), Verify(Verify) {}

  llvm::Function &caller() const { return Caller; }
  /// One whose functions hold code that is planned for \p Planned, or else no
  /// vectors.
  Outliner forMachine(const Machine *Planned) const {
    Outliner Other = *this;
    Other.Target = Planned;
    return Other;
  }

  /// An empty function that is compiled as the caller is.
  llvm::Function &create(llvm::FunctionType *Ty, llvm::StringRef Suffix) const;

  /// Gives \p F, which has no arguments, one for each of the caller's values
  /// that it uses, and adds those to \p Values. Returns what replaces it.
  llvm::Function &capture(llvm::Function &F,
                          llvm::SmallVectorImpl<llvm::Value *> &Values) const;

  /// Cleans up \p F, whose debug locations are still the caller's. Returns it,
  /// or an equal function in its place.
  llvm::Function &finish(llvm::Function &F, const llvm::DebugLoc &Nest) const;

private:
  llvm::Function &Caller;
  llvm::FunctionAnalysisManager &Analyses;
  MadeFunctions &Made;
  bool Verify;
  const Machine *Target = nullptr;
};

} // namespace nestfold::schedule

#endif
