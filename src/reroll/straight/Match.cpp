// Proves that a window is a run. The loop then executes the same instructions
// on the same values in the same order, so no question of aliasing arises.

#include "analysis/Target.h"
#include "reroll/straight/WindowView.h"

#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/IR/Dominators.h"

using namespace llvm;

namespace nestfold::straight {

namespace {

/// Finds what the code after a run takes from its loop.
class LaterUses {
public:
  LaterUses(Run &R, const WindowView &View, const Listing &Code,
            const Facts &Known);

  bool account(Instruction &I);
  unsigned usable() const { return Usable; }

private:
  const PatternNode &earlier(unsigned Slot, unsigned Age);
  bool fail(unsigned Leading) {
    Usable = Leading;
    return false;
  }

  Run &R;
  Window Where;
  const WindowView &View;
  const Listing &Code;
  const Facts &Known;
  /// For a node, one that carries it into the next copy.
  DenseMap<const PatternNode *, const PatternNode *> Carriers;
  SmallPtrSet<const User *, 8> Moved;
  unsigned Usable = 0;
};

} // namespace

LaterUses::LaterUses(Run &R, const WindowView &View, const Listing &Code,
                     const Facts &Known)
    : R(R), Where(R.Where), View(View), Code(Code), Known(Known) {
  for (const PatternNode &N : R.Found.ofKind(PatternNode::Carried))
    Carriers.try_emplace(N.Operands.front(), &N);
}

/// The result of \p Slot, \p Age copies before this one.
const PatternNode &LaterUses::earlier(unsigned Slot, unsigned Age) {
  if (!Age)
    return *R.Found.Operations[Slot];
  const PatternNode &Source = earlier(Slot, Age - 1);
  const PatternNode *&Carrier = Carriers[&Source];
  // The loop runs more than `Age` times, so nothing sees the first value.
  if (!Carrier)
    Carrier = &R.Found.Nodes.emplace_back(PatternNode{
        .Kind = PatternNode::Carried,
        .Values = {PoisonValue::get(Source.Values.front()->getType())},
        .Operands = {&Source}});
  return *Carrier;
}

/// Accounts for the users of \p I that the loop does not replace.
bool LaterUses::account(Instruction &I) {
  const BasicBlock *End = Code[Where.end()].getParent();
  bool IsNeeded = false, OnlyAfterEnd = true;
  for (const Use &U : I.uses()) {
    const auto *Reader = cast<Instruction>(U.getUser());
    if (const auto *Phi = dyn_cast<PHINode>(Reader))
      Reader = Phi->getIncomingBlock(U)->getTerminator();
    if (View.isInside(*Reader)) {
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
    if (View.isInside(*Base) && *Code.positionOf(*Base) > Where.Begin + At)
      return fail(Copy);
    if (!IsNeeded)
      return true;
    while (View.isInside(*Base) && Code.isOffset(*Base))
      Base = cast<Instruction>(Base)->getOperand(0);
    Moved.insert(&I);
    bool FollowsStep = View.isInside(*Base);
    (FollowsStep ? R.Sunk : R.Hoisted).push_back(&I);
    return !FollowsStep || OnlyAfterEnd || fail(Copy);
  }
  if (!IsNeeded)
    return true;
  if (!OnlyAfterEnd)
    return fail(Copy);
  if (Age > OldestValue || (Age && !keepsBitsInRegisters(*I.getType(), Known)))
    return fail(Copy + 1);
  R.Results.emplace_back(&I, &earlier(At % Where.Period, Age));
  return true;
}

Match matchRun(const Listing &Code, Window Where, const Facts &Known) {
  WindowView View(Code, Where, Known);
  Matcher Steps(View, CopyShape::Nested, Where.Copies);
  auto Failure = [&](unsigned Usable, size_t Compared) -> Match {
    return {nullptr, std::min(Usable, Where.Copies - 1),
            Where.Copies * (1 + Where.Period / 8 + unsigned(Compared))};
  };
  if (unsigned Alike = View.countAlikeInFlow(); Alike < Where.Copies)
    return Failure(Alike, 0);
  for (unsigned Slot : seq(Where.Period)) {
    Steps.require(map_to_vector(seq(Where.Copies), [&](unsigned Copy) {
      return static_cast<Value *>(&View.step(Copy, Slot));
    }));
    if (!Steps.settle())
      return Failure(std::max(View.usable(), Steps.agreeing()),
                     Steps.pattern().Operations.size() + 1);
  }

  auto R = std::make_unique<Run>(Run{Where, Steps.take()});
  LaterUses Uses(*R, View, Code, Known);
  for (Instruction *I : reverse(Code.slice(Where.Begin, Where.end())))
    if (!Uses.account(*I))
      return Failure(Uses.usable(), Where.Period);
  return {std::move(R), 0, Where.Copies * Where.Period};
}

} // namespace nestfold::straight
