#include "plugin/Plugin.h"

#include "analysis/NestPrinter.h"
#include "compat/Pipeline.h"
#include "form/Canonicalize.h"
#include "openmp/Captures.h"
#include "plugin/Options.h"
#include "plugin/Passes.h"
#include "reroll/straight/Finish.h"
#include "schedule/PlaceGuards.h"
#include "schedule/Schedule.h"
#include "schedule/ShiftNeighbours.h"

#include "llvm/Passes/PassBuilder.h"

using namespace llvm;
using namespace nestfold;

static void addStage(FunctionPassManager &Passes, Stage When,
                     bool VectorizerFollows = false) {
  if (When == Stage::BeforeVectorizer && !options::Record.empty())
    Passes.addPass(ListNestsPass());
  for (const PassEntry &Entry : passTable()) {
    if (Entry.When != When || !*Entry.Enabled ||
        (Entry.NeedsVectorizer && !VectorizerFollows))
      continue;
    Passes.addPass(TransformPass(Entry, cantFail(Entry.Configure(""))));
    if (Entry.Name == "nestfold-reroll")
      Passes.addPass(NarrowRerolledPass());
  }
}

static void addBeforeVectorizer(FunctionPassManager &Passes,
                                OptimizationLevel Level) {
  addStage(Passes, Stage::BeforeVectorizer,
           /*VectorizerFollows=*/Level.getSpeedupLevel() > 1);
}

static void addAfterVectorizer(FunctionPassManager &Passes) {
  addStage(Passes, Stage::AfterVectorizer);
}

static void addRoll(ModulePassManager &Passes, RollStage When) {
  if (options::EnableReroll)
    Passes.addPass(createModuleToFunctionPassAdaptor(RollPass(When)));
}

static void addLast(ModulePassManager &Passes) {
  addRoll(Passes, RollStage::Optimized);
  if (options::EnableSchedule)
    Passes.addPass(createModuleToFunctionPassAdaptor(ShiftNeighboursPass()));
  Passes.addPass(PlaceGuardsPass());
}

static void requireForm(const Facts &Known, raw_ostream &) {
  if (Error Broken = verifyForm(Known))
    reportFatalUsageError(std::move(Broken));
}

static bool parsePass(StringRef Text, FunctionPassManager &Passes,
                      ArrayRef<PassBuilder::PipelineElement> Inner) {
  if (!Inner.empty())
    return false;
  if (Text == NarrowRerolledPass::Name) {
    Passes.addPass(NarrowRerolledPass());
    return true;
  }
  if (Text == straight::FinishRolledPass::Name) {
    Passes.addPass(straight::FinishRolledPass());
    return true;
  }
  if (Text == ShiftNeighboursPass::Name) {
    Passes.addPass(ShiftNeighboursPass());
    return true;
  }
  if (Text == RepinOptOutPass::Name) {
    Passes.addPass(RepinOptOutPass());
    return true;
  }
  if (Text == RollPass::Name || Text == RollPass::SourceName) {
    Passes.addPass(RollPass(Text == RollPass::Name ? RollStage::Optimized
                                                   : RollStage::Source,
                            /*IsNamed=*/true));
    return true;
  }
  if (Text == "nestfold") {
    addBeforeVectorizer(Passes, OptimizationLevel::O2);
    if (options::EnableReroll)
      Passes.addPass(RollPass(RollStage::Optimized));
    addAfterVectorizer(Passes);
    return true;
  }
  if (auto Inspect = StringSwitch<InspectPass::Inspector>(Text)
                         .Case("print<nestfold-nest>", printNests)
                         .Case("print<nestfold-loops>", printLoopSummaries)
                         .Case("print<nestfold-accesses>", printAccesses)
                         .Case("print<nestfold-model>", printModels)
                         .Case("print<nestfold-plan>", printPlans)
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

static bool parseModulePass(StringRef Text, ModulePassManager &Passes,
                            ArrayRef<PassBuilder::PipelineElement>) {
  if (Text == PinOptOutsPass::Name)
    Passes.addPass(PinOptOutsPass());
  else if (Text == MarkCapturesPass::Name)
    Passes.addPass(MarkCapturesPass());
  else if (Text == PlaceGuardsPass::Name)
    Passes.addPass(PlaceGuardsPass());
  else
    return false;
  return true;
}

/// The compile step of ThinLTO stops before the vectoriser, and neither GNU
/// linkers nor distributed back ends load plugins. As under full LTO, nests are
/// restructured here, and a linker that has the plugin takes those that
/// inlining has since opened up.
static void addBeforeThinLTO(ModulePassManager &Passes) {
  if (!options::BeforeThinLTO)
    return;
  FunctionPassManager Early;
  addStage(Early, Stage::BeforeVectorizer);
  Passes.addPass(createModuleToFunctionPassAdaptor(std::move(Early)));
}

static void addAfterFrontEnd(ModulePassManager &Passes,
                             OptimizationLevel Level) {
  if (options::EnableSchedule && !Level.isOptimizingForSize())
    Passes.addPass(MarkCapturesPass());
  FunctionPassManager Early;
  addStage(Early, Stage::AfterFrontEnd);
  if (!Early.isEmpty())
    Passes.addPass(createModuleToFunctionPassAdaptor(std::move(Early)));
}

/// The IR does not show -fno-vectorize, but the parameters of the pass do.
static bool vectorizesOnlyOnRequest(ModulePassManager &Passes) {
  std::string Text;
  raw_string_ostream OS(Text);
  Passes.printPipeline(OS, [](StringRef Name) { return Name; });
  return StringRef(Text).contains(";vectorize-forced-only");
}

void nestfold::registerPasses(PassBuilder &Builder) {
  options::readEnvironment();
  auto VectorizerIsOff = std::make_shared<bool>(false);
  Builder.registerOptimizerLastEPCallback(
      [=](ModulePassManager &Passes, OptimizationLevel Level, auto...) {
        *VectorizerIsOff = Level.getSpeedupLevel() > 1 &&
                           !Level.isOptimizingForSize() &&
                           vectorizesOnlyOnRequest(Passes);
      });
  Builder.registerPipelineStartEPCallback(
      [=](ModulePassManager &Passes, OptimizationLevel Level) {
        if (options::Threads)
          Passes.addPass(RequireOpenMPPass());
        if (Level != OptimizationLevel::O0)
          Passes.addPass(PinOptOutsPass{{}, VectorizerIsOff});
        if (Level.isOptimizingForSize())
          addRoll(Passes, RollStage::Source);
      });
  // This point also lies in the compile steps of LTO, unlike the last.
  Builder.registerOptimizerEarlyEPCallback(
      [](ModulePassManager &Passes, OptimizationLevel Level, auto...) {
        if (Level.isOptimizingForSize() && options::EnableReroll)
          Passes.addPass(
              createModuleToFunctionPassAdaptor(straight::FinishRolledPass()));
      });
  Builder.registerScalarOptimizerLateEPCallback(
      [](FunctionPassManager &Passes, OptimizationLevel Level) {
        if (Level != OptimizationLevel::O0)
          Passes.addPass(RepinOptOutPass());
      });
  registerExtensionPoints(Builder, {.AfterFrontEnd = addAfterFrontEnd,
                                    .BeforeThinLTO = addBeforeThinLTO,
                                    .BeforeVectorizer = addBeforeVectorizer,
                                    .AfterVectorizer = addAfterVectorizer,
                                    .Last = addLast});
  Builder.registerPipelineParsingCallback(parsePass);
  Builder.registerPipelineParsingCallback(parseModulePass);
}
