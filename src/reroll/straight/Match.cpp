// Proves that a window is a run. The loop then executes the same instructions
// on the same values in the same order, so no question of aliasing arises.

#include "analysis/Target.h"
#include "reroll/straight/Operands.h"
#include "reroll/straight/Variation.h"

#include "llvm/IR/CFG.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/Instructions.h"

using namespace llvm;

namespace nestfold::straight {

namespace {

class RunMatcher {
public:
  RunMatcher(Run &R, const Listing &Code, const Facts &Known)
      : R(R), Where(R.Where), Code(Code), Known(Known), Finder(R, Code, Known) {
  }

  bool match();
  unsigned usable() const { return Usable; }

private:
  Instruction &step(unsigned Copy, unsigned Slot) const {
    return Code[Where.position(Copy, Slot)];
  }
  bool fail(unsigned Leading) {
    Usable = Leading;
    return false;
  }
  std::optional<unsigned> slotOf(const Value &V, unsigned Copy) const;
  std::optional<unsigned> slotBefore(BasicBlock &Block, unsigned Copy) const;
  bool matchSteps(unsigned Copy);
  bool matchBranch(unsigned Copy, unsigned Slot);
  bool isSwapped(unsigned Copy, unsigned Slot) const;
  bool matchInputs(unsigned Slot);
  const Operand *explainIncoming(unsigned Branch,
                                 function_ref<PHINode &(unsigned)> PhiOf);
  bool matchExits(unsigned Slot);
  bool matchLaterUses(Instruction &I);

  Run &R;
  Window Where;
  const Listing &Code;
  const Facts &Known;
  OperandFinder Finder;
  SmallPtrSet<const User *, 8> Moved;
  unsigned Usable = 0;
};

} // namespace

std::optional<unsigned> RunMatcher::slotOf(const Value &V,
                                           unsigned Copy) const {
  std::optional<unsigned> At = Code.positionOf(V);
  if (!At || *At - Where.position(Copy, 0) >= Where.Period)
    return std::nullopt;
  return *At - Where.position(Copy, 0);
}

/// A block belongs to the copy that holds the terminator listed before it.
std::optional<unsigned> RunMatcher::slotBefore(BasicBlock &Block,
                                               unsigned Copy) const {
  BasicBlock *Before = Block.getPrevNode();
  return Before ? slotOf(*Before->getTerminator(), Copy) : std::nullopt;
}

/// Control enters a copy only at its start. It leaves at the end, or for a
/// block that all copies leave for.
bool RunMatcher::matchBranch(unsigned Copy, unsigned Slot) {
  Instruction &Own = step(Copy, Slot);
  for (BasicBlock *From : predecessors(Own.getParent()->getNextNode()))
    if (!slotOf(*From->getTerminator(), Copy))
      return false;
  for (auto [Model, To] : zip(successors(&step(0, Slot)), successors(&Own))) {
    std::optional<unsigned> Target = slotBefore(*Model, 0);
    if (Target != slotBefore(*To, Copy) || (!Target && To != Model))
      return false;
  }
  return true;
}

bool RunMatcher::matchSteps(unsigned Copy) {
  for (unsigned Slot = 0; Slot < Where.Period; ++Slot)
    if (!areOneOperation(step(0, Slot), step(Copy, Slot)) ||
        (step(0, Slot).isTerminator() && !matchBranch(Copy, Slot)))
      return false;
  // The block is split here.
  Instruction &Next = step(Copy + 1, 0);
  return !isa<PHINode>(Next) && !Next.isEHPad();
}

/// Whether a step's first two operands are more like the last copy's if they
/// change places.
bool RunMatcher::isSwapped(unsigned Copy, unsigned Slot) const {
  Instruction &Own = step(Copy, Slot), &Last = step(Where.Copies - 1, Slot);
  if (!Own.isCommutative())
    return false;
  unsigned Distance = (Where.Copies - 1 - Copy) * Where.Period;
  auto Likeness = [&](unsigned OwnIndex, unsigned LastIndex) {
    Value &A = *Own.getOperand(OwnIndex), &B = *Last.getOperand(LastIndex);
    if (Finder.isInside(A) && Finder.isInside(B))
      return int(*Code.positionOf(A) + Distance == *Code.positionOf(B));
    return int(&A == &B || (isa<Constant>(A) && isa<Constant>(B)));
  };
  return Likeness(0, 1) + Likeness(1, 0) > Likeness(0, 0) + Likeness(1, 1);
}

/// What a phi takes from the terminator in the slot \p Branch.
const Operand *
RunMatcher::explainIncoming(unsigned Branch,
                            function_ref<PHINode &(unsigned)> PhiOf) {
  SmallVector<Value *> Each;
  for (unsigned Copy = 0; Copy < Where.Copies; ++Copy)
    Each.push_back(
        PhiOf(Copy).getIncomingValueForBlock(step(Copy, Branch).getParent()));
  return Finder.explain(Each);
}

bool RunMatcher::matchInputs(unsigned Slot) {
  auto &Inputs = R.Statements[Slot].Inputs;
  if (auto *Phi = dyn_cast<PHINode>(&step(0, Slot))) {
    for (BasicBlock *From : Phi->blocks())
      Inputs.push_back(explainIncoming(*slotOf(*From->getTerminator(), 0),
                                       [&](unsigned Copy) -> PHINode & {
                                         return cast<PHINode>(step(Copy, Slot));
                                       }));
    return !is_contained(Inputs, nullptr) || fail(Finder.usable());
  }
  for (const Use &Model : step(0, Slot).operands()) {
    if (isa<BasicBlock>(Model)) {
      Inputs.push_back(nullptr);
      continue;
    }
    unsigned Index = Model.getOperandNo();
    SmallVector<Value *> Each;
    bool MayVary = true;
    for (unsigned Copy = 0; Copy < Where.Copies; ++Copy) {
      const Use &U =
          step(Copy, Slot)
              .getOperandUse(Index < 2 && isSwapped(Copy, Slot) ? 1 - Index
                                                                : Index);
      Each.push_back(U);
      MayVary = MayVary && mayVary(U);
    }
    if (!MayVary && !all_equal(Each))
      return fail(find_if(Each, [&](Value *V) { return V != Each[0]; }) -
                  Each.begin());
    Inputs.push_back(Finder.explain(Each));
    if (!Inputs.back())
      return fail(Finder.usable());
  }
  return true;
}

bool RunMatcher::matchExits(unsigned Slot) {
  if (!step(0, Slot).isTerminator())
    return true;
  for (BasicBlock *To : successors(&step(0, Slot))) {
    if (slotBefore(*To, 0))
      continue;
    for (PHINode &Phi : To->phis()) {
      const Operand *Passed =
          explainIncoming(Slot, [&](unsigned) -> PHINode & { return Phi; });
      if (!Passed)
        return fail(Finder.usable());
      R.Statements[Slot].Exits.emplace_back(&Phi, Passed);
    }
  }
  return true;
}

/// Accounts for the users of \p I that the loop does not replace.
bool RunMatcher::matchLaterUses(Instruction &I) {
  const BasicBlock *End = Code[Where.end()].getParent();
  bool IsNeeded = false, OnlyAfterEnd = true;
  for (const Use &U : I.uses()) {
    const auto *Reader = cast<Instruction>(U.getUser());
    if (const auto *Phi = dyn_cast<PHINode>(Reader))
      Reader = Phi->getIncomingBlock(U)->getTerminator();
    if (Finder.isInside(*Reader)) {
      IsNeeded |= Moved.contains(Reader);
      continue;
    }
    IsNeeded = true;
    OnlyAfterEnd &= Known.DT.dominates(End, Reader->getParent());
  }
  unsigned At = *Code.positionOf(I) - Where.Begin;
  unsigned Copy = At / Where.Period, Age = Where.Copies - 1 - Copy;
  if (Code.isOffset(I)) {
    // The search goes backwards, and must meet an offset before its base.
    Value *Base = I.getOperand(0);
    if (Finder.isInside(*Base) && *Code.positionOf(*Base) > Where.Begin + At)
      return fail(Copy);
    if (!IsNeeded)
      return true;
    while (Finder.isInside(*Base) && Code.isOffset(*Base))
      Base = cast<Instruction>(Base)->getOperand(0);
    Moved.insert(&I);
    bool FollowsStep = Finder.isInside(*Base);
    (FollowsStep ? R.Sunk : R.Hoisted).push_back(&I);
    return !FollowsStep || OnlyAfterEnd || fail(Copy);
  }
  if (!IsNeeded)
    return true;
  if (!OnlyAfterEnd)
    return fail(Copy);
  if (Age > OldestValue || (Age && !keepsBitsInRegisters(*I.getType(), Known)))
    return fail(Copy + 1);
  R.Results.emplace_back(&I, Finder.earlier(At % Where.Period, Age));
  return true;
}

bool RunMatcher::match() {
  if (isa<PHINode>(step(0, 0)))
    return false;
  for (unsigned Copy = 0; Copy < Where.Copies; ++Copy)
    if (!matchSteps(Copy))
      return fail(Copy);
  for (unsigned Slot = 0; Slot < Where.Period; ++Slot) {
    R.Statements.emplace_back();
    if (!matchInputs(Slot) || !matchExits(Slot))
      return false;
  }
  return all_of(reverse(Code.slice(Where.Begin, Where.end())),
                [&](Instruction *I) { return matchLaterUses(*I); });
}

Match matchRun(const Listing &Code, Window Where, const Facts &Known) {
  auto R = std::make_unique<Run>(Run{Where});
  RunMatcher Matcher(*R, Code, Known);
  if (Matcher.match())
    return {std::move(R), 0, Where.Copies * Where.Period};
  return {nullptr, std::min(Matcher.usable(), Where.Copies - 1),
          Where.Copies *
              (1 + Where.Period / 8 + unsigned(R->Statements.size()))};
}

} // namespace nestfold::straight
