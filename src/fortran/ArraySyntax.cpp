#include "fortran/ArraySyntax.h"

#include "analysis/Eligibility.h"
#include "compat/IR.h"
#include "form/LoopMarks.h"
#include "fortran/Assign.h"
#include "fortran/Contract.h"
#include "fortran/Runtime.h"
#include "fortran/Shift.h"
#include "fortran/Spread.h"

#include "llvm/ADT/DepthFirstIterator.h"
#include "llvm/ADT/PostOrderIterator.h"
#include "llvm/Analysis/CFG.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/Transforms/Utils/LoopUtils.h"

using namespace llvm;

namespace nestfold {

using namespace fortran;

/// Each of these rewrites is followed by new dominators and loops.
constexpr unsigned TemporaryBudget = 128;

static bool isFromFlang(const Module &M) {
  const NamedMDNode *Producers = M.getNamedMetadata("llvm.ident");
  if (!Producers || Producers->getNumOperands() != 1 ||
      Producers->getOperand(0)->getNumOperands() != 1)
    return false;
  const auto *Name =
      dyn_cast_or_null<MDString>(Producers->getOperand(0)->getOperand(0));
  return Name && Name->getString().contains("flang version");
}

/// flang 22 puts `nuw` on the subscripts of `cshift` and `eoshift`, though they
/// add negative numbers. Its code works only while no pass acts on that.
static bool mayClaimFalsely(const Instruction &I) {
  return (I.getOpcode() == Instruction::Add ||
          I.getOpcode() == Instruction::Sub) &&
         I.hasNoUnsignedWrap();
}

bool hasArraySyntax(Function &F) {
  return KnowsArrayStatements && isFromFlang(*F.getParent()) &&
         F.getDataLayout().getPointerSizeInBits() == 64 &&
         any_of(instructions(F), [](Instruction &I) {
           return isAssign(I) || isSpread(I) || temporaryFilledBy(I) ||
                  mayClaimFalsely(I);
         });
}

/// flang builds each descriptor as one value, and mostly takes it apart again.
static void foldDescriptorValues(Function &F) {
  SmallVector<WeakTrackingVH> Unused;
  for (Instruction &I : instructions(F)) {
    if (auto *Part = dyn_cast<ExtractValueInst>(&I))
      if (Value *Field = FindInsertedValue(Part->getAggregateOperand(),
                                           Part->getIndices()))
        Part->replaceAllUsesWith(Field);
    if (isa<ExtractValueInst, InsertValueInst, GetElementPtrInst>(I))
      Unused.emplace_back(&I);
  }
  RecursivelyDeleteTriviallyDeadInstructionsPermissive(Unused);
}

static SmallVector<CallInst *> callsIn(Function &F,
                                       bool (*Matches)(const Value &)) {
  SmallVector<CallInst *> Calls;
  for (BasicBlock *Block : depth_first(&F))
    for (Instruction &I : *Block)
      if (Matches(I))
        Calls.push_back(cast<CallInst>(&I));
  return Calls;
}

/// In the order in which they are filled.
static SmallVector<Instruction *> copiedTemporariesIn(Function &F) {
  SmallSetVector<Instruction *, 8> Temporaries;
  for (BasicBlock *Block : depth_first(&F))
    for (Instruction &I : *Block)
      if (Instruction *Temporary = temporaryFilledBy(I))
        Temporaries.insert(Temporary);
  return Temporaries.takeVector();
}

static std::optional<Refusal> whyLeftAlone(const Workspace &W) {
  const Function &F = W.Known.F;
  if (isOptedOut(F))
    return refuse(Reason::DisabledInSource);
  if (F.hasOptSize() && !W.Force)
    return refuse(Reason::WouldGrow);
  if (!W.Known.TLI.has(LibFunc_memmove) || !W.Known.TLI.has(LibFunc_memcpy))
    return refuse(Reason::LibraryCall, "memmove");
  // Such a cycle could enter a statement in its middle.
  ReversePostOrderTraversal<const Function *> Order(&F);
  if (containsIrreducibleCFG<const BasicBlock *>(Order, W.Known.LI))
    return refuse(Reason::IrregularControl, "a cycle with two entries");
  return whyIneligible(F);
}

/// Whether \p F calls more than libraries, and so may have many frames at once.
static bool mayRecurse(Function &F, const TargetLibraryInfo &TLI) {
  return any_of(instructions(F), [&](Instruction &I) {
    const auto *Call = dyn_cast<CallBase>(&I);
    LibFunc Known;
    return Call && !isa<IntrinsicInst>(Call) && !TLI.getLibFunc(*Call, Known) &&
           !Call->getCalledOperand()->getName().starts_with("_FortranA");
  });
}

static void recomputeLoops(const Facts &Known) {
  Known.DT.recalculate(Known.F);
  Known.LI.releaseMemory();
  Known.LI.analyze(Known.DT);
}

void simplifyArraySyntax(Workspace &W) {
  Function &F = W.Known.F;
  if (std::optional<Refusal> Why = whyLeftAlone(W)) {
    for (auto *Matches : {isSpread, isAssign})
      for (const CallInst *Call : callsIn(F, Matches))
        W.Report.refused(Call->getDebugLoc(), *Why);
    return;
  }
  for (Instruction &I : instructions(F))
    if (mayClaimFalsely(I))
      I.setHasNoUnsignedWrap(false);
  foldDescriptorValues(F);
  // One nest often runs straight into the next, with no room for a guard.
  for (Loop *L : W.Known.LI.getLoopsInPreorder())
    if (!L->getLoopPreheader())
      InsertPreheaderForLoop(L, &W.Known.DT, &W.Known.LI, nullptr,
                             /*PreserveLCSSA=*/false);

  unsigned Removed = 0;
  auto ForEach = [&](const auto &Candidates, auto Rewrite) {
    for (auto *Candidate : Candidates) {
      if (Removed == TemporaryBudget)
        return W.Report.refused(
            Candidate->getDebugLoc(),
            overBudget("the number of temporaries", TemporaryBudget));
      if (Rewrite(*Candidate)) {
        ++Removed;
        recomputeLoops(W.Known);
      }
    }
  };
  // Operands come before the statement that uses them, and what is left of an
  // assignment comes last.
  SpreadBudget Slots;
  if (mayRecurse(F, W.Known.TLI))
    Slots.Slots = 0;
  CloneBudget Clones;
  ShiftForwarder Shifts(W, Clones);
  ForEach(callsIn(F, isSpread),
          [&](CallInst &C) { return rewriteSpread(W, C, Slots); });
  ForEach(copiedTemporariesIn(F),
          [&](Instruction &T) { return Shifts.forward(T); });
  ForEach(callsIn(F, isAssign),
          [&](CallInst &C) { return contract(W, C, Clones); });
  for (CallInst *Call : callsIn(F, isAssign))
    rewriteAssign(W, *Call);
}

} // namespace nestfold
