#include "schedule/emit/Outliner.h"

#include "compat/IR.h"
#include "form/LoopMarks.h"
#include "schedule/emit/Fusion.h"

#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/ADT/Statistic.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/IR/DIBuilder.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/StructuralHash.h"
#include "llvm/IR/Verifier.h"
#include "llvm/TargetParser/SubtargetFeature.h"
#include "llvm/Transforms/Scalar/ADCE.h"
#include "llvm/Transforms/Scalar/CorrelatedValuePropagation.h"
#include "llvm/Transforms/Scalar/EarlyCSE.h"
#include "llvm/Transforms/Scalar/LICM.h"
#include "llvm/Transforms/Scalar/LoopPassManager.h"
#include "llvm/Transforms/Scalar/SimplifyCFG.h"
#include "llvm/Transforms/Utils/FunctionComparator.h"
#include "llvm/Transforms/Utils/LCSSA.h"
#include "llvm/Transforms/Utils/LoopSimplify.h"
#include "llvm/Transforms/Utils/Mem2Reg.h"

#define DEBUG_TYPE "nestfold-schedule"

using namespace llvm;

namespace nestfold::schedule {

ALWAYS_ENABLED_STATISTIC(NumMerged,
                         "Functions that were equal to an earlier one");

bool describesEntry(Attribute A) {
  return A.isStringAttribute() &&
         any_of(ArrayRef<StringRef>{"interrupt",
                                    "signal",
                                    "instrument-function",
                                    "function-instrument",
                                    "xray-",
                                    "alloc-",
                                    "cmse_",
                                    "wasm-",
                                    "dontcall-",
                                    "patchable-function",
                                    "hotpatch",
                                    "aarch64_new_",
                                    "aarch64_pstate_sm_body",
                                    "kernel",
                                    "fmv-",
                                    "_ZGV",
                                    "modular-format",
                                    "no_caller_saved_registers",
                                    "no_callee_saved_registers",
                                    "stackrealign",
                                    "thunk"},
                [&](StringRef Own) {
                  return A.getKindAsString().starts_with(Own);
                });
}

/// Whether \p A says how to compile code, and not what one function is or does.
static bool isInherited(Attribute A) {
  if (A.isStringAttribute())
    return !describesEntry(A);
  return is_contained({Attribute::DisableSanitizerInstrumentation,
                       Attribute::FnRetThunkExtern,
                       Attribute::NoImplicitFloat,
                       Attribute::NoProfile,
                       Attribute::NoRedZone,
                       Attribute::NoSanitizeCoverage,
                       Attribute::NullPointerIsValid,
                       Attribute::SafeStack,
                       Attribute::SanitizeAddress,
                       Attribute::SanitizeHWAddress,
                       Attribute::SanitizeMemTag,
                       Attribute::SanitizeMemory,
                       Attribute::SanitizeNumericalStability,
                       Attribute::SanitizeThread,
                       Attribute::ShadowCallStack,
                       Attribute::SpeculativeLoadHardening,
                       Attribute::StackProtect,
                       Attribute::StackProtectReq,
                       Attribute::StackProtectStrong,
                       Attribute::StrictFP,
                       Attribute::UWTable,
                       Attribute::VScaleRange},
                      A.getKindAsEnum());
}

Function &Outliner::create(FunctionType *Ty, StringRef Suffix) const {
  Function &F = *Function::Create(
      Ty, GlobalValue::InternalLinkage, Caller.getAddressSpace(),
      Caller.getName() + Suffix, Caller.getParent());
  for (Attribute A : Caller.getAttributes().getFnAttrs())
    if (isInherited(A))
      F.addFnAttr(A);
  for (Attribute::AttrKind Kind : {Attribute::NoInline, Attribute::NoUnwind})
    F.addFnAttr(Kind);
  markGenerated(F);
  // The gather instructions of many x86 cores are slower than separate loads.
  if (tripleOf(*Caller.getParent()).isX86()) {
    SubtargetFeatures Features(
        F.getFnAttribute("target-features").getValueAsString());
    Features.AddFeature("prefer-no-gather");
    Features.AddFeature("prefer-no-scatter");
    if (Target && Target->DispatchLevel) {
      Features.addFeaturesVector(
          SubtargetFeatures(Target->Features).getFeatures());
      F.addFnAttr("prefer-vector-width", utostr(Target->VectorizerBits));
    }
    F.addFnAttr("target-features", Features.getString());
  }
  F.setUnnamedAddr(GlobalValue::UnnamedAddr::Global);
  // Firmware puts code in a section to have it run from some memory.
  F.setSection(Caller.getSection());
  return F;
}

Function &Outliner::capture(Function &F,
                            SmallVectorImpl<Value *> &Values) const {
  SmallVector<Use *> Uses;
  for (Instruction &I : instructions(F))
    for (Use &U : I.operands()) {
      const auto *Defined = dyn_cast<Instruction>(U);
      bool IsForeign = Defined ? Defined->getFunction() != &F
                               : isa<Argument, GlobalValue, ConstantExpr>(U);
      if (!IsForeign || (isa<CallBase>(I) && cast<CallBase>(I).isCallee(&U)))
        continue;
      Uses.push_back(&U);
      if (!is_contained(Values, U.get()))
        Values.push_back(U);
    }
  auto Types = map_to_vector(Values, [](Value *V) { return V->getType(); });
  Function &Whole =
      create(FunctionType::get(F.getReturnType(), Types, false), "");
  Whole.takeName(&F);
  Whole.splice(Whole.end(), &F);
  F.eraseFromParent();
  for (Use *U : Uses)
    U->set(Whole.getArg(find(Values, U->get()) - Values.begin()));
  return Whole;
}

/// The call into which \p Place has been inlined, if it has.
static const DILocation &outermostOf(const DILocation &Place) {
  return Place.getInlinedAt() ? outermostOf(*Place.getInlinedAt()) : Place;
}

/// Describes \p F as a function into which the caller has been inlined.
static void moveLocations(Function &F, const Function &Caller,
                          const DebugLoc &Nest) {
  DISubprogram *Original = Caller.getSubprogram();
  if (!Original)
    return;
  DIBuilder Info(*F.getParent(), /*AllowUnresolved=*/false,
                 Original->getUnit());
  unsigned Line = Nest ? outermostOf(*Nest).getLine() : Original->getLine();
  DISubprogram *Own = Info.createFunction(
      Original->getFile(), (Original->getName() + ".nestfold").str(), "",
      Original->getFile(), Line,
      Info.createSubroutineType(Info.getOrCreateTypeArray({})), Line,
      DINode::FlagArtificial,
      DISubprogram::SPFlagDefinition | DISubprogram::SPFlagOptimized |
          DISubprogram::SPFlagLocalToUnit);
  F.setSubprogram(Own);
  Info.finalizeSubprogram(Own);

  DILocation *Site = DILocation::get(F.getContext(), Line, 0, Own);
  DenseMap<const MDNode *, MDNode *> Cache;
  for (Instruction &I : instructions(F)) {
    const DebugLoc &Old = I.getDebugLoc();
    I.setDebugLoc(
        !Old
            ? Site
            : DILocation::get(
                  F.getContext(), Old.getLine(), Old.getCol(), Old.getScope(),
                  DebugLoc::appendInlinedAt(Old, Site, F.getContext(), Cache)));
  }
}

static uint64_t widestVector(const Function &F) {
  uint64_t Widest = 0;
  for (const Instruction &I : instructions(F))
    for (const Value *Operand : I.operands())
      if (Type *Ty = Operand->getType(); isa<FixedVectorType>(Ty))
        Widest = std::max<uint64_t>(Widest, Ty->getPrimitiveSizeInBits());
  return Widest;
}

Function &Outliner::finish(Function &F, const DebugLoc &Nest) const {
  if (Target && Target->DispatchLevel && !Target->HasFusedMultiplyAdd)
    forbidFusion(F);
  // Without this, the back end would split vectors that LLVM does not prefer.
  if (Target)
    AttributeFuncs::updateMinLegalVectorWidthAttr(
        F, std::min<uint64_t>(widestVector(F), Target->VectorBits));
  moveLocations(F, Caller, Nest);
  if (Verify && verifyFunction(F, &errs()))
    reportFatalInternalError("nestfold-schedule made a broken function for " +
                             Caller.getName());

  // No such pass runs between here and LLVM's vectoriser.
  FunctionPassManager Passes;
  Passes.addPass(PromotePass());
  Passes.addPass(EarlyCSEPass(/*UseMemorySSA=*/true));
  Passes.addPass(CorrelatedValuePropagationPass());
  Passes.addPass(SimplifyCFGPass());
  Passes.addPass(createFunctionToLoopPassAdaptor(LICMPass(LICMOptions()),
                                                 /*UseMemorySSA=*/true));
  Passes.addPass(EarlyCSEPass());
  Passes.addPass(ADCEPass());
  Passes.addPass(LoopSimplifyPass());
  Passes.addPass(LCSSAPass());
  Passes.run(F, Analyses);
  Analyses.clear(F, F.getName());
  // What has left its loop belongs to no line.
  if (DISubprogram *Own = F.getSubprogram())
    for (Instruction &I : instructions(F))
      if (!I.getDebugLoc())
        I.setDebugLoc(DILocation::get(F.getContext(), 0, 0, Own));

  GlobalNumberState Numbers;
  // DenseMap reserves the two largest keys.
  auto &Alike = Made[StructuralHash(F, /*DetailedHash=*/true) >> 1];
  for (Value *Earlier : Alike)
    if (auto *Same = cast_or_null<Function>(Earlier);
        Same && Same->getParent() == F.getParent() && !Same->isDeclaration() &&
        FunctionComparator(Same, &F, &Numbers).compare() == 0) {
      ++NumMerged;
      F.eraseFromParent();
      return *Same;
    }
  Alike.emplace_back(&F);
  return F;
}

} // namespace nestfold::schedule
