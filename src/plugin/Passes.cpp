#include "plugin/Passes.h"

#include "analysis/Eligibility.h"
#include "form/Canonicalize.h"
#include "form/LoopMarks.h"
#include "plugin/Options.h"
#include "plugin/Snapshot.h"
#include "report/NestList.h"
#include "reroll/Reroll.h"

#include "llvm/Analysis/BlockFrequencyInfo.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/MemorySSA.h"
#include "llvm/Analysis/ScalarEvolution.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/Verifier.h"
#include "llvm/Support/TimeProfiler.h"
#include "llvm/Transforms/AggressiveInstCombine/AggressiveInstCombine.h"

using namespace llvm;

namespace nestfold {

static PreservedAnalyses preservedBy(const FormUpdater &Form) {
  if (!Form.changed())
    return PreservedAnalyses::all();
  PreservedAnalyses Preserved;
  Preserved.preserve<DominatorTreeAnalysis>();
  Preserved.preserve<LoopAnalysis>();
  Preserved.preserve<ScalarEvolutionAnalysis>();
  if (Form.memorySSA())
    Preserved.preserve<MemorySSAAnalysis>();
  return Preserved;
}

PreservedAnalyses TransformPass::run(Function &F,
                                     FunctionAnalysisManager &Analyses) {
  if (F.hasOptNone() || isGenerated(F) ||
      (Entry.Wants ? !Entry.Wants(F)
                   : Analyses.getResult<LoopAnalysis>(F).empty()))
    return PreservedAnalyses::all();

  TimeTraceScope Timer(Entry.Name);
  Facts Known = gatherFacts(F, Analyses);
  auto *Memory = Analyses.getCachedResult<MemorySSAAnalysis>(F);
  FormUpdater Form(Known, Memory ? &Memory->getMSSA() : nullptr,
                   options::Verify);
  Remarks Report(F, Entry.Name.data(), Entry.RefusalPrefix, options::Record);
  Workspace W{Entry.Name,
              Known,
              Form,
              Report,
              options::Force,
              options::Trace,
              options::CountGuards,
              &Analyses};

  if (Entry.When == Stage::AfterFrontEnd) {
    Action.Run(W);
    if (options::Verify && verifyFunction(F, &errs()))
      reportFatalInternalError(Entry.Name + " broke " + F.getName());
    return PreservedAnalyses::none();
  }

  std::unique_ptr<Module> Before =
      options::Snapshots.empty() ? nullptr : copyForSnapshot(F);
  canonicalizeLoops(W, Action.KeepsBackedges);
  Report.measureHotness(Known.LI);
  std::optional<Refusal> Why =
      Entry.When == Stage::OnRequest ? std::nullopt : whyIneligible(F);
  if (Why)
    for (const Loop *L : Known.LI.getLoopsInPreorder())
      Report.refused(*L, *Why);
  else
    Action.Run(W);
  if (Before && !Report.lastApplied().empty())
    writeSnapshot(options::Snapshots, Entry.Name, *Before, F);
  return preservedBy(Form);
}

void TransformPass::printPipeline(raw_ostream &OS, PassNameMap) {
  OS << Entry.Name;
  if (!Action.Parameters.empty())
    OS << '<' << Action.Parameters << '>';
}

PreservedAnalyses RollPass::run(Function &F,
                                FunctionAnalysisManager &Analyses) {
  bool IsWanted = F.hasOptSize() || (IsNamed && options::Force);
  if (!IsWanted || F.hasOptNone() || isGenerated(F))
    return PreservedAnalyses::all();

  TimeTraceScope Timer(Name);
  Remarks Report(F, Name.data(), "not rolled", options::Record);
  std::unique_ptr<Module> Before;
  auto FactsOf = [&](Function &Body) { return gatherFacts(Body, Analyses); };
  auto MayRewrite = [&] {
    if (!passesBisection(Name, "the copies", F))
      return false;
    if (!options::Snapshots.empty())
      Before = copyForSnapshot(F);
    return true;
  };
  if (!rollStraightCode(F,
                        {When, Analyses, FactsOf, Report, Compiler, MayRewrite,
                         options::Force, options::Trace, IsNamed}))
    return PreservedAnalyses::all();
  if (options::Verify && verifyFunction(F, &errs()))
    reportFatalInternalError("rolling broke the IR of " + F.getName());
  if (Before)
    writeSnapshot(options::Snapshots, Name, *Before, F);
  return PreservedAnalyses::none();
}

PreservedAnalyses InspectPass::run(Function &F,
                                   FunctionAnalysisManager &Analyses) {
  Inspect(gatherFacts(F, Analyses), errs());
  return PreservedAnalyses::all();
}

PreservedAnalyses PinOptOutsPass::run(Module &M, ModuleAnalysisManager &) {
  bool Changed = false;
  for (Function &F : M) {
    Changed |= pinOptOut(F);
    Changed |= noteUnmarkedOptOut(F);
    if (VectorizerIsOff && *VectorizerIsOff && !F.isDeclaration()) {
      markVectorizerOff(F);
      Changed = true;
    }
  }
  return Changed ? PreservedAnalyses::none() : PreservedAnalyses::all();
}

PreservedAnalyses RequireOpenMPPass::run(Module &M, ModuleAnalysisManager &) {
  if (!M.getModuleFlag("openmp"))
    M.getContext().emitError("-nestfold-threads needs the OpenMP runtime: "
                             "compile and link with -fopenmp");
  return PreservedAnalyses::all();
}

PreservedAnalyses RepinOptOutPass::run(Function &F, FunctionAnalysisManager &) {
  pinOptOut(F);
  // No analysis reads the marks.
  return PreservedAnalyses::all();
}

PreservedAnalyses NarrowRerolledPass::run(Function &F,
                                          FunctionAnalysisManager &Analyses) {
  if (!hasRerolledLoop(Analyses.getResult<LoopAnalysis>(F)))
    return PreservedAnalyses::all();
  return AggressiveInstCombinePass().run(F, Analyses);
}

PreservedAnalyses ListNestsPass::run(Function &F,
                                     FunctionAnalysisManager &Analyses) {
  const LoopInfo &Loops = Analyses.getResult<LoopAnalysis>(F);
  if (!isGenerated(F) && !Loops.empty())
    listNests(options::Record, Loops,
              Analyses.getResult<BlockFrequencyAnalysis>(F),
              Analyses.getResult<ScalarEvolutionAnalysis>(F));
  return PreservedAnalyses::all();
}

} // namespace nestfold
