#ifndef NESTFOLD_LOADPRE_BODY_H
#define NESTFOLD_LOADPRE_BODY_H

#include "analysis/Facts.h"
#include "report/Refusal.h"
#include "target/Machine.h"

#include "llvm/ADT/DenseMap.h"

namespace llvm {
class BasicBlock;
class Instruction;
class Loop;
} // namespace llvm

namespace nestfold {

/// One iteration of a loop, as a graph without cycles. Its backedges and those
/// of its subloops are left out.
struct BodyGraph {
  struct Edge {
    unsigned From;
    /// How often it is taken, per iteration.
    double Frequency;
  };

  struct Node {
    llvm::BasicBlock *Block;
    /// Those of the header are the loop's backedges.
    llvm::SmallVector<Edge, 2> Incoming = {};
    llvm::SmallVector<unsigned, 2> Successors = {};
    double Frequency = 0;
    bool InSubloop = false;
    bool IsLatch = false;
    bool Exits = false;
  };

  llvm::Loop *L = nullptr;
  Machine Target;
  /// In reverse post-order, so the header is first.
  llvm::SmallVector<Node, 4> Nodes;
  llvm::DenseMap<const llvm::BasicBlock *, unsigned> Index;

  unsigned indexOf(const llvm::Instruction &I) const;
  const Node &nodeOf(const llvm::Instruction &I) const {
    return Nodes[indexOf(I)];
  }
  /// Whether \p A comes before \p B in the order of the nodes.
  bool precedes(const llvm::Instruction &A, const llvm::Instruction &B) const;
};

/// A path that runs in at most this share of the iterations counts as rare.
inline constexpr double Rarely = 0.4;

/// \p Blocks are those of \p L, in reverse post-order.
Result<BodyGraph> describeBody(llvm::Loop &L,
                               llvm::ArrayRef<llvm::BasicBlock *> Blocks,
                               const Facts &Known);

/// Whether \p I becomes a call in machine code.
bool isRealCall(const llvm::Instruction &I, const Facts &Known);

} // namespace nestfold

#endif
