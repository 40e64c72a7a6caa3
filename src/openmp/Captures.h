#ifndef NESTFOLD_OPENMP_CAPTURES_H
#define NESTFOLD_OPENMP_CAPTURES_H

#include "llvm/IR/PassManager.h"

namespace nestfold {

/// A parallel region gets its sizes and pointers by reference, so each store
/// seems to change them. This marks as `noalias` those that no thread can write
/// while the region runs. Its loops then look as they do without OpenMP.
struct MarkCapturesPass : llvm::PassInfoMixin<MarkCapturesPass> {
  llvm::PreservedAnalyses run(llvm::Module &M, llvm::ModuleAnalysisManager &);
  void printPipeline(llvm::raw_ostream &OS,
                     llvm::function_ref<llvm::StringRef(llvm::StringRef)>) {
    OS << Name;
  }
  static constexpr llvm::StringLiteral Name = "nestfold-mark-captures";
};

} // namespace nestfold

#endif
