#ifndef NESTFOLD_FORM_GUARDCOUNTS_H
#define NESTFOLD_FORM_GUARDCOUNTS_H

#include "form/Workspace.h"

#include "llvm/IR/IRBuilder.h"

namespace nestfold {

/// Under -nestfold-count-guards, counts how a guard turns out, and has the
/// program print that when it ends. Otherwise it emits nothing.
class GuardCounts {
public:
  /// \p Pass names the rewrite that the guard of \p Nest protects.
  GuardCounts(const llvm::Loop &Nest, Workspace &W, llvm::StringRef Pass);
  /// For a guard of code that is no loop. \p Start may be null.
  GuardCounts(const llvm::DILocation *Start, Workspace &W,
              llvm::StringRef Pass);
  GuardCounts(const GuardCounts &) = delete;
  ~GuardCounts();

  bool areWanted() const { return !Title.empty(); }
  void entered(llvm::IRBuilderBase &B) { add(B, Entries, *B.getTrue()); }
  void passed(llvm::IRBuilderBase &B, llvm::Value &Holds) {
    add(B, Passes, Holds);
  }
  /// \p Condition completes "failed on".
  void checked(llvm::IRBuilderBase &B, llvm::StringRef Condition,
               llvm::Value &Holds);

private:
  void add(llvm::IRBuilderBase &B, llvm::GlobalVariable *&Counter,
           llvm::Value &Happened);

  llvm::Module &Unit;
  std::string Title;
  llvm::GlobalVariable *Entries = nullptr, *Passes = nullptr;
  llvm::SmallMapVector<llvm::StringRef, llvm::GlobalVariable *, 4> Failures;
};

} // namespace nestfold

#endif
