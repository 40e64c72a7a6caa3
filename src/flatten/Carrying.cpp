// The part of Band that follows values from one row into the next.

#include "flatten/Band.h"

#include "analysis/Reduction.h"
#include "analysis/Target.h"
#include "compat/Containers.h"

#include "llvm/Analysis/LoopInfo.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/IntrinsicInst.h"

using namespace llvm;

namespace nestfold {

/// The inputs of a value at the end of an outer loop's iteration.
struct Band::Inputs {
  /// On the paths through the loop inside, and on those that skip it.
  SmallPtrSet<const Value *, 2> Through;
  SmallVector<const Use *, 2> Skipping;
  SmallPtrSet<const PHINode *, 4> Merges;
};

static const Value *withoutCopies(const Value *V) {
  for (const auto *Phi = dyn_cast<PHINode>(V);
       Phi && Phi->getNumIncomingValues() == 1; Phi = dyn_cast<PHINode>(V))
    V = Phi->getIncomingValue(0);
  return V;
}

/// Looks through the phis behind the loop inside. \p U is live at the end of
/// \p From.
bool Band::collectInputs(const Use &U, const BasicBlock &From, size_t Depth,
                         Inputs &Found) const {
  constexpr size_t MaxMerges = 64;
  const auto *Merge = dyn_cast<PHINode>(U.get());
  if (Merge && After.contains(Merge->getParent()) &&
      Known->LI.getLoopFor(Merge->getParent()) == Levels[Depth].L) {
    if (!Found.Merges.insert(Merge).second)
      return true;
    return Found.Merges.size() <= MaxMerges &&
           all_of(Merge->incoming_values(), [&](const Use &Input) {
             return collectInputs(Input, *Merge->getIncomingBlock(Input), Depth,
                                  Found);
           });
  }
  if (Known->DT.dominates(Levels[Depth + 1].L->getHeader(), &From))
    Found.Through.insert(withoutCopies(U.get()));
  else if (!After.contains(&From))
    Found.Skipping.push_back(&U);
  else
    return false;
  return true;
}

/// The value with which the loop of \p Phi would go on after its last test.
static const Value *resumption(const PHINode &Phi, const Band::Level &At) {
  if (At.TestsFirst)
    return &Phi;
  return withoutCopies(Phi.getIncomingValueForBlock(At.L->getLoopLatch()));
}

/// Whether folding \p V in once does the same as folding it in for each row.
static bool countsOnce(const Value &V, RecurKind Kind) {
  const auto *Start = dyn_cast<ConstantData>(&V);
  if (!Start || isa<UndefValue>(Start))
    return false;
  switch (Kind) {
  case RecurKind::Add:
  case RecurKind::Xor:
  case RecurKind::FAdd:
    return Start->isZeroValue();
  case RecurKind::Mul:
    return Start->isOneValue();
  case RecurKind::FMul:
    return isa<ConstantFP>(Start) && cast<ConstantFP>(Start)->isExactlyValue(1);
  default:
    return true;
  }
}

/// The partial results of \p Row, or none if they reach anything but \p Fold.
static SmallSetVector<const Instruction *, 16>
partialResults(const Reduction &Row, const Instruction &Fold,
               const SmallPtrSetImpl<const PHINode *> &Merges) {
  auto Partial = setOf<SmallSetVector<const Instruction *, 16>>(Row.Chain);
  for (size_t Next = 0; Next < Partial.size(); ++Next)
    for (const User *U : Partial[Next]->users()) {
      if (const auto *Phi = dyn_cast<PHINode>(U); Merges.contains(Phi))
        Partial.insert(Phi);
      else if (U != &Fold && !Partial.contains(cast<Instruction>(U)))
        return {};
    }
  return Partial;
}

/// `total += row`, where each row starts from zero: one sum can run through all
/// rows, and be added once.
void Band::followSubtotal(PHINode &Total, const Value &Folded, size_t Depth) {
  const Level &Next = Levels[Depth + 1];
  std::optional<Reduction> Whole = reductionOf(Total, *Levels[Depth].L);
  const auto *Fold = dyn_cast<Instruction>(&Folded);
  if (!Whole || !Whole->MayReorder || !Fold ||
      !isa<BinaryOperator, MinMaxIntrinsic>(Fold) ||
      Known->LI.getLoopFor(Fold->getParent()) != Levels[Depth].L ||
      !is_contained(Fold->operands(), &Total))
    return;
  bool TotalIsSecond = Fold->getOperand(1) == &Total;
  Inputs Term;
  if (!collectInputs(Fold->getOperandUse(!TotalIsSecond), *Fold->getParent(),
                     Depth, Term) ||
      Term.Through.size() != 1 || !all_of(Term.Skipping, [&](const Use *U) {
        return countsOnce(*U->get(), Whole->Kind);
      }))
    return;

  for (PHINode &Subtotal : Next.L->getHeader()->phis()) {
    Value *Start =
        Subtotal.getIncomingValueForBlock(Next.L->getLoopPreheader());
    if (!Term.Through.contains(resumption(Subtotal, Next)) ||
        !countsOnce(*Start, Whole->Kind))
      continue;
    std::optional<Reduction> Row = reductionOf(Subtotal, *Next.L);
    if (!Row || Row->Kind != Whole->Kind || !Row->MayReorder)
      continue;
    auto Partial = partialResults(*Row, *Fold, Term.Merges);
    if (Partial.empty())
      continue;
    insertAll(Subtotals, Partial);
    ForwardingUses.insert(&Fold->getOperandUse(TotalIsSecond));
    append_range(Regrouped, Whole->Chain);
    append_range(Regrouped, Row->Chain);
    return followCarried(Subtotal, Depth + 1);
  }
}

void Band::followCarried(PHINode &Phi, size_t Depth) {
  Carried.insert(&Phi);
  if (Depth + 1 == Levels.size())
    return;
  const Level &Own = Levels[Depth], &Next = Levels[Depth + 1];
  if (Own.TestsFirst)
    for (const Use &U : Phi.uses())
      if (isa<PHINode>(U.getUser()) &&
          cast<PHINode>(U.getUser())->getParent() == &Own.exit())
        ForwardingUses.insert(&U);

  BasicBlock *Latch = Own.L->getLoopLatch();
  followSubtotal(Phi, *Phi.getIncomingValueForBlock(Latch), Depth);
  Inputs Found;
  if (!collectInputs(Phi.getOperandUse(Phi.getBasicBlockIndex(Latch)), *Latch,
                     Depth, Found))
    return;
  // A guard decides alike in every iteration, so one kind of path is taken.
  if (all_of(Found.Skipping, [&](const Use *U) { return U->get() == &Phi; }))
    insertAll(ForwardingUses, Found.Skipping);
  if (Found.Through.size() != 1)
    return;
  if (!Found.Merges.empty())
    followSubtotal(Phi, **Found.Through.begin(), Depth);
  for (PHINode &Inside : Next.L->getHeader()->phis()) {
    const Use &Start = Inside.getOperandUse(
        Inside.getBasicBlockIndex(Next.L->getLoopPreheader()));
    if (Start == &Phi && Found.Through.contains(resumption(Inside, Next))) {
      ForwardingUses.insert(&Start);
      followCarried(Inside, Depth + 1);
    }
  }
}

void Band::findCells() {
  constexpr size_t MaxCells = 32;
  const Level &Row = inner();
  auto Consider = [&](Instruction &I, bool BehindRow) {
    auto *Store = dyn_cast<StoreInst>(&I);
    if (!Store || !Store->isSimple() || Cells.size() == MaxCells ||
        !outermost().isLoopInvariant(Store->getPointerOperand()) ||
        !keepsBitsInRegisters(*getLoadStoreType(Store), *Known))
      return;
    for (PHINode &Phi : Row.L->getHeader()->phis()) {
      BasicBlock *Preheader = Row.L->getLoopPreheader();
      auto *Load = dyn_cast<LoadInst>(Phi.getIncomingValueForBlock(Preheader));
      if (Load && Load->isSimple() && Load->hasOneUse() &&
          Load->getParent() == Preheader &&
          Load->getPointerOperand() == Store->getPointerOperand() &&
          withoutCopies(Store->getValueOperand()) == resumption(Phi, Row)) {
        Carried.insert(&Phi);
        return Cells.push_back({Store, Load});
      }
    }
    if (BehindRow)
      Cells.push_back({Store, nullptr});
  };
  for (Instruction &I : Row.exit())
    Consider(I, /*BehindRow=*/true);
  if (!Row.TestsFirst)
    for (Instruction &I : *Row.Test->getParent())
      Consider(I, /*BehindRow=*/false);
}

} // namespace nestfold
