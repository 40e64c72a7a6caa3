#include "reuse/Body.h"

#include "llvm/ADT/MapVector.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/TargetTransformInfo.h"
#include "llvm/IR/Instructions.h"
#include "llvm/IR/ProfDataUtils.h"

using namespace llvm;

namespace nestfold {

unsigned Body::indexOf(const Instruction &I) const {
  return Index.at(I.getParent());
}

bool Body::precedes(const Instruction &A, const Instruction &B) const {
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

/// Without a profile, a branch to a call or to another loop is taken to be the
/// rarer way.
static double guessWeight(const BasicBlock &To, const Facts &Known) {
  const BasicBlock *Next = To.getSingleSuccessor();
  bool Heavy =
      (Next && Known.LI.isLoopHeader(Next) &&
       Known.LI.getLoopFor(Next) != Known.LI.getLoopFor(&To)) ||
      any_of(To, [&](const Instruction &I) { return isRealCall(I, Known); });
  return Heavy && To.getUniquePredecessor() ? 1 : 3;
}

/// The weight of each way from \p From that stays in \p L.
static SmallMapVector<BasicBlock *, double, 2>
waysOn(BasicBlock &From, const Loop &L, const Facts &Known) {
  SmallVector<uint32_t> Profile;
  extractBranchWeights(*From.getTerminator(), Profile);
  bool HasProfile = Profile.size() == succ_size(&From);
  const Loop *Home = Known.LI.getLoopFor(&From);
  bool LeavesSubloop = Home != &L && Home->isLoopExiting(&From);

  SmallMapVector<BasicBlock *, double, 2> Ways;
  for (auto [Number, To] : enumerate(successors(&From))) {
    if (!L.contains(To))
      continue;
    // However long a subloop runs, it is left once.
    constexpr double Negligible = 1e-6;
    if (LeavesSubloop && Home->contains(To))
      Ways[To] += Negligible;
    else if (HasProfile && !LeavesSubloop)
      Ways[To] += Profile[Number] + Negligible;
    else
      Ways[To] += guessWeight(*To, Known);
  }
  return Ways;
}

Result<Body> describeBody(Loop &L, ArrayRef<BasicBlock *> Blocks,
                          const Facts &Known) {
  Body Graph;
  Graph.L = &L;
  for (BasicBlock *Block : Blocks) {
    Graph.Index[Block] = Graph.Nodes.size();
    Graph.Nodes.push_back({Block});
  }
  Graph.Nodes.front().Frequency = 1;

  for (auto [From, Node] : enumerate(Graph.Nodes)) {
    Node.InSubloop = Known.LI.getLoopFor(Node.Block) != &L;
    Node.Exits = L.isLoopExiting(Node.Block);
    auto Ways = waysOn(*Node.Block, L, Known);
    double Total = sum_of(make_second_range(Ways), 0.0);
    for (auto [Block, Weight] : Ways) {
      unsigned To = Graph.Index.at(Block);
      Body::Edge Edge{unsigned(From), Node.Frequency * Weight / Total};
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
