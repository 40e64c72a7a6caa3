#include "loadpre/Pressure.h"

#include "compat/Containers.h"

#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/TargetTransformInfo.h"
#include "llvm/IR/Instructions.h"

using namespace llvm;

namespace nestfold {

enum RegisterClass : unsigned { General, Vector };

static RegisterClass classOf(const Type &Ty) {
  return Ty.isIntOrPtrTy() ? General : Vector;
}

/// Conditions live in the flags.
static bool needsRegister(const Type &Ty) {
  return (Ty.isIntOrPtrTy() && !Ty.isIntegerTy(1)) || Ty.isVectorTy() ||
         Ty.isFloatingPointTy();
}

FreeRegisters::FreeRegisters(const BodyGraph &Graph, const Values &Replaced,
                             const Facts &Known)
    : Known(Known), Target(Graph.Target) {
  SmallVector<const Instruction *, 64> Common;
  for (const BodyGraph::Node &Node : Graph.Nodes)
    if (Node.Frequency > Rarely)
      append_range(Common, make_pointer_range(*Node.Block));
  AcrossCalls = any_of(Common, [&](auto *I) { return isRealCall(*I, Known); });
  countInvariants(Common, *Graph.L);
  countTemporaries(Common, *Graph.L, Replaced);
}

void FreeRegisters::countInvariants(Code Common, const Loop &L) {
  SmallPtrSet<const Value *, 16> Seen;
  for (const Instruction *I : Common) {
    if (isa<PHINode>(I))
      continue;
    // The fields of one struct are reached through one register.
    for (const Value *V : I->operands())
      if (isa<Instruction, Argument, ConstantFP>(V) && L.isLoopInvariant(V) &&
          needsRegister(*V->getType()) &&
          Seen.insert(V->stripInBoundsConstantOffsets()).second)
        Lasting[classOf(*V->getType())] += partsOf(*V->getType());
  }
}

/// Walks backwards, taking the common paths as one straight line.
void FreeRegisters::countTemporaries(Code Common, const Loop &L,
                                     const Values &Replaced) {
  auto Defined = setOf<SmallPtrSet<const Value *, 32>>(Common);
  SmallPtrSet<const Value *, 32> Live;
  std::array<int, 2> Now = {};
  auto Count = [&](const Value &V, int Sign) {
    unsigned Class = classOf(*V.getType());
    int Total = Now[Class] += Sign * partsOf(*V.getType());
    Passing[Class] = std::max(Passing[Class], Total);
  };
  auto Use = [&](const Value *V) {
    // An address is part of the access that uses it.
    if (Defined.contains(V) && !Replaced.contains(V) &&
        !isa<GetElementPtrInst>(V) && needsRegister(*V->getType()) &&
        Live.insert(V).second)
      Count(*V, 1);
  };

  // What goes round the loop is in some register all the way.
  for (const PHINode &Phi : L.getHeader()->phis()) {
    if (needsRegister(*Phi.getType()))
      Lasting[classOf(*Phi.getType())] += partsOf(*Phi.getType());
    Defined.erase(&Phi);
    for (const Value *Next : Phi.incoming_values())
      Defined.erase(Next);
  }
  for (const Instruction *I : reverse(Common)) {
    if (Live.erase(I))
      Count(*I, -1);
    Defined.erase(I);
    for_each(I->operand_values(), Use);
  }
}

int FreeRegisters::partsOf(Type &Ty) const {
  return std::max<int>(Known.TTI.getRegUsageForType(&Ty), 1);
}

bool FreeRegisters::take(Type &Ty, unsigned Count) {
  unsigned Class = classOf(Ty);
  bool IsGeneral = Class == General;
  int Total = int(IsGeneral ? Target.ScalarRegisters : Target.VectorRegisters);
  // The general registers leave out the stack pointer already. One vector
  // register is a spare for copies.
  int Usable = Total - !IsGeneral - Passing[Class];
  // A call preserves about a third of the general registers.
  if (AcrossCalls)
    Usable = std::min(Usable, IsGeneral ? Total / 3 : 0);
  int Needed = partsOf(Ty) * int(Count);
  if (Lasting[Class] + Needed > Usable)
    return false;
  Lasting[Class] += Needed;
  return true;
}

} // namespace nestfold
