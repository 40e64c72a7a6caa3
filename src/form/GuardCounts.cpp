#include "form/GuardCounts.h"

#include "form/LoopMarks.h"
#include "form/SharedState.h"
#include "report/Describe.h"
#include "report/Source.h"

#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Transforms/Utils/ModuleUtils.h"

using namespace llvm;

namespace nestfold {

GuardCounts::GuardCounts(const Loop &Nest, Workspace &W, StringRef Pass)
    : GuardCounts(W.CountsGuards ? startOf(Nest) : nullptr, W, Pass) {}

GuardCounts::GuardCounts(const DILocation *Start, Workspace &W, StringRef Pass)
    : Unit(*W.Known.F.getParent()) {
  if (!W.CountsGuards)
    return;
  std::string Place =
      Start ? formatv("{0}:{1}", Start->getFilename(), Start->getLine()).str()
            : Unit.getSourceFileName();
  Title = formatv("{0}: in {1}: {2}", Place, readableName(W.Known.F.getName()),
                  Pass);
  W.Form.abandonMemorySSA();
  admitSharedState(W.Known.F, /*CallsOpenMP=*/false);
}

void GuardCounts::add(IRBuilderBase &B, GlobalVariable *&Counter,
                      Value &Happened) {
  if (!areWanted())
    return;
  Type *Count = B.getIntPtrTy(Unit.getDataLayout());
  if (!Counter)
    Counter = new GlobalVariable(Unit, Count, /*isConstant=*/false,
                                 GlobalValue::InternalLinkage,
                                 ConstantInt::get(Count, 0), "nestfold.count");
  B.CreateAtomicRMW(AtomicRMWInst::Add, Counter, B.CreateZExt(&Happened, Count),
                    {}, AtomicOrdering::Monotonic);
}

void GuardCounts::checked(IRBuilderBase &B, StringRef Condition, Value &Holds) {
  if (areWanted())
    add(B, Failures[Condition], *B.CreateNot(&Holds));
}

GuardCounts::~GuardCounts() {
  constexpr int StandardError = 2, LastPriority = 65535;
  if (!Entries || !Passes)
    return;
  LLVMContext &Context = Unit.getContext();
  IRBuilder<> B(Context);
  Function *Report = Function::createWithDefaultAttr(
      FunctionType::get(B.getVoidTy(), false), GlobalValue::InternalLinkage,
      Unit.getDataLayout().getProgramAddressSpace(), "nestfold.counts", &Unit);
  markGenerated(*Report);
  B.SetInsertPoint(BasicBlock::Create(Context, "", Report));
  FunctionCallee Print = Unit.getOrInsertFunction(
      "dprintf",
      FunctionType::get(B.getInt32Ty(), {B.getInt32Ty(), B.getPtrTy()}, true));
  auto Read = [&](GlobalVariable *Counter) {
    LoadInst *Count = B.CreateLoad(Counter->getValueType(), Counter);
    Count->setAtomic(AtomicOrdering::Monotonic);
    return Count;
  };
  // An empty format prints nothing for what has not happened.
  auto PrintIfAny = [&](StringRef Format, StringRef Text, Value *Part,
                        Value *Whole, Value *Count) {
    Value *Chosen =
        B.CreateSelect(B.CreateIsNull(Count), B.CreateGlobalString(""),
                       B.CreateGlobalString(Format));
    B.CreateCall(Print, {B.getInt32(StandardError), Chosen,
                         B.CreateGlobalString(Text), Part, Whole});
  };
  Value *All = Read(Entries);
  PrintIfAny("%s: the guard passed %zu of %zu times\n", Title, Read(Passes),
             All, All);
  for (auto [Condition, Counter] : Failures) {
    Value *Failed = Read(Counter);
    PrintIfAny("  failed on %s: %zu of %zu times\n", Condition, Failed, All,
               Failed);
  }
  B.CreateRetVoid();
  appendToGlobalDtors(Unit, Report, LastPriority);
}

} // namespace nestfold
