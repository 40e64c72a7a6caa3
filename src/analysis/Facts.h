#ifndef NESTFOLD_ANALYSIS_FACTS_H
#define NESTFOLD_ANALYSIS_FACTS_H

namespace llvm {
class AAResults;
class AssumptionCache;
class DataLayout;
class DominatorTree;
class Function;
class LoopInfo;
class ScalarEvolution;
class TargetLibraryInfo;
class TargetTransformInfo;
template <typename, typename...> class AnalysisManager;
} // namespace llvm

namespace nestfold {

/// What LLVM knows about one function.
struct Facts {
  llvm::Function &F;
  const llvm::DataLayout &DL;
  llvm::DominatorTree &DT;
  llvm::LoopInfo &LI;
  llvm::ScalarEvolution &SE;
  llvm::AAResults &AA;
  llvm::AssumptionCache &AC;
  const llvm::TargetTransformInfo &TTI;
  const llvm::TargetLibraryInfo &TLI;
};

Facts gatherFacts(llvm::Function &F,
                  llvm::AnalysisManager<llvm::Function> &Analyses);

} // namespace nestfold

#endif
