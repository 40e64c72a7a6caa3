#include "ParsedFunction.h"

#include "compat/IR.h"

#include "llvm/Analysis/AssumptionCache.h"
#include "llvm/Analysis/BasicAliasAnalysis.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/MemorySSA.h"
#include "llvm/Analysis/ScalarEvolution.h"
#include "llvm/Analysis/TargetLibraryInfo.h"
#include "llvm/Analysis/TargetTransformInfo.h"
#include "llvm/AsmParser/Parser.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/ValueSymbolTable.h"
#include "llvm/IR/Verifier.h"
#include "llvm/Support/SourceMgr.h"

using namespace llvm;

namespace nestfold {

static std::unique_ptr<Module> parse(StringRef IR, LLVMContext &Context) {
  SMDiagnostic Problem;
  std::unique_ptr<Module> M = parseAssemblyString(IR, Problem, Context);
  if (!M)
    Problem.print("test", errs());
  if (!M || verifyModule(*M, &errs()))
    reportFatalUsageError("the test's IR is invalid");
  return M;
}

static Function &firstDefinition(Module &M) {
  for (Function &F : M)
    if (!F.isDeclaration())
      return F;
  reportFatalUsageError("the test's IR defines no function");
}

struct ParsedFunction::State {
  explicit State(StringRef IR) : M(parse(IR, Context)) {
    AA.addAAResult(Basic);
  }

  LLVMContext Context;
  std::unique_ptr<Module> M;
  Function &F = firstDefinition(*M);
  const DataLayout &DL = M->getDataLayout();
  TargetLibraryInfoImpl Library{tripleOf(*M)};
  TargetLibraryInfo TLI{Library};
  TargetTransformInfo TTI{DL};
  AssumptionCache AC{F};
  DominatorTree DT{F};
  LoopInfo LI{DT};
  ScalarEvolution SE{F, TLI, AC, DT, LI};
  BasicAAResult Basic{DL, F, TLI, AC, &DT};
  AAResults AA{TLI};
  std::unique_ptr<MemorySSA> Memory;
  Facts Known{F, DL, DT, LI, SE, AA, AC, TTI, TLI};
};

ParsedFunction::ParsedFunction(StringRef IR)
    : Owned(std::make_unique<State>(IR)) {}
ParsedFunction::~ParsedFunction() = default;

const Facts &ParsedFunction::facts() const { return Owned->Known; }

MemorySSA &ParsedFunction::memorySSA() const {
  if (!Owned->Memory)
    Owned->Memory =
        std::make_unique<MemorySSA>(Owned->F, &Owned->AA, &Owned->DT);
  return *Owned->Memory;
}

Value &ParsedFunction::value(StringRef Name) const {
  Value *Found = Owned->F.getValueSymbolTable()->lookup(Name);
  if (!Found)
    reportFatalUsageError("the test's IR has no %" + Name);
  return *Found;
}

Instruction &ParsedFunction::instruction(StringRef Name) const {
  return cast<Instruction>(value(Name));
}

BasicBlock &ParsedFunction::block(StringRef Name) const {
  return cast<BasicBlock>(value(Name));
}

Loop &ParsedFunction::loop(StringRef Name) const {
  Loop *Found = Owned->LI.getLoopFor(&block(Name));
  if (!Found)
    reportFatalUsageError("%" + Name + " is in no loop");
  return *Found;
}

} // namespace nestfold
