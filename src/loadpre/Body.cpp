#include "loadpre/Body.h"

#include "llvm/ADT/MapVector.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/TargetTransformInfo.h"
#include "llvm/IR/Instructions.h"
#include "llvm/IR/ProfDataUtils.h"

using namespace llvm;

namespace nestfold {

using Ways = SmallMapVector<BasicBlock *, double, 2>;
/// How many calls and subloops to expect between a block and the latch.
using HeavyWorkMap = DenseMap<const BasicBlock *, double>;

unsigned BodyGraph::indexOf(const Instruction &I) const {
  return Index.at(I.getParent());
}

bool BodyGraph::precedes(const Instruction &A, const Instruction &B) const {
  return A.getParent() == B.getParent() ? A.comesBefore(&B)
                                        : indexOf(A) < indexOf(B);
}

bool isRealCall(const Instruction &I, const Facts &Known) {
  const auto *Call = dyn_cast<CallBase>(&I);
  if (!Call || Call->isInlineAsm())
    return false;
  const Function *Callee = Call->getCalledFunction();
  return !Callee || Known.TTI.isLoweredToCall(Callee);
}

/// The chance of each way from \p From that stays in \p L. Without a profile,
/// the way with more calls and subloops \p Ahead is taken to be the rarer.
static Ways waysOn(BasicBlock &From, const Loop &L, const HeavyWorkMap &Ahead,
                   const Facts &Known) {
  SmallVector<uint32_t> Profile;
  extractBranchWeights(*From.getTerminator(), Profile);
  bool HasProfile = Profile.size() == succ_size(&From);
  const Loop *Home = Known.LI.getLoopFor(&From);
  bool LeavesSubloop = Home != &L && Home->isLoopExiting(&From);
  double Lightest = std::numeric_limits<double>::max();
  for (BasicBlock *To : successors(&From))
    if (L.contains(To))
      Lightest = std::min(Lightest, Ahead.lookup(To));

  Ways Chances;
  for (auto [Number, To] : enumerate(successors(&From))) {
    if (!L.contains(To))
      continue;
    // However long a subloop runs, it is left once.
    constexpr double Negligible = 1e-6;
    if (LeavesSubloop && Home->contains(To))
      Chances[To] += Negligible;
    else if (HasProfile && !LeavesSubloop)
      Chances[To] += Profile[Number] + Negligible;
    else
      Chances[To] += Ahead.lookup(To) < Lightest + 0.5 ? 3 : 1;
  }
  double Total = sum_of(make_second_range(Chances), 0.0);
  for (double &Chance : make_second_range(Chances))
    Chance /= Total;
  return Chances;
}

static SmallVector<Ways, 0>
findWays(const Loop &L, ArrayRef<BasicBlock *> Blocks, const Facts &Known) {
  SmallVector<Ways, 0> From(Blocks.size());
  HeavyWorkMap Ahead;
  for (size_t Index = Blocks.size(); Index--;) {
    BasicBlock *Block = Blocks[Index];
    From[Index] = waysOn(*Block, L, Ahead, Known);
    double HeavyWork =
        Known.LI.isLoopHeader(Block) ||
        any_of(*Block, [&](Instruction &I) { return isRealCall(I, Known); });
    for (auto [To, Chance] : From[Index])
      HeavyWork += Chance * Ahead.lookup(To);
    Ahead[Block] = HeavyWork;
  }
  return From;
}

Result<BodyGraph> describeBody(Loop &L, ArrayRef<BasicBlock *> Blocks,
                               const Facts &Known) {
  BodyGraph Graph;
  Graph.L = &L;
  Graph.Target = machineFor(Known.F, Known.TTI);
  for (BasicBlock *Block : Blocks) {
    Graph.Index[Block] = Graph.Nodes.size();
    Graph.Nodes.push_back({Block});
  }
  Graph.Nodes.front().Frequency = 1;

  SmallVector<Ways, 0> WaysFrom = findWays(L, Blocks, Known);
  for (auto [From, Node] : enumerate(Graph.Nodes)) {
    Node.InSubloop = Known.LI.getLoopFor(Node.Block) != &L;
    Node.Exits = L.isLoopExiting(Node.Block);
    for (auto [Block, Chance] : WaysFrom[From]) {
      unsigned To = Graph.Index.at(Block);
      BodyGraph::Edge Edge{unsigned(From), Node.Frequency * Chance};
      if (To == 0) {
        Node.IsLatch = true;
        Graph.Nodes[To].Incoming.push_back(Edge);
      } else if (To > From) {
        Node.Successors.push_back(To);
        Graph.Nodes[To].Incoming.push_back(Edge);
        Graph.Nodes[To].Frequency += Edge.Frequency;
      } else if (!Known.LI.isLoopHeader(Block) ||
                 !Known.LI.getLoopFor(Block)->contains(Node.Block)) {
        return refuse(Reason::TangledBody);
      }
    }
  }
  return Graph;
}

} // namespace nestfold
