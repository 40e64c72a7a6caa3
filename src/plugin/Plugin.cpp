// The entry point: our pass names, and our place in LLVM's pipelines.

#include "analysis/NestPrinter.h"
#include "form/Canonicalize.h"
#include "plugin/Passes.h"
#include "schedule/Schedule.h"

#include "llvm/Passes/PassBuilder.h"
#include "llvm/Plugins/PassPlugin.h"

using namespace llvm;
using namespace nestfold;

static void addStage(FunctionPassManager &Passes, Stage When) {
  for (const PassEntry &Entry : passTable())
    if (Entry.When == When && *Entry.Enabled)
      Passes.addPass(TransformPass(Entry, cantFail(Entry.Configure(""))));
}

static void requireForm(const Facts &Known, raw_ostream &) {
  if (Error Broken = verifyForm(Known))
    reportFatalUsageError(std::move(Broken));
}

static bool parsePass(StringRef Text, FunctionPassManager &Passes,
                      ArrayRef<PassBuilder::PipelineElement> Inner) {
  if (!Inner.empty())
    return false;
  if (Text == "nestfold") {
    addStage(Passes, Stage::BeforeVectorizer);
    addStage(Passes, Stage::AfterVectorizer);
    return true;
  }
  if (auto Inspect = StringSwitch<InspectPass::Inspector>(Text)
                         .Case("print<nestfold-nest>", printNests)
                         .Case("print<nestfold-loops>", printLoopSummaries)
                         .Case("print<nestfold-model>", printModels)
                         .Case("verify<nestfold-form>", requireForm)
                         .Default(nullptr)) {
    Passes.addPass(InspectPass(Text, Inspect));
    return true;
  }

  auto [Name, Parameters] = Text.split('<');
  const PassEntry *Entry = findPass(Name);
  if (!Entry || (Name != Text && !Parameters.consume_back(">")))
    return false;
  Expected<Configured> Action = Entry->Configure(Parameters);
  // The callback has no way to return an error.
  if (!Action)
    reportFatalUsageError(Name + ": " + toString(Action.takeError()));
  Passes.addPass(TransformPass(*Entry, std::move(*Action)));
  return true;
}

static void registerPasses(PassBuilder &Builder) {
  auto At = [](Stage When) {
    return [When](FunctionPassManager &Passes, OptimizationLevel Level) {
      if (Level != OptimizationLevel::O0)
        addStage(Passes, When);
    };
  };
  Builder.registerVectorizerStartEPCallback(At(Stage::BeforeVectorizer));
  Builder.registerVectorizerEndEPCallback(At(Stage::AfterVectorizer));
  Builder.registerPipelineParsingCallback(parsePass);
}

extern "C" LLVM_ATTRIBUTE_VISIBILITY_DEFAULT PassPluginLibraryInfo
llvmGetPassPluginInfo() {
  return {LLVM_PLUGIN_API_VERSION, "nestfold", NESTFOLD_VERSION,
          registerPasses};
}
