#include "reroll/Cost.h"

#include "analysis/Accesses.h"
#include "compat/Containers.h"
#include "compat/IR.h"

#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/ScalarEvolutionExpressions.h"
#include "llvm/Analysis/TargetTransformInfo.h"

using namespace llvm;

namespace nestfold {

/// A counter's step, its test and the branch.
static constexpr int LoopControl = 3;

/// Arithmetic on indices mostly vanishes into addresses, so it counts as free.
static int sizeOf(ArrayRef<Instruction *> Work, const Facts &Known) {
  int Size = 0;
  for (Instruction *I : setOf<SmallPtrSet<Instruction *, 32>>(Work)) {
    InstructionCost Cost =
        Known.TTI.getInstructionCost(I, TargetTransformInfo::TCK_CodeSize);
    if (!isa<PHINode, GetElementPtrInst>(I) && Cost.isValid())
      Size += std::min<int>(numberOf(Cost), isa<CallBase>(I) ? 4 : 2);
  }
  return Size;
}

namespace {

/// Prices expressions that are computed together, and so share their parts.
class Setup {
public:
  void add(const SCEV *S) {
    if (!Seen.insert(S).second)
      return;
    for (const SCEV *Part : S->operands())
      add(Part);
    if (const auto *Quotient = dyn_cast<SCEVUDivExpr>(S))
      Size +=
          isPowerOf2_64(smallConstant(Quotient->getRHS()).value_or(0)) ? 1 : 3;
    else if (isa<SCEVMinMaxExpr>(S))
      Size += 2;
    // A narrow counter needs a mask.
    else if (isa<SCEVZeroExtendExpr>(S) &&
             S->operands()[0]->getType()->getScalarSizeInBits() <= 16)
      Size += 1;
    else if (isa<SCEVAddExpr, SCEVMulExpr>(S))
      Size += int(S->operands().size()) - 1;
  }

  /// The last values of the indices that \p IsNeeded wants after \p Run.
  void addResults(const Segment &Run,
                  function_ref<bool(const User *)> IsNeeded) {
    for (Use *Leaves : Run.Code->results())
      if (Run.Code->contains(*Leaves) && Run.Index->isIndex(*Leaves) &&
          any_of(Leaves->getUser()->users(), IsNeeded))
        add(Run.lastValue(Run.Index->read(**Leaves)));
  }

  /// Where encodings vary in length, masks and constants take the long ones.
  int size() const { return Size + Size / 4; }

private:
  SmallPtrSet<const SCEV *, 16> Seen;
  int Size = 0;
};

} // namespace

static int sizeOfCopy(const Pattern &Found, const Facts &Known) {
  int Size = 0;
  for (const PatternNode *N : Found.Operations)
    Size += sizeOf(&N->model(), Known);
  for (const PatternNode &Total : Found.ofKind(PatternNode::Total))
    Size += int(Total.Operands.size());
  return Size;
}

/// The size of all copies but one.
static int sizeOfRepeats(const Pattern &Found, const Body &Code, Indices &Index,
                         const Facts &Known) {
  int One = sizeOfCopy(Found, Known);
  if (std::optional<unsigned> Packed = packedCopies(Found, Code, Index, Known))
    return (int(*Packed) - 1) * One;
  return sizeOf(Found.work(), Known) - One;
}

/// Whether the new counter replaces an old one, and not a test of an address.
static bool hasCounter(const Body &Code) {
  auto *Test = dyn_cast<CmpInst>(Code.exitTest().getOperand(0));
  return Test && !Test->getOperand(0)->getType()->isPointerTy();
}

static int savedInLoop(const FlatPlan &Plan, const Facts &Known) {
  const Segment &Run = Plan.Unrolled;
  int Saved = sizeOfRepeats(*Plan.Found, *Run.Code, *Run.Index, Known);
  if (Run.Code->hasExitTest())
    Saved += hasCounter(*Run.Code) ? std::min(Saved, 2) : -2;
  return Saved;
}

int sizeSaved(const FlatPlan &Plan, const Facts &Known) {
  const Segment &Run = Plan.Unrolled;
  if (!Run.Backedges)
    return savedInLoop(Plan, Known) - (Plan.CountType ? 4 * LoopControl : 0);
  Setup Before;
  Before.add(Run.count(Plan.CountType));
  Before.addResults(Run, [](const User *) { return true; });
  return savedInLoop(Plan, Known) - Before.size();
}

int sizeSaved(const MergePlan &Plan, const Facts &Known) {
  int Saved = savedInLoop(*Plan.Flat, Known);
  int Choices = 0;
  for (const PatternNode &N :
       Plan.Flat->Found->ofKind(PatternNode::Progression))
    Choices += !Plan.Starts.lookup(&N);
  Setup Before;
  for (const Segment *Run : make_second_range(Plan.Where.Segments)) {
    Before.add(Plan.Count ? Plan.Count : Run->count(Plan.CountType));
    Before.addResults(*Run,
                      [&](const User *U) { return !Plan.Where.contains(U); });
    if (Run != &Plan.Flat->Unrolled)
      Saved += sizeOf(Run->Work, Known) +
               (Run->Code->loop() ? LoopControl : 0) -
               (Plan.Count ? 0 : 2 + 2 * Choices);
  }
  return Saved - Before.size();
}

/// Whether the copies only put a word together from its parts in memory. Back
/// ends often make one load of that.
static bool assemblesWord(const Pattern &Found) {
  auto Has = [&](unsigned Opcode) {
    return any_of(Found.Operations, [&](const PatternNode *N) {
      return N->model().getOpcode() == Opcode;
    });
  };
  return Found.Copies <= 8 && Has(Instruction::Load) && Has(Instruction::Shl) &&
         all_of(Found.Operations, [](const PatternNode *N) {
           const Instruction &I = N->model();
           return isa<LoadInst, ZExtInst, GetElementPtrInst>(I) ||
                  I.getOpcode() == Instruction::Shl ||
                  I.getOpcode() == Instruction::Or;
         });
}

int sizeSaved(const NestedPlan &Plan, Indices &Index, const Facts &Known) {
  if (assemblesWord(*Plan.Found))
    return 0;
  // The inner loop's counter also takes a register.
  int Added = 1 + 2 * LoopControl;
  for (const PatternNode &N : Plan.Found->ofKind(PatternNode::Progression))
    Added += N.Step->isZero() ? 0 : 2;
  return sizeOfRepeats(*Plan.Found, *Plan.Code, Index, Known) - Added;
}

} // namespace nestfold
