#include "reroll/straight/BackEnd.h"

#include "analysis/Eligibility.h"
#include "compat/IR.h"
#include "form/Canonicalize.h"
#include "reroll/Reroll.h"
#include "reroll/straight/Finish.h"
#include "target/Platform.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Bitcode/BitcodeReader.h"
#include "llvm/IR/DiagnosticInfo.h"
#include "llvm/IR/LegacyPassManager.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/OptBisect.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Object/ObjectFile.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Target/TargetMachine.h"
#include "llvm/Transforms/IPO/ConstantMerge.h"

using namespace llvm;

namespace nestfold::straight {

/// Other back ends need options that the IR does not hold.
static const Target *targetOf(const Module &M) {
  Triple T = tripleOf(M);
  if (!T.isOSBinFormatELF() || M.getDataLayoutStr().empty() ||
      !(T.isARM() || T.isThumb() || T.isAArch64() || T.isRISCV() || T.isX86()))
    return nullptr;
  std::string Unknown;
  const Target *Found = TargetRegistry::lookupTarget(spelled(T), Unknown);
  return Found && Found->hasTargetMachine() && Found->hasMCAsmBackend() &&
                 Found->hasMCAsmParser()
             ? Found
             : nullptr;
}

bool hasBackEnd(const Function &F) { return targetOf(*F.getParent()); }

/// Each function names its own features. The back end reads those of the module
/// again for each object, and is slow to turn one off.
static std::string enabledFeatures(const Function &F) {
  SmallVector<StringRef> Features = featuresOf(F);
  erase_if(Features, [](StringRef Each) { return Each.starts_with("-"); });
  return join(Features, ",");
}

TargetMachine *BackEnd::machineFor(const Function &F) {
  const Module &M = *F.getParent();
  TargetOptions Options;
  // Padding between functions would blur the comparison.
  Options.FunctionSections = Options.DataSections = true;
  if (auto *ABI = dyn_cast_or_null<MDString>(M.getModuleFlag("target-abi")))
    Options.MCOptions.ABIName = ABI->getString();
  StringRef Processor = F.getFnAttribute("target-cpu").getValueAsString();
  std::string Features = enabledFeatures(F);
  Reloc::Model Relocation =
      M.getPICLevel() == PICLevel::NotPIC ? Reloc::Static : Reloc::PIC_;
  std::optional<CodeModel::Model> Model = M.getCodeModel();
  std::shared_ptr<TargetMachine> &Machine = Machines[formatv(
      "{0} {1} {2} {3} {4} {5}", tripleOf(M).str(), Processor, Features,
      Options.MCOptions.ABIName, int(Relocation), Model ? int(*Model) : -1)];
  if (!Machine)
    Machine.reset(targetOf(M)->createTargetMachine(
        spelled(tripleOf(M)), Processor, Features, Options, Relocation, Model));
  return Machine.get();
}

namespace {

/// Rerolls as the real pipeline will, since a new loop may stand in its way.
struct SilentRerollPass : PassInfoMixin<SilentRerollPass> {
  static PreservedAnalyses run(Function &F, FunctionAnalysisManager &Analyses) {
    Facts Known = gatherFacts(F, Analyses);
    if (Known.LI.empty() || whyIneligible(F))
      return PreservedAnalyses::all();
    FormUpdater Form(Known, nullptr, /*VerifyEach=*/false);
    Remarks Silent(F);
    Workspace W{/*Pass=*/"", Known, Form, Silent, /*Force=*/false};
    canonicalizeLoops(W, /*KeepBackedges=*/false);
    rerollByEstimate(W);
    return PreservedAnalyses::none();
  }
};

} // namespace

static void addOwnPasses(PassBuilder &Builder) {
  Builder.registerOptimizerEarlyEPCallback(
      [](ModulePassManager &Passes, auto...) {
        Passes.addPass(createModuleToFunctionPassAdaptor(FinishRolledPass()));
      });
  Builder.registerVectorizerStartEPCallback(
      [](FunctionPassManager &Passes, OptimizationLevel) {
        Passes.addPass(SilentRerollPass());
      });
}

static void optimize(Module &M, TargetMachine &Machine, bool ForMinSize,
                     Pipeline Ahead) {
  // As clang tunes it.
  PipelineTuningOptions Tuning;
  Tuning.SLPVectorization = true;
  Tuning.LoopVectorization = !ForMinSize;
  PassBuilder Builder(&Machine, Tuning);
  if (Ahead.HasPlugin)
    addOwnPasses(Builder);
  LoopAnalysisManager Loops;
  FunctionAnalysisManager Functions;
  CGSCCAnalysisManager Cycles;
  ModuleAnalysisManager Modules;
  Builder.registerModuleAnalyses(Modules);
  Builder.registerCGSCCAnalyses(Cycles);
  Builder.registerFunctionAnalyses(Functions);
  Builder.registerLoopAnalyses(Loops);
  Builder.crossRegisterProxies(Loops, Functions, Cycles, Modules);
  OptimizationLevel Level =
      ForMinSize ? OptimizationLevel::Oz : OptimizationLevel::Os;
  ModulePassManager Passes;
  if (Ahead.Part == Pipeline::Whole)
    Passes = Builder.buildPerModuleDefaultPipeline(Level);
  else if (Ahead.Part == Pipeline::FromVectorizer)
    Passes = Builder.buildModuleOptimizationPipeline(Level,
                                                     ThinOrFullLTOPhase::None);
  else
    Passes.addPass(ConstantMergePass());
  Passes.run(M, Modules);
}

static std::optional<Footprint> footprintOf(StringRef Object) {
  auto File = expectedToOptional(
      object::ObjectFile::createObjectFile(MemoryBufferRef(Object, "trial")));
  if (!File)
    return std::nullopt;
  Footprint Found;
  for (const object::SectionRef &Section : (*File)->sections()) {
    StringRef Name = expectedToOptional(Section.getName()).value_or("");
    if ((Section.isBerkeleyText() || Section.isBerkeleyData()) &&
        Name != ".eh_frame" && !Name.starts_with(".ARM.ex"))
      Found.Bytes += int(Section.getSize());
  }
  for (const object::SymbolRef &Symbol : (*File)->symbols())
    if (expectedToOptional(Symbol.getFlags()).value_or(0) &
        object::SymbolRef::SF_Undefined)
      Found.Needs.emplace(expectedToOptional(Symbol.getName()).value_or(""));
  return Found;
}

/// Whether \p F is an intrinsic that the back end would stop at, since a pass
/// of the real compiler or of the linker is meant to replace it.
static bool awaitsLowering(const Function &F) {
  static constexpr StringLiteral Families[] = {
      "llvm.instrprof.", "llvm.type.", "llvm.public.type.",
      "llvm.icall.",     "llvm.coro.", "llvm.alloc.token."};
  return !F.use_empty() && any_of(Families, [&](StringRef Prefix) {
    return F.getName().starts_with(Prefix);
  });
}

std::optional<Footprint>
BackEnd::compile(StringRef Bitcode, const Function &Like, Pipeline Ahead) {
  // The user's opt-bisect counts only the passes of the real compilation.
  OptPassGate Open;
  LLVMContext Context;
  Context.setOptPassGate(Open);
  bool Failed = false;
  Context.setDiagnosticHandlerCallBack(
      [](const DiagnosticInfo *Info, void *Flag) {
        *static_cast<bool *>(Flag) |= Info->getSeverity() == DS_Error;
      },
      &Failed);
  TargetMachine *Machine = machineFor(Like);
  auto M = expectedToOptional(
      parseBitcodeFile(MemoryBufferRef(Bitcode, "trial"), Context));
  if (!M || !Machine || !Machine->isCompatibleDataLayout((*M)->getDataLayout()))
    return std::nullopt;
  optimize(**M, *Machine, Like.hasMinSize(), Ahead);
  if (any_of(**M, awaitsLowering))
    return std::nullopt;

  SmallString<0> Object;
  raw_svector_ostream Stream(Object);
  legacy::PassManager Passes;
  Passes.add(new TargetLibraryInfoWrapperPass(tripleOf(**M)));
  Passes.add(
      createTargetTransformInfoWrapperPass(Machine->getTargetIRAnalysis()));
  if (Machine->addPassesToEmitFile(Passes, Stream, nullptr,
                                   CodeGenFileType::ObjectFile))
    return std::nullopt;
  Passes.run(**M);
  return Failed ? std::nullopt : footprintOf(Object);
}

} // namespace nestfold::straight
