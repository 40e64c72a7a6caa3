#include "report/Describe.h"

#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/Demangle/Demangle.h"
#include "llvm/IR/DebugInfo.h"
#include "llvm/IR/Instructions.h"
#include "llvm/Support/FormatVariadic.h"

using namespace llvm;

namespace nestfold {

static unsigned inliningDepthOf(const DILocation *At) {
  return At ? 1 + inliningDepthOf(At->getInlinedAt()) : 0;
}

/// The user's own name is the one that has been inlined least.
static std::string variableOf(const Value &V, unsigned MostInlined = UINT_MAX) {
  if (!isa<Instruction, Argument>(V))
    return "";
  SmallVector<DbgVariableRecord *> Records;
  findDbgValues(const_cast<Value *>(&V), Records);
  append_range(Records, findDVRDeclares(const_cast<Value *>(&V)));
  auto DepthOf = [](const DbgVariableRecord *Record) {
    return inliningDepthOf(Record->getDebugLoc());
  };
  erase_if(Records, [&](const DbgVariableRecord *Record) {
    return Record->getVariable()->isArtificial() ||
           DepthOf(Record) > MostInlined;
  });
  const auto *Outermost = min_element(
      Records, [&](auto *A, auto *B) { return DepthOf(A) < DepthOf(B); });
  return Records.empty() ? "" : (*Outermost)->getVariable()->getName().str();
}

std::string nameOf(const Value &V) {
  if (std::string Variable = variableOf(V); !Variable.empty())
    return Variable;
  if (V.hasName())
    return demangle(V.getName());
  if (const auto *Arg = dyn_cast<Argument>(&V))
    return formatv("argument {0}", Arg->getArgNo() + 1);
  return "a value";
}

std::string arrayNameOf(const Value &Pointer) {
  SmallVector<const Value *> Objects;
  getUnderlyingObjects(&Pointer, Objects);
  const Value *Object = Objects.empty() ? &Pointer : Objects.front();
  const Value *Holder = Object;
  for (unsigned Steps = 0;
       Steps < 4 && isa<LoadInst>(Holder) && variableOf(*Holder).empty();
       ++Steps)
    Holder = getUnderlyingObject(cast<LoadInst>(Holder)->getPointerOperand());
  return (Holder == Object ? "" : "the array in ") + nameOf(*Holder);
}

static std::string roleOf(const Instruction &I) {
  if (const auto *Store = dyn_cast<StoreInst>(&I))
    return "the store to " + arrayNameOf(*Store->getPointerOperand());
  if (const auto *Load = dyn_cast<LoadInst>(&I))
    return "the load from " + arrayNameOf(*Load->getPointerOperand());
  if (const auto *Call = dyn_cast<CallBase>(&I)) {
    const Function *Callee = Call->getCalledFunction();
    return Callee ? "the call to " + demangle(Callee->getName()) : "the call";
  }
  if (std::string Variable = variableOf(I); !Variable.empty())
    return "the variable " + Variable;
  if (isa<PHINode>(I))
    return I.hasName() ? "the variable " + I.getName().str() : "a variable";
  if (I.isTerminator())
    return "the branch";
  return isa<CmpInst>(I) ? "the comparison" : "the computation";
}

std::string describe(const Instruction &I) {
  const DebugLoc &Where = I.getDebugLoc();
  if (Where && Where.getLine() != 0)
    return formatv("{0} at line {1}", roleOf(I), Where.getLine());
  return roleOf(I);
}

std::string placeOf(const Loop &L) {
  if (DebugLoc Where = L.getStartLoc())
    return formatv("line {0}", Where.getLine());
  return L.getName().str();
}

std::string labelOf(const Loop &L) {
  if (const BasicBlock *Latch = L.getLoopLatch())
    for (const PHINode &Phi : L.getHeader()->phis()) {
      const auto *Next =
          dyn_cast<BinaryOperator>(Phi.getIncomingValueForBlock(Latch));
      if (!Next || !isa<ConstantInt>(Next->getOperand(1)))
        continue;
      if (std::string Variable =
              variableOf(Phi, inliningDepthOf(L.getStartLoc()));
          !Variable.empty())
        return Variable;
    }
  return "at " + placeOf(L);
}

} // namespace nestfold
