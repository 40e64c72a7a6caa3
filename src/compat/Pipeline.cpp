#include "compat/Pipeline.h"

#include "llvm/Passes/PassBuilder.h"

using namespace llvm;

namespace nestfold {

template <typename Manager> static auto whenOptimizing(void (*Add)(Manager &)) {
  return [Add](Manager &Passes, OptimizationLevel Level) {
    if (Level != OptimizationLevel::O0)
      Add(Passes);
  };
}

#if LLVM_VERSION_MAJOR < 20
/// LLVM 19 does not tell a callback the phase of LTO. The points that the
/// pipeline has passed show it, except for the compile step of full LTO.
static void registerByPhase(PassBuilder &Builder, ExtensionPoints Add) {
  struct Passed {
    bool Start = false, Vectorizer = false;
  };
  auto Has = std::make_shared<Passed>();
  Builder.registerPipelineStartEPCallback(
      [Has](auto &, auto) { Has->Start = true; });
  Builder.registerVectorizerStartEPCallback(
      [Has](auto &, auto) { Has->Vectorizer = true; });
  Builder.registerPipelineEarlySimplificationEPCallback(
      [=](ModulePassManager &Passes, OptimizationLevel Level) {
        if (Has->Start && Level != OptimizationLevel::O0)
          Add.AfterFrontEnd(Passes, Level);
      });
  auto Finish = [Add](ModulePassManager &Passes) {
    FunctionPassManager Late;
    Add.AfterVectorizer(Late);
    Passes.addPass(createModuleToFunctionPassAdaptor(std::move(Late)));
    Add.Last(Passes);
  };
  Builder.registerOptimizerLastEPCallback(
      [=](ModulePassManager &Passes, OptimizationLevel Level) {
        bool HasVectorized = std::exchange(*Has, {}).Vectorizer;
        if (Level != OptimizationLevel::O0)
          HasVectorized ? Finish(Passes) : Add.BeforeThinLTO(Passes);
      });
}
#else
static void registerByPhase(PassBuilder &Builder, ExtensionPoints Add) {
  using Phase = ThinOrFullLTOPhase;
  Builder.registerPipelineEarlySimplificationEPCallback(
      [Add](ModulePassManager &Passes, OptimizationLevel Level, Phase In) {
        if (Level != OptimizationLevel::O0 && In != Phase::ThinLTOPostLink)
          Add.AfterFrontEnd(Passes, Level);
      });
  Builder.registerOptimizerEarlyEPCallback(
      [Add](ModulePassManager &Passes, OptimizationLevel Level, Phase In) {
        if (Level != OptimizationLevel::O0 && In == Phase::ThinLTOPreLink)
          Add.BeforeThinLTO(Passes);
      });
  Builder.registerVectorizerEndEPCallback(whenOptimizing(Add.AfterVectorizer));
  Builder.registerOptimizerLastEPCallback(
      [Add](ModulePassManager &Passes, OptimizationLevel Level, Phase In) {
        if (Level != OptimizationLevel::O0 && In != Phase::ThinLTOPreLink &&
            In != Phase::FullLTOPreLink)
          Add.Last(Passes);
      });
}
#endif

void registerExtensionPoints(PassBuilder &Builder, ExtensionPoints Add) {
  registerByPhase(Builder, Add);
  Builder.registerVectorizerStartEPCallback(
      whenOptimizing(Add.BeforeVectorizer));
  Builder.registerFullLinkTimeOptimizationLastEPCallback(
      whenOptimizing(Add.Last));
}

} // namespace nestfold
