#ifndef NESTFOLD_REROLL_STRAIGHT_FINISH_H
#define NESTFOLD_REROLL_STRAIGHT_FINISH_H

#include "llvm/IR/PassManager.h"

namespace llvm {
class LoopInfo;
} // namespace llvm

namespace nestfold::straight {

/// If \p F has rolled loops, keeps the back end from giving it what the copies
/// did not have: a routine for shifts, or a branch or an address that depends
/// on data. Returns whether it changed an instruction.
bool finishRolledLoops(llvm::Function &F, const llvm::LoopInfo &Loops);

/// Does so for what inlining and simplifying have brought since the rolling.
struct FinishRolledPass : llvm::PassInfoMixin<FinishRolledPass> {
  llvm::PreservedAnalyses run(llvm::Function &F,
                              llvm::FunctionAnalysisManager &Analyses);
  void printPipeline(llvm::raw_ostream &OS,
                     llvm::function_ref<llvm::StringRef(llvm::StringRef)>) {
    OS << Name;
  }
  static bool isRequired() { return true; }
  static constexpr llvm::StringLiteral Name = "nestfold-finish-rolled";
};

} // namespace nestfold::straight

#endif
