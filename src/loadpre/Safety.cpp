#include "loadpre/Safety.h"

#include "analysis/Speculation.h"
#include "target/Platform.h"

#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/Instructions.h"

using namespace llvm;

namespace nestfold {

Safety::Safety(const Window &W, const BodyGraph &Graph,
               const Events &NodeEvents, const Accesses &Memory)
    : W(W), Graph(Graph), NodeEvents(NodeEvents), Memory(Memory),
      Known(Memory.counters().facts()), Anticipated(Graph.Nodes.size()),
      NeededNext(Graph.Nodes.size()), Readable(Graph.Nodes.size()) {
  findAnticipated();
  findNeededNext();
}

/// A subloop may never end, so nothing is anticipated in one.
void Safety::findAnticipated() {
  Slots AtHeader = 0;
  do {
    AtHeader = Anticipated[0];
    for (size_t Index = Graph.Nodes.size(); Index--;) {
      const BodyGraph::Node &Node = Graph.Nodes[Index];
      Slots Set = Node.Exits || Node.InSubloop ? 0 : W.all();
      if (Node.IsLatch)
        Set &= W.earlier(AtHeader);
      for (unsigned Next : Node.Successors)
        Set &= Anticipated[Next];
      for (const Event &E : reverse(NodeEvents[Index]))
        Set = E.Stops ? 0 : Set | E.Loads | E.Stores;
      Anticipated[Index] = Set;
    }
  } while (AtHeader != Anticipated[0]);
}

void Safety::findNeededNext() {
  if (!Graph.L->getLoopLatch())
    return;
  for (size_t Index = Graph.Nodes.size(); --Index;) {
    const BodyGraph::Node &Node = Graph.Nodes[Index];
    Slots Set = Node.IsLatch ? W.earlier(Anticipated[0]) : W.all();
    if (Node.InSubloop || Node.IsLatch != Node.Exits)
      Set = 0;
    for (unsigned Next : Node.Successors)
      Set &= NeededNext[Next];
    for (const Event &E : NodeEvents[Index])
      Set = E.Stops ? 0 : Set & ~E.Loads;
    NeededNext[Index] = Set;
  }
}

void Safety::findReadable(Slots AtEntry) {
  if (isSanitized(Known.F))
    return;
  const Symbol &Base = *W.firstLoad().base();
  bool Permanent =
      Base.Kind == Symbol::Parameter && isa<GlobalVariable>(Base.V);
  // A subloop can come round to any of its blocks after a free.
  bool FreedInSubloop = false;
  for (auto [Node, InNode] : zip(Graph.Nodes, NodeEvents))
    FreedInSubloop |= Node.InSubloop && !Permanent &&
                      any_of(InNode, [](const Event &E) { return E.Remaps; });

  for (Slots AtHeader = AtEntry, Before = ~AtEntry; AtHeader != Before;) {
    for (auto [Index, Node] : enumerate(Graph.Nodes)) {
      Slots Set = Index == 0 ? AtHeader : W.all();
      if (Index != 0)
        for (const BodyGraph::Edge &In : Node.Incoming)
          Set &= Readable[In.From];
      if (Node.InSubloop && FreedInSubloop)
        Set = 0;
      for (const Event &E : NodeEvents[Index]) {
        Set = E.Remaps && !Permanent ? 0 : Set | E.Loads | E.Stores;
        if (E.Testable)
          AfterStore[E.I] = Set;
      }
      Readable[Index] = Set;
    }
    Before = AtHeader;
    for (const BodyGraph::Edge &Back : Graph.Nodes[0].Incoming)
      AtHeader &= W.later(Readable[Back.From]);
  }
}

/// Whether nothing but its exit test can end the loop.
bool Safety::runsAllIterations() const {
  return Graph.L->isInnermost() && all_of(NodeEvents, [](const auto &InNode) {
           return none_of(InNode, [](const Event &E) { return E.Stops; });
         });
}

/// Tries to justify the first value of \p Slot by the load that will read it.
bool Safety::preloadFromLoad(unsigned Slot, Preload &Plan,
                             AssumptionPolicy &Policy,
                             Assumptions &Into) const {
  // Of two loads of one slot, the earlier may run once more than the later.
  const Window::Member *Reader = nullptr;
  for (const Window::Member &Load : W.loads())
    if (Load.Slot <= Slot && (!Reader || Load.Slot > Reader->Slot))
      Reader = &Load;
  if (!Reader)
    return false;
  auto &Load = *cast<LoadInst>(Reader->A->I);
  const BasicBlock *Latch = Graph.L->getLoopLatch();
  bool InEveryIteration = Latch && Known.DT.dominates(Load.getParent(), Latch);

  Assumptions Needs;
  std::optional<Polynomial> Last;
  if (InEveryIteration && runsAllIterations())
    Last = Memory.counters().lastIteration(*Graph.L, *Load.getParent(), Needs);
  if (Last) {
    Needs.nonNegative(*Last, Purpose::TripCount);
    if (Policy.allow(Needs, Into)) {
      if (rangeOf(*Last).Low >= Slot - Reader->Slot || Slot == Reader->Slot)
        Plan.Exact |= only(Slot);
      else
        Plan.Clamps.insert({Slot, {Reader->Slot, *Last}});
      return true;
    }
  }

  if (Slot != Reader->Slot || isSanitized(Known.F))
    return false;
  std::optional<EarlyLoad> Early = planEarlyLoad(Memory, Load);
  if (!Early || (!InEveryIteration && !Early->Conditions.empty()))
    return false;
  for (const Polynomial &Condition : Early->Conditions)
    Early->Needs.nonNegative(Condition, Purpose::TripCount);
  if (!Policy.allow(Early->Needs, Into))
    return false;
  Plan.Exact |= only(Slot);
  Plan.Speculates = true;
  return true;
}

Safety::Preload Safety::planPreload(Slots Wanted, AssumptionPolicy &Policy,
                                    Assumptions &Into) {
  Preload Plan;
  Plan.Possible = Plan.Exact = Anticipated[0];
  for (unsigned Slot : slotsIn(Wanted & ~Plan.Possible))
    if (preloadFromLoad(Slot, Plan, Policy, Into))
      Plan.Possible |= only(Slot);
  findReadable(Plan.Exact);
  return Plan;
}

Slots Safety::onEdge(unsigned From, unsigned To) const {
  return Readable[From] |
         (To == 0 ? W.earlier(Anticipated[To]) : Anticipated[To]);
}

Slots Safety::onEdgeIfContinuing(unsigned From, unsigned To) const {
  bool Foreseen =
      NeededNext[To] &&
      exitTestToRepeat(*Graph.L, *Graph.Nodes[From].Block, Known.DT);
  return Foreseen ? NeededNext[To] : 0;
}

static bool collectRepeats(Value &V, const BasicBlock &Block,
                           const DominatorTree &DT, unsigned Depth,
                           SmallVectorImpl<Instruction *> &Into) {
  constexpr unsigned MaxDepth = 4;
  auto *I = dyn_cast<Instruction>(&V);
  if (!I || DT.dominates(I, Block.getTerminator()) || is_contained(Into, I))
    return true;
  // Only pure integer operations give the same result when repeated.
  bool Repeatable = isa<ICmpInst, BinaryOperator, SelectInst, GetElementPtrInst,
                        TruncInst, ZExtInst, SExtInst>(I) &&
                    I->getType()->isIntOrPtrTy() &&
                    isSafeToSpeculativelyExecute(I);
  if (!Repeatable || Depth == MaxDepth ||
      !all_of(I->operands(), [&](Value *Operand) {
        return collectRepeats(*Operand, Block, DT, Depth + 1, Into);
      }))
    return false;
  Into.push_back(I);
  return true;
}

std::optional<SmallVector<Instruction *>>
exitTestToRepeat(const Loop &L, const BasicBlock &Block,
                 const DominatorTree &DT) {
  auto *Branch = dyn_cast<BranchInst>(L.getLoopLatch()->getTerminator());
  SmallVector<Instruction *> Repeats;
  if (!Branch || !Branch->isConditional() ||
      !collectRepeats(*Branch->getCondition(), Block, DT, 0, Repeats))
    return std::nullopt;
  return Repeats;
}

} // namespace nestfold
