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

/// Before LLVM 21, no point lies between the vectoriser and the end.
static void finish(ModulePassManager &Passes, ExtensionPoints Add) {
  if (LLVM_VERSION_MAJOR < 21) {
    FunctionPassManager Late;
    Add.AfterVectorizer(Late);
    Passes.addPass(createModuleToFunctionPassAdaptor(std::move(Late)));
  }
  Add.Last(Passes);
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
  Builder.registerOptimizerLastEPCallback(
      [=](ModulePassManager &Passes, OptimizationLevel Level) {
        bool HasVectorized = std::exchange(*Has, {}).Vectorizer;
        if (Level != OptimizationLevel::O0)
          HasVectorized ? finish(Passes, Add) : Add.BeforeThinLTO(Passes);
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
  Builder.registerOptimizerLastEPCallback(
      [Add](ModulePassManager &Passes, OptimizationLevel Level, Phase In) {
        if (Level != OptimizationLevel::O0 && In != Phase::ThinLTOPreLink &&
            In != Phase::FullLTOPreLink)
          finish(Passes, Add);
      });
}
#endif

void registerExtensionPoints(PassBuilder &Builder, ExtensionPoints Add) {
  registerByPhase(Builder, Add);
  Builder.registerVectorizerStartEPCallback(
      [Add](FunctionPassManager &Passes, OptimizationLevel Level) {
        if (Level != OptimizationLevel::O0)
          Add.BeforeVectorizer(Passes, Level);
      });
#if LLVM_VERSION_MAJOR >= 21
  Builder.registerVectorizerEndEPCallback(whenOptimizing(Add.AfterVectorizer));
#endif
  Builder.registerFullLinkTimeOptimizationLastEPCallback(
      whenOptimizing(Add.Last));
}

} // namespace nestfold
