#include "loadpre/Placement.h"

#include "analysis/Target.h"
#include "form/FormQueries.h"
#include "report/Describe.h"

#include "llvm/Analysis/LoopInfo.h"
#include "llvm/IR/Instructions.h"

using namespace llvm;

namespace nestfold {
namespace {

/// Starts from the hope that a value which some path into a node holds can be
/// had on all of them. Where it cannot, the value is given up at that node, and
/// the rest is worked out again. What is left is reloaded as late as possible.
///
/// All sets at the start of the header are in the slots of the new iteration.
class LoadPlacer {
public:
  LoadPlacer(const Window &W, const BodyGraph &Graph, const Accesses &Memory,
             AssumptionPolicy &Policy, bool MaySplitBackedge)
      : W(W), Graph(Graph), Policy(Policy), MaySplitBackedge(MaySplitBackedge),
        Plan{&W}, NodeEvents(findEvents(W, Graph, Memory, Policy, Plan.Needs)),
        Safe(W, Graph, NodeEvents, Memory),
        Allowed(Graph.Nodes.size(), W.all()), HeldIn(Graph.Nodes.size()),
        HeldOut(Graph.Nodes.size()), LiveIn(Graph.Nodes.size()) {}

  Result<WindowPlan> place();

private:
  void findLostInSubloops();
  Slots arriving(const BodyGraph::Edge &In, unsigned To) const;
  Slots step(const Event &E, Slots Held) const;
  void updateHeld(unsigned Index);
  void findHeld();
  bool giveUpAt(unsigned Index);
  bool hasRoom(unsigned From, unsigned To);
  Slots wantedOnEdge(unsigned To) const;
  Slots liveBefore(unsigned Index, bool Record);
  void findLive();
  void recordReloads();
  Refusal explain() const;

  const Window &W;
  const BodyGraph &Graph;
  AssumptionPolicy &Policy;
  bool MaySplitBackedge;
  WindowPlan Plan;
  Events NodeEvents;
  Safety Safe;

  /// For each node: the slots not given up, those in registers at its start and
  /// its end, and those that a removed load is going to need.
  SmallVector<Slots> Allowed, HeldIn, HeldOut, LiveIn;
  /// Until the preload is planned, every test is taken to be possible.
  bool SafetyKnown = false;
  /// Why a slot was given up, other than for being lost too often.
  std::optional<Reason> Obstacle;
};

} // namespace

/// The body has no edge for a subloop's way round, so what the subloop clobbers
/// anywhere is given up at its header.
void LoadPlacer::findLostInSubloops() {
  for (const Loop *Inner : *Graph.L) {
    Slots &AtHeader = Allowed[Graph.Index.at(Inner->getHeader())];
    for (const BasicBlock *Block : Inner->blocks())
      for (const Event &E : NodeEvents[Graph.Index.at(Block)])
        AtHeader &= ~E.Clobbers;
  }
}

Slots LoadPlacer::arriving(const BodyGraph::Edge &In, unsigned To) const {
  return To == 0 ? W.later(HeldOut[In.From]) : HeldOut[In.From];
}

Slots LoadPlacer::step(const Event &E, Slots Held) const {
  Slots Tested = 0;
  if (E.Testable)
    Tested = SafetyKnown ? Safe.after(E) : W.all();
  return (Held & (~E.Clobbers | Tested)) | E.Loads | E.Stores;
}

void LoadPlacer::updateHeld(unsigned Index) {
  Slots Held = 0;
  for (const BodyGraph::Edge &In : Graph.Nodes[Index].Incoming)
    Held |= arriving(In, Index);
  HeldIn[Index] = Held &= Allowed[Index];
  for (const Event &E : NodeEvents[Index])
    Held = step(E, Held);
  HeldOut[Index] = Held;
}

void LoadPlacer::findHeld() {
  fill(HeldOut, 0);
  updateHeld(0);
  Slots AtHeader = 0;
  do {
    AtHeader = HeldIn[0];
    for (unsigned Index = 1; Index != Graph.Nodes.size(); ++Index)
      updateHeld(Index);
    updateHeld(0);
  } while (AtHeader != HeldIn[0]);
}

/// Whether instructions can be put on an edge.
bool LoadPlacer::hasRoom(unsigned From, unsigned To) {
  const BasicBlock &Source = *Graph.Nodes[From].Block;
  const BasicBlock &Target = *Graph.Nodes[To].Block;
  if (Graph.Nodes[From].InSubloop || Graph.Nodes[To].InSubloop ||
      Target.isEHPad() || !canSplitEdge(Source, Target))
    return false;
  if (To != 0 || MaySplitBackedge || Source.getSingleSuccessor())
    return true;
  Obstacle = Reason::BackedgeKept;
  return false;
}

/// Returns whether it gave up anything.
bool LoadPlacer::giveUpAt(unsigned Index) {
  const auto &Incoming = Graph.Nodes[Index].Incoming;
  Slots Lost = 0, Unsafe = 0, Missing = 0;
  for (const BodyGraph::Edge &In : Incoming)
    Missing |= HeldIn[Index] & ~arriving(In, Index);
  for (unsigned Slot : slotsIn(Missing)) {
    double Total = 0, Reloading = 0;
    for (const BodyGraph::Edge &In : Incoming) {
      Total += In.Frequency;
      Reloading += arriving(In, Index) & only(Slot) ? 0 : In.Frequency;
    }
    if (Reloading > (1 - Rarely) * Total)
      Lost |= only(Slot);
  }
  for (const BodyGraph::Edge &In : Incoming) {
    Slots Wanted = HeldIn[Index] & ~arriving(In, Index) & ~Lost;
    if (!Wanted)
      continue;
    Slots Possible = 0;
    if (hasRoom(In.From, Index)) {
      Possible = Safe.onEdge(In.From, Index);
      // Repeating the exit test costs more than a load.
      if (In.Frequency <= Rarely)
        Possible |= Safe.onEdgeIfContinuing(In.From, Index);
    }
    Unsafe |= Wanted & ~(Index == 0 ? W.later(Possible) : Possible);
  }
  if (Unsafe && !Obstacle)
    Obstacle = Reason::UnsafeLoad;
  Allowed[Index] &= ~(Lost | Unsafe);
  return Lost | Unsafe;
}

/// The live slots on the edges into a node, as their sources number them.
Slots LoadPlacer::wantedOnEdge(unsigned To) const {
  return To == 0 ? W.earlier(LiveIn[To]) : LiveIn[To];
}

Slots LoadPlacer::liveBefore(unsigned Index, bool Record) {
  const BodyGraph::Node &Node = Graph.Nodes[Index];
  Slots Live = Node.IsLatch ? wantedOnEdge(0) : 0;
  for (unsigned Next : Node.Successors)
    Live |= wantedOnEdge(Next);
  Live &= HeldOut[Index];

  SmallVector<Slots, 16> Held = {HeldIn[Index]};
  for (const Event &E : NodeEvents[Index])
    Held.push_back(step(E, Held.back()));
  for (size_t Number = NodeEvents[Index].size(); Number--;) {
    const Event &E = NodeEvents[Index][Number];
    Slots Reused = E.Loads & Held[Number];
    if (Record && Reused)
      Plan.Removed.push_back(*find_if(
          W.Members, [&](const Window::Member &M) { return M.A->I == E.I; }));
    if (Record && E.Clobbers)
      Plan.Clobbers.push_back(E.I);
    if (Record && (Live & E.Clobbers))
      Plan.TestedStores.push_back(cast<StoreInst>(E.I));
    Live = (Live & ~E.Loads & ~E.Stores) | Reused;
  }
  return Live;
}

void LoadPlacer::findLive() {
  Slots AtHeader = 0;
  do {
    AtHeader = LiveIn[0];
    for (size_t Index = Graph.Nodes.size(); Index--;)
      LiveIn[Index] = liveBefore(Index, /*Record=*/false);
  } while (AtHeader != LiveIn[0]);
}

void LoadPlacer::recordReloads() {
  for (auto [To, Node] : enumerate(Graph.Nodes))
    for (auto [From, Frequency] : Node.Incoming)
      if (Slots Missing = wantedOnEdge(To) & ~HeldOut[From]) {
        Slots Always = Missing & Safe.onEdge(From, To);
        Plan.Reloads.push_back({Graph.Nodes[From].Block, Node.Block, Always,
                                Missing & ~Always, Frequency});
      }
}

Refusal LoadPlacer::explain() const {
  std::string Load = describe(*W.firstLoad().I);
  if (Obstacle)
    return refuse(*Obstacle, Load);
  const Event *Worst = nullptr;
  double Often = 0;
  for (auto [Node, InNode] : zip(Graph.Nodes, NodeEvents))
    for (const Event &E : InNode)
      if (E.Clobbers && Node.Frequency > Often) {
        Worst = &E;
        Often = Node.Frequency;
      }
  if (!Worst)
    return refuse(Reason::NothingReloaded);
  return refuse(Reason::Overwritten, describe(*Worst->I), Load);
}

Result<WindowPlan> LoadPlacer::place() {
  findLostInSubloops();
  findHeld();
  Plan.Start = Safe.planPreload(HeldIn[0], Policy, Plan.Needs);
  SafetyKnown = true;
  Slots Unprimed = HeldIn[0] & ~Plan.Start.Possible;
  if (any_of(W.loads(), [&](auto &Load) { return Unprimed >> Load.Slot; }))
    Obstacle = Reason::UnsafeLoad;
  Allowed[0] &= Plan.Start.Possible;

  constexpr unsigned MaxRounds = 16;
  for (unsigned Round = 0, GaveUp = true; GaveUp; ++Round) {
    if (Round == MaxRounds)
      return overBudget("the search for places to reload", MaxRounds);
    findHeld();
    GaveUp = false;
    // The header is last, since its values come round from the others.
    for (unsigned Index = 1; Index != Graph.Nodes.size(); ++Index) {
      updateHeld(Index);
      GaveUp |= giveUpAt(Index);
      updateHeld(Index);
    }
    GaveUp = GaveUp || giveUpAt(0);
  }

  findLive();
  for (unsigned Index = 0; Index != Graph.Nodes.size(); ++Index)
    liveBefore(Index, /*Record=*/true);
  if (Plan.Removed.empty())
    return explain();
  Plan.Carried = LiveIn[0];
  recordReloads();
  return std::move(Plan);
}

Result<WindowPlan> placeLoads(const Window &W, const BodyGraph &Graph,
                              const Accesses &Memory, AssumptionPolicy &Policy,
                              bool MaySplitBackedge) {
  if (!keepsBitsInRegisters(*W.Ty, Memory.counters().facts()))
    return refuse(Reason::LossyRegisters, describe(*W.firstLoad().I));
  Assumptions Wanted, Granted;
  for (const Window::Member &M : W.Members)
    Wanted.add(M.A->Needs);
  if (!Policy.allow(Wanted, Granted))
    return refuse(Reason::IrregularAddress, describe(*W.firstLoad().I));
  Result<WindowPlan> Plan =
      LoadPlacer(W, Graph, Memory, Policy, MaySplitBackedge).place();
  if (Plan)
    Plan->Needs.add(Granted);
  return Plan;
}

} // namespace nestfold
