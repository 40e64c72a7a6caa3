#ifndef NESTFOLD_SCHEDULE_IR_WALK_H
#define NESTFOLD_SCHEDULE_IR_WALK_H

#include "schedule/ir/Kernel.h"

/// Questions about a tree.
namespace nestfold::schedule {

/// The loops and conditions around a node, from the outermost.
using Path = llvm::SmallVector<const Node *, 8>;
using PathRef = llvm::ArrayRef<const Node *>;

/// Visits each node before those inside it.
void walk(BlockRef Nodes,
          llvm::function_ref<void(const Node &, PathRef Around)> Visit);

/// An assignment in its place.
struct Statement {
  const Assign *Assignment;
  Path Around;
  /// What it reads, and what the conditions around it do, each once.
  llvm::SmallVector<const Access *, 4> Reads;

  /// As for an `Operation`, of any in it.
  bool KeepsOrder = false, ReadsMemory = false;

  const Access &target() const { return Assignment->target(); }
  /// The target, and then the reads.
  llvm::SmallVector<const Access *> accesses() const;
  bool isInside(const Node &N) const { return llvm::is_contained(Around, &N); }
  /// Whether a condition on data around it is marked as rare.
  bool isRare() const;
};

/// In the order of the text. Their paths start with \p Around.
llvm::SmallVector<Statement, 0> statementsOf(BlockRef Nodes,
                                             PathRef Around = {});

/// The path to the loop over \p Variable, and that loop. Empty if there is
/// none.
Path pathTo(BlockRef Root, const Symbol &Variable);
llvm::SmallVector<const For *> loopsOf(PathRef Nodes);

/// Whether \p Nodes hold a loop, other than one that only binds a name.
bool hasLoop(BlockRef Nodes);
bool writes(BlockRef Nodes, const Array &Of);
bool accesses(BlockRef Nodes, const Array &Of);
/// Whether one of \p Nodes itself is an `Alloc` of \p Of.
bool declares(BlockRef Nodes, const Array &Of);
/// How many nodes of \p Around lie around the declaration of \p Of: each
/// iteration of those has an array of its own.
size_t privateDepth(PathRef Around, const Array &Of);

/// Adds what is known inside \p N. Conditions with alternatives say nothing.
void addDomain(const Node &N, Constraints &Into);
Constraints domainOf(PathRef Around);

/// The least or greatest value of \p P over all iterations of \p Loops.
Polynomial extreme(Kernel &K, Polynomial P, PathRef Loops, bool Greatest);

/// The places of a tree's buffers in one block of memory.
struct BufferLayout {
  static constexpr int64_t Alignment = 64;

  llvm::SmallVector<std::pair<const Array *, Polynomial>, 0> Offsets;
  Polynomial Bytes;
};
BufferLayout layOutBuffers(Kernel &K, BlockRef Root);

/// Where the values of a polynomial lie while some loops run.
struct Window {
  /// No value is less. It mentions none of those loops.
  Polynomial Origin;
  /// Each value is less than `Origin + Size`. It mentions only parameters.
  Polynomial Size;
};

/// The window of \p P while the nodes of \p Around run from number \p From on.
std::optional<Window> windowOf(Kernel &K, const Polynomial &P, PathRef Around,
                               size_t From);

} // namespace nestfold::schedule

#endif
