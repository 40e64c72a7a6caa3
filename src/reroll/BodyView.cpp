#include "reroll/BodyView.h"

#include "reroll/ExitTarget.h"

#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/ScalarEvolutionExpressions.h"

using namespace llvm;

namespace nestfold {

/// A value that neighbouring copies share stands in several nodes, but a match
/// that needs this many for each instruction has lost its way.
static constexpr unsigned MaxLanesPerInstruction = 8;

Matcher BodyView::matcher(unsigned Copies) {
  return {*this, Form, Copies,
          MaxLanesPerInstruction * (Code.instructions().size() / Copies + 4)};
}

bool BodyView::areIndices(Values Each) const {
  return all_of(Each, [&](Value *V) { return Index.isIndex(V); });
}

Value *BodyView::carriedOn(Values Each) {
  if (areIndices(Each))
    return nullptr;
  if (Form == CopyShape::Flat) {
    // The first copy gets through a phi what the others get from the one
    // before.
    PHINode *Phi = Code.headerPhi(Each.front());
    return Phi && Each[1] != Phi && Carried.insert(Phi).second
               ? Code.nextValue(*Phi)
               : nullptr;
  }
  Instruction *Last = LastCopies.lookup(Each.drop_front());
  return Last && !isa<LoadInst>(Last) && Code.alwaysRuns(*Last) ? Last
                                                                : nullptr;
}

bool BodyView::areOneOperation(const PatternNode &N) const {
  return all_of(N.Values, [&](Value *V) { return Code.contains(V); }) &&
         all_of(N.Values, [&](Value *V) {
           return bool(
               matchOperands({Code, N.model()}, {Code, cast<Instruction>(*V)}));
         });
}

bool BodyView::matchIndices(PatternNode &N, Matcher &) {
  // Data that advances evenly could run on into the next iteration only behind
  // a guard.
  if (Form == CopyShape::Flat && !areIndices(N.Values) &&
      (Code.headerPhi(N.Values.front()) || areOneOperation(N)))
    return false;
  return matchProgression(N);
}

bool BodyView::matchProgression(PatternNode &N) {
  ScalarEvolution &SE = Index.evolution();
  if (!SE.isSCEVable(N.Values.front()->getType()))
    return false;
  const SCEV *First = Index.read(*N.Values[0]);
  const SCEV *Step = SE.getMinusSCEV(Index.read(*N.Values[1]), First);
  if (isa<SCEVCouldNotCompute>(Step) || !SE.isLoopInvariant(Step, Code.loop()))
    return false;
  const SCEV *Expected = First;
  for (Value *V : N.Values) {
    if (Index.read(*V) != Expected)
      return false;
    Expected = SE.getAddExpr(Expected, Step);
  }
  // The first copy of the next iteration must follow on.
  if (Form == CopyShape::Flat) {
    const SCEV *Stride = Index.isAffine(First) ? Index.stepOf(First) : nullptr;
    N.Presumed = !Stride || Expected != SE.getAddExpr(First, Stride);
    if (N.Presumed &&
        (isa_and_present<SCEVConstant>(Stride) || Step->isZero() ||
         !smallConstant(Step) || !First->getType()->isPointerTy()))
      return false;
  }
  N.Kind = PatternNode::Progression;
  N.First = First;
  N.Step = Step;
  Advances |= !Step->isZero();
  return true;
}

/// The conditionals that hold the values of \p N must be copies too.
bool BodyView::matchConditionals(const PatternNode &N, Matcher &Match) {
  const BasicBlock *Model = Code.placeOf(N.model()).Fork;
  if (!Model)
    return true;
  SmallVector<ArrayRef<BasicBlock *>> Blocks;
  for (Value *V : N.Values)
    Blocks.push_back(
        Code.conditional(*Code.placeOf(cast<Instruction>(*V)).Fork));
  auto BranchesAt = [&](unsigned Offset) {
    return Lanes(map_range(Blocks, [&](ArrayRef<BasicBlock *> OfCopy) {
      return OfCopy[Offset]->getTerminator();
    }));
  };
  auto [Known, IsNew] = Branches.try_emplace(Model, BranchesAt(0));
  if (!IsNew)
    return Known->second == BranchesAt(0);
  for (ArrayRef<BasicBlock *> OfCopy : Blocks)
    if (!haveSameEdges(Code, *Model, Code, *OfCopy.front()))
      return false;
  for (unsigned Offset : seq(Blocks.front().size() - 1))
    Match.require(BranchesAt(Offset));
  return true;
}

bool BodyView::matchEarlyExit(PatternNode &N, Matcher &Match) {
  if (!all_of(N.Values, [&](Value *V) {
        auto &Exit = cast<Instruction>(*V);
        return Code.isEarlyExit(Exit) &&
               Code.exitSide(Exit) == Code.exitSide(N.model());
      }))
    return false;
  std::optional<ExitTarget> Leaves = exitTargetOf(N.Values, Code);
  if (!Leaves)
    return false;
  N.Destination = Leaves->Join;
  for (const Lanes &Inputs : Leaves->Values)
    N.ExitValues.push_back(&Match.require(Inputs));
  return true;
}

bool BodyView::matchPlaces(PatternNode &N, Matcher &Match) {
  if (N.IsProduct)
    return all_of(N.Values, [&](Value *V) {
      return Code.alwaysRuns(cast<Instruction>(*V));
    });
  if (areIndices(N.Values) || !all_of(N.Values, [&](Value *V) {
        return standAlike({Code, N.model()}, {Code, cast<Instruction>(*V)});
      }))
    return false;
  LastCopies.try_emplace(Values(N.Values).drop_back(), &N.model());
  return matchConditionals(N, Match) &&
         (!Code.isEarlyExit(N.model()) || matchEarlyExit(N, Match));
}

const Instruction *BodyView::blame(Matcher &Match) {
  std::deque<PatternNode> &Nodes = Match.pattern().Nodes;
  const PatternNode &Failed = Nodes[Match.settled()];
  for (PatternNode &Open : drop_begin(Nodes, Match.settled() + 1))
    if (!Advances && Open.Kind == PatternNode::Open &&
        areIndices(Open.Values) && all_of(Open.Values, [&](Value *V) {
          return V->getType() == Open.Values.front()->getType();
        }))
      matchProgression(Open);
  if (!Advances)
    return nullptr;

  // The odd one out is the first that is unlike its successors.
  const auto *Odd = find_if(Failed.Values, [&](Value *V) {
    auto SameOpcode = [&](Value *W) {
      return V->getValueID() == W->getValueID();
    };
    return Code.contains(V) && count_if(Failed.Values, SameOpcode) == 1;
  });
  if (Odd != Failed.Values.end() && !Index.isIndex(*Odd))
    return cast<Instruction>(*Odd);
  for (const PatternNode &User : reverse(Nodes))
    if (is_contained(User.Operands, &Failed) &&
        Code.contains(User.Values.back()))
      return &User.model();
  return nullptr;
}

} // namespace nestfold
