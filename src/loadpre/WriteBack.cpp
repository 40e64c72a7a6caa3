#include "loadpre/WriteBack.h"

#include "compat/Containers.h"
#include "form/FormQueries.h"

#include "llvm/Analysis/LoopInfo.h"
#include "llvm/IR/Instructions.h"

using namespace llvm;

namespace nestfold {
namespace {

/// Whether memory lags behind the register, on some paths or on all.
struct Lag {
  bool Maybe = false;
  bool Surely = true;

  void join(Lag Other) {
    Maybe |= Other.Maybe;
    Surely &= Other.Surely;
  }
};

class StoreSinker {
public:
  StoreSinker(const WindowPlan &Plan, const BodyGraph &Graph)
      : Plan(Plan), Graph(Graph), Steps(Graph.Nodes.size()),
        AtEnd(Graph.Nodes.size()) {}

  /// Returns false if memory cannot be brought up to date for \p I.
  bool addObserver(Instruction &I);
  /// Empty if the stores had better stay.
  SmallVector<WindowPlan::WriteBack, 0> place();

private:
  enum Role { Store, Observer, Tested };
  struct Step {
    Instruction *I;
    Role What;
  };

  void sweep(SmallVectorImpl<WindowPlan::WriteBack> &Into);
  bool placeAtExits(SmallVectorImpl<WindowPlan::WriteBack> &Into) const;

  const WindowPlan &Plan;
  const BodyGraph &Graph;
  SmallVector<SmallVector<Step, 2>, 0> Steps;
  SmallVector<Lag> AtEnd;
  SmallPtrSet<Instruction *, 8> Observers;
};

} // namespace

bool StoreSinker::addObserver(Instruction &I) {
  Instruction *Place = &I;
  // One write before a subloop serves all of it.
  if (Graph.nodeOf(I).InSubloop) {
    const Loop *Inner =
        *find_if(*Graph.L, [&](const Loop *L) { return L->contains(&I); });
    BasicBlock *Preheader = Inner->getLoopPreheader();
    if (!Preheader || Graph.nodeOf(Preheader->front()).InSubloop)
      return false;
    Place = Preheader->getTerminator();
  }
  bool IsTested = is_contained(Plan.TestedStores, Place);
  if (Observers.insert(Place).second)
    Steps[Graph.indexOf(*Place)].push_back(
        {Place, IsTested ? Tested : Observer});
  return !Place->isEHPad();
}

void StoreSinker::sweep(SmallVectorImpl<WindowPlan::WriteBack> &Into) {
  for (auto [Index, Node] : enumerate(Graph.Nodes)) {
    Lag Now{false, Index != 0};
    for (const BodyGraph::Edge &In : Node.Incoming)
      Now.join(AtEnd[In.From]);
    for (auto [I, What] : Steps[Index]) {
      if (What != Store && Now.Maybe)
        Into.push_back({I, nullptr, Now.Surely});
      // A store that hits is followed by a reload, which may be written again.
      if (What != Tested)
        Now = {What == Store, What == Store};
    }
    AtEnd[Index] = Now;
  }
}

bool StoreSinker::placeAtExits(
    SmallVectorImpl<WindowPlan::WriteBack> &Into) const {
  SmallVector<BasicBlock *> Exits;
  Graph.L->getUniqueExitBlocks(Exits);
  for (BasicBlock *Exit : Exits) {
    Lag Now;
    for (BasicBlock *From : predecessors(Exit))
      Now.join(AtEnd[Graph.Index.at(From)]);
    if (Now.Maybe && Exit->isEHPad())
      return false;
    if (Now.Maybe)
      Into.push_back({nullptr, Exit, Now.Surely});
  }
  return true;
}

SmallVector<WindowPlan::WriteBack, 0> StoreSinker::place() {
  double Saved = 0;
  for (const Window::Member &M : Plan.W->Members)
    if (M.A->Writes) {
      Steps[Graph.indexOf(*M.A->I)].push_back({M.A->I, Store});
      Saved += Graph.nodeOf(*M.A->I).Frequency;
    }
  for (auto &InNode : Steps)
    sort(InNode, [](Step A, Step B) { return A.I->comesBefore(B.I); });

  // The first sweep finds what comes round to the header.
  SmallVector<WindowPlan::WriteBack, 0> Places;
  sweep(Places);
  Places.clear();
  sweep(Places);

  double Spent = 0;
  for (const WindowPlan::WriteBack &Place : Places)
    if (!is_contained(Plan.TestedStores, Place.Before))
      Spent += Graph.nodeOf(*Place.Before).Frequency;
  bool ReloadsStale = any_of(Plan.Reloads, [&](const auto &Reload) {
    return AtEnd[Graph.Index.at(Reload.From)].Maybe;
  });
  if (Saved <= 1 - Rarely || Spent > Rarely || ReloadsStale ||
      !placeAtExits(Places))
    Places.clear();
  return Places;
}

/// Whether a cell that the loop writes stays in a register all the way round.
static bool livesInRegister(const WindowPlan &Plan) {
  const Window &W = *Plan.W;
  return !W.moves() && Plan.Carried && range_size(W.loads()) < W.Members.size();
}

static SmallVector<Instruction *> loadsThatStay(const WindowPlan &Plan) {
  SmallPtrSet<const Access *, 8> Removed;
  for (const Window::Member &Load : Plan.Removed)
    Removed.insert(Load.A);
  SmallVector<Instruction *> Loads;
  for (const Window::Member &Load : Plan.W->loads())
    if (!Removed.contains(Load.A))
      Loads.push_back(Load.A->I);
  return Loads;
}

void deferStores(MutableArrayRef<WindowPlan> Chosen, const BodyGraph &Graph,
                 const Accesses &Memory, AssumptionPolicy &Policy) {
  if (none_of(Chosen, livesInRegister) || !hasCanonicalForm(*Graph.L))
    return;
  SmallPtrSet<const Instruction *, 16> Rewritten, Tested;
  for (const WindowPlan &Plan : Chosen) {
    insertAll(Tested, Plan.TestedStores);
    for (const Window::Member &Load : Plan.W->loads())
      Rewritten.insert(Load.A->I);
  }

  for (WindowPlan &Plan : make_filter_range(Chosen, livesInRegister)) {
    if (any_of(Plan.W->Members,
               [&](const Window::Member &M) { return Tested.count(M.A->I); }))
      continue;
    Assumptions Needs;
    SmallVector<Instruction *> Readers =
        findReaders(*Plan.W, Graph, Memory, Policy, Needs);
    StoreSinker Planner(Plan, Graph);
    auto Add = [&](Instruction *I) { return Planner.addObserver(*I); };
    // The loads of another window move, so no place is sure to be before them.
    if (any_of(Readers, [&](auto *I) { return Rewritten.contains(I); }) ||
        !all_of(Readers, Add) || !all_of(loadsThatStay(Plan), Add) ||
        !all_of(Plan.Clobbers, Add) || !all_of(Memory.effects(), Add))
      continue;
    Plan.WriteBacks = Planner.place();
    if (!Plan.WriteBacks.empty())
      Plan.Needs.add(Needs);
  }
}

} // namespace nestfold
