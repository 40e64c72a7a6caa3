#include "schedule/Install.h"

#include "compat/IR.h"
#include "form/Guard.h"
#include "form/LoopMarks.h"
#include "form/SharedState.h"
#include "schedule/PlaceGuards.h"
#include "schedule/emit/Emit.h"
#include "schedule/emit/Fork.h"
#include "schedule/emit/Pool.h"
#include "schedule/emit/Processor.h"
#include "schedule/emit/RowGuard.h"
#include "schedule/extract/Control.h"

#include "llvm/Analysis/LoopInfo.h"

#include "llvm/Analysis/ScalarEvolution.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/EHPersonalities.h"
#include "llvm/IR/MDBuilder.h"
#include "llvm/IR/Module.h"

using namespace llvm;

namespace nestfold::schedule {

static const Loop &firstNestOf(const Scope &Here, const LoopInfo &LI) {
  return *LI.getLoopFor(*find_if(Here.blocks(), [&](BasicBlock *Block) {
    return LI.isLoopHeader(Block);
  }));
}

namespace {

class Installer {
public:
  Installer(const NestPlan &Plan, const Outliner &Out, Workspace &W, Loop &Last)
      : Plan(Plan), Source(*Plan.Nest.Source), Out(Out), W(W), Last(Last),
        Before(Plan.Values->scope().before()), Expand(Before),
        Counts(firstNestOf(Plan.Values->scope(), W.Known.LI), W, SchedulePass) {
  }

  void run();

private:
  SmallVector<Value *> argumentsOfVersion(CodeBuilder &B);
  Function &emitGuardFunction(const GuardPlan &Rest,
                              SmallVectorImpl<Value *> &Values);
  Function &emitGate(SmallVectorImpl<Value *> &Values);
  CallInst &callGate(IRBuilderBase &B);
  BasicBlock &counting(BasicBlock &Failure, StringRef Condition);
  bool alwaysRuns() const;

  const NestPlan &Plan;
  const extract::Draft &Source;
  const Outliner &Out;
  Workspace &W;
  Loop &Last;
  BasicBlock &Before;
  /// It serves the guard's function too, so that both see one frozen value.
  Expander Expand;
  GuardCounts Counts;
};

} // namespace

SmallVector<Value *> Installer::argumentsOfVersion(CodeBuilder &B) {
  SmallVector<Value *> All;
  for (const Symbol *Parameter : Plan.Nest.Parameters)
    All.push_back(Expand.integer(B, Polynomial(*Parameter), B.getInt64Ty()));
  for (const Polynomial &Start : Plan.Nest.Arguments)
    All.push_back(Expand.pointer(B, Start));
  for (const auto &Input : Plan.Nest.Inputs)
    All.push_back(
        std::holds_alternative<Value *>(Input)
            ? std::get<Value *>(Input)
            : Expand.pointer(B, Polynomial(*std::get<const Symbol *>(Input))));
  return All;
}

/// A way to \p Failure on which \p Condition counts as failed.
BasicBlock &Installer::counting(BasicBlock &Failure, StringRef Condition) {
  if (!Counts.areWanted())
    return Failure;
  IRBuilder<> B(
      BasicBlock::Create(Failure.getContext(), "counted", Failure.getParent()));
  Counts.checked(B, Condition, *B.getFalse());
  return *B.CreateBr(&Failure)->getParent();
}

/// Returns what the version that ran did. It takes \p Values.
Function &Installer::emitGuardFunction(const GuardPlan &Rest,
                                       SmallVectorImpl<Value *> &Values) {
  StructType *Outcome = outcomeType(*Plan.Shared->Tree);
  Function &F =
      Out.create(FunctionType::get(Outcome, false), ".nestfold.guard");
  CodeBuilder B(F);
  BasicBlock *Otherwise = &B.label("unsafe");
  ReturnInst::Create(F.getContext(), Constant::getNullValue(Outcome),
                     Otherwise);
  auto Require = [&](Value &Holds, bool = false) {
    B.leaveUnless(Holds, *Otherwise);
  };
  ArrayRef<Version> Versions = *Plan.Shared->Versions;
  auto RequireLevel = [&](const Version &Each) {
    if (!Each.Target->DispatchLevel)
      return;
    Value *Level = B.CreateCall(&emitProcessorQuery(Out));
    Value *Suits =
        B.CreateICmpUGE(Level, B.getInt32(Each.Target->DispatchLevel));
    if (&Each == &Versions.back())
      Counts.checked(B, "a processor with wider vectors", *Suits);
    Require(*Suits);
  };
  // A processor that no version suits leaves before any other check.
  RequireLevel(Versions.back());
  emitGuard(Rest, Expand, B, W.Form, &Counts, Require);
  if (Source.checksRows())
    emitRowGuard(B, Expand, Out, Source, Plan.Volume,
                 counting(*Otherwise, "the entries of its tables"));

  BasicBlock *Failed = Otherwise;
  for (auto [Each, Callee, Profitable] :
       zip(Versions, Plan.Shared->Functions, Plan.Profitable)) {
    bool IsLast = &Profitable == &Plan.Profitable.back();
    Otherwise = IsLast ? Failed : &B.label("next");
    GuardPlan Sizes;
    Sizes.Stages.emplace_back().Inequalities = Profitable;
    Sizes.Stages.back().Purposes.assign(Profitable.size(), Purpose::Gain);
    emitGuard(Sizes, Expand, B, W.Form, IsLast ? &Counts : nullptr, Require);
    if (Each.Target != Versions.back().Target)
      RequireLevel(Each);
    if (Each.IsOnThreads)
      Require(*B.CreateICmpSGT(
          B.CreateCall(&emitThreadsQuery(Out),
                       Expand.integer(B,
                                      Plan.Nest.inFunction(Each.Cycles,
                                                           *Plan.Shared->Tree),
                                      B.getInt64Ty())),
          B.getInt64(1)));
    Value *Result = B.CreateCall(Callee, argumentsOfVersion(B));
    if (!IsLast)
      Require(*B.CreateExtractValue(Result, 0));
    else if (Counts.areWanted())
      Counts.checked(B, "free working memory",
                     *B.CreateExtractValue(Result, 0));
    B.CreateRet(Result);
    B.SetInsertPoint(Otherwise);
  }
  Function &Whole = Out.capture(F, Values);

  // The original nest then keeps its values in the registers that it had.
  Triple Target = tripleOf(*Whole.getParent());
  if ((Target.getArch() == Triple::x86_64 || Target.isAArch64()) &&
      !Target.isOSWindows() && !alwaysRuns())
    Whole.setCallingConv(CallingConv::PreserveMost);
  return Out.finish(Whole, Last.getStartLoc());
}

/// Makes the checks that often fail, and then calls the guard's function.
Function &Installer::emitGate(SmallVectorImpl<Value *> &Values) {
  GuardPlan Early = Plan.Guard, Rest;
  while (!Early.Stages.empty() && !Early.Stages.back().OftenFails)
    Rest.Stages.insert(Rest.Stages.begin(), Early.Stages.pop_back_val());
  StructType *Outcome = outcomeType(*Plan.Shared->Tree);
  Function &F = Out.create(FunctionType::get(Outcome, false), ".nestfold.gate");
  CodeBuilder B(F);
  BasicBlock &Small = B.label("small");
  ReturnInst::Create(F.getContext(), Constant::getNullValue(Outcome), &Small);
  BranchInst *LastCheck = nullptr;
  emitGuard(Early, Expand, B, W.Form, &Counts, [&](Value &Holds, bool) {
    LastCheck = B.leaveUnless(Holds, Small);
  });
  // The call looks rare, so that the original nest is laid out as it would have
  // been.
  if (LastCheck && !W.Known.F.hasProfileData())
    LastCheck->setMetadata(
        LLVMContext::MD_prof,
        MDBuilder(F.getContext()).createUnlikelyBranchWeights());

  SmallVector<Value *> Arguments;
  Function &Guard = emitGuardFunction(Rest, Arguments);
  CallInst *Call = B.CreateCall(&Guard, Arguments);
  Call->setCallingConv(Guard.getCallingConv());
  B.CreateRet(Call);
  Function &Gate = Out.capture(F, Values);
  Gate.removeFnAttr(Attribute::NoInline);
  Gate.addFnAttr(Attribute::AlwaysInline);
  Gate.addFnAttr(GateAttribute);
  return Out.finish(Gate, Last.getStartLoc());
}

CallInst &Installer::callGate(IRBuilderBase &B) {
  Function &F = W.Known.F;
  SmallVector<Value *> Values;
  Function &Gate = emitGate(Values);
  // A call inside a funclet has to name it.
  SmallVector<OperandBundleDef, 1> Bundles;
  if (F.hasPersonalityFn() &&
      isScopedEHPersonality(classifyEHPersonality(F.getPersonalityFn())))
    for (BasicBlock *Pad : colorEHFunclets(F).lookup(B.GetInsertBlock()))
      if (Pad->isEHPad() && Bundles.empty())
        Bundles.emplace_back("funclet", &*Pad->getFirstNonPHIIt());
  B.setIsFPConstrained(F.hasFnAttribute(Attribute::StrictFP));
  for (Value *Local : Source.Born)
    markLifetime(B, *cast<AllocaInst>(Local), /*Starts=*/true);
  return *B.CreateCall(&Gate, Values, Bundles);
}

bool Installer::alwaysRuns() const {
  const Version &Final = Plan.Shared->Versions->back();
  return Final.runsAnywhere() && !Plan.Guard.checksAnything() &&
         !Source.checksRows() && Plan.Profitable.back().empty() &&
         rangeOf(Final.Chosen.BufferBytes).High <= stackCapacity(W.Known.F);
}

void Installer::run() {
  Function &F = W.Known.F;
  BasicBlock &Exit =
      **find_if(successors(&extract::endOf(Last)),
                [&](BasicBlock *To) { return !Last.contains(To); });
  BasicBlock &Joined = W.Form.splitBefore(*Exit.getFirstNonPHIIt(), "joined");
  BasicBlock &Original =
      W.Form.splitBefore(*Before.getTerminator(), "original");
  Instruction *Onward = Before.getTerminator();
  IRBuilder<> B(Onward);
  DebugLoc Location = Last.getStartLoc();
  if (!Location && F.getSubprogram())
    Location = DILocation::get(F.getContext(), 0, 0, F.getSubprogram());
  B.SetCurrentDebugLocation(Location);
  CallInst &Call = callGate(B);
  Value *Ran = B.CreateExtractValue(&Call, 0, "ran");
  Counts.entered(B);
  Counts.passed(B, *Ran);

  for (PHINode &Old : Exit.phis()) {
    Value *Leaving = Old.getIncomingValue(0);
    for (auto [Number, Result] : enumerate(Source.Results))
      if (Result.first == Old.getIncomingValue(0))
        Leaving = B.CreateExtractValue(&Call, Number + 1);
    PHINode *New =
        PHINode::Create(Old.getType(), 2, Old.getName(), Joined.begin());
    W.Known.SE.forgetValue(&Old);
    Old.replaceAllUsesWith(New);
    New->addIncoming(&Old, &Exit);
    New->addIncoming(Leaving, B.GetInsertBlock());
  }
  BranchInst *Fork = B.CreateCondBr(
      Ran, &Joined, &Original,
      F.hasProfileData()
          ? nullptr
          : MDBuilder(F.getContext()).createUnlikelyBranchWeights());
  Onward->eraseFromParent();
  W.Known.DT.insertEdge(&Before, &Joined);
  W.Known.SE.forgetBlockAndLoopDispositions();
  // Not before the paths meet, since the original nest may yet need them.
  B.SetInsertPoint(Joined.getFirstInsertionPt());
  for (Value *Local : Source.Dying)
    markLifetime(B, *cast<AllocaInst>(Local), /*Starts=*/false);
  if (alwaysRuns())
    W.Form.foldBranch(*Fork, Joined);
}

void install(const NestPlan &Plan, const Outliner &Out, Workspace &W) {
  const Scope &Here = Plan.Values->scope();
  for (BasicBlock *Block : Here.blocks())
    if (Loop *L = W.Known.LI.getLoopFor(Block);
        Here.contains(L) && L->getHeader() == Block) {
      markDone(*L, SchedulePass);
      if (!Here.contains(L->getParentLoop()))
        W.Form.forget(*L);
    }
  W.Form.abandonMemorySSA();
  ArrayRef<Version> Versions = *Plan.Shared->Versions;
  if ((!Plan.Nest.Source->DisjointRows.empty() && poolCapacity(W.Known.F)) ||
      any_of(Versions, [&](const Version &Each) {
        return !Each.runsAnywhere() ||
               rangeOf(Each.Chosen.BufferBytes).High > stackCapacity(W.Known.F);
      }))
    admitSharedState(W.Known.F,
                     any_of(Versions, [](auto &V) { return V.IsOnThreads; }));
  Installer(Plan, Out, W, extract::lastNestOf(Here, W.Known.LI)).run();
  W.Form.finishRewrite(SchedulePass);
}

} // namespace nestfold::schedule
