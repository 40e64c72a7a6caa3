#include "analysis/Facts.h"

#include "llvm/Analysis/AliasAnalysis.h"
#include "llvm/Analysis/AssumptionCache.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/ScalarEvolution.h"
#include "llvm/Analysis/TargetLibraryInfo.h"
#include "llvm/Analysis/TargetTransformInfo.h"
#include "llvm/IR/Dominators.h"

using namespace llvm;

namespace nestfold {

Facts gatherFacts(Function &F, FunctionAnalysisManager &Analyses) {
  return {F,
          F.getDataLayout(),
          Analyses.getResult<DominatorTreeAnalysis>(F),
          Analyses.getResult<LoopAnalysis>(F),
          Analyses.getResult<ScalarEvolutionAnalysis>(F),
          Analyses.getResult<AAManager>(F),
          Analyses.getResult<AssumptionAnalysis>(F),
          Analyses.getResult<TargetIRAnalysis>(F),
          Analyses.getResult<TargetLibraryAnalysis>(F)};
}

} // namespace nestfold
