#ifndef NESTFOLD_SCHEDULE_IR_TREE_H
#define NESTFOLD_SCHEDULE_IR_TREE_H

#include "schedule/ir/Constraints.h"
#include "schedule/ir/Expr.h"

#include "llvm/IR/DebugLoc.h"

/// The scheduler's own form of a nest. docs/schedule.md describes its text.
///
/// A `Kernel` owns the nodes, and none changes once it is made. A step builds
/// new nodes on the way from the root to its change, and shares the rest.
namespace nestfold::schedule {

struct Node;
/// Nodes that run one after the other.
using Block = llvm::SmallVector<const Node *, 2>;
using BlockRef = llvm::ArrayRef<const Node *>;

struct Node {
  enum class KindType { For, If, Assign, Alloc };

  explicit Node(KindType Kind) : Kind(Kind) {}

  KindType Kind;
  /// Empty for an `Assign` and an `Alloc`.
  Block Body;
};

enum class LoopKind {
  /// In order. LLVM may vectorise and unroll it.
  Serial,
  /// The same, and no two iterations conflict in memory.
  Independent,
  /// The same, and it is not worth unrolling.
  Minor,
  /// In order, and exactly as written.
  Final,
  /// Up to `Width` independent iterations in step, each in registers of its
  /// own. The body is a loop over lanes.
  Jammed,
  /// Up to `Width` independent iterations in step, in vectors of `Lanes`.
  Lanes,
  /// Independent iterations, of which each thread takes `Width` runs.
  Threads,
};

/// In the order of `LoopKind`.
inline constexpr llvm::StringLiteral LoopKindNames[] = {
    "serial", "independent", "minor", "final", "jammed", "lanes", "threads"};

/// Runs its body for each value of `Variable` from `First` up to `Last`.
struct For : Node {
  For(const Symbol &Variable, Polynomial First, Polynomial Last,
      BlockRef Inside = {})
      : Node(KindType::For), Variable(&Variable), First(std::move(First)),
        Last(std::move(Last)) {
    Body.assign(Inside.begin(), Inside.end());
  }
  static bool classof(const Node *N) { return N->Kind == KindType::For; }

  Polynomial index() const { return Polynomial(*Variable); }
  Polynomial trips() const { return Last - First + 1; }
  /// Whether it only gives a name to a value.
  bool isBinding() const { return First == Last; }
  bool isIndependent() const {
    return Order == LoopKind::Independent || Order == LoopKind::Minor;
  }
  bool isInStep() const {
    return Order == LoopKind::Jammed || Order == LoopKind::Lanes;
  }
  /// Null unless the body is exactly one loop.
  const For *onlyLoop() const;

  /// No other loop of the tree has it.
  const Symbol *Variable;
  Polynomial First;
  Polynomial Last;
  LoopKind Order = LoopKind::Serial;
  unsigned Width = 1;
  unsigned Lanes = 1;
  /// A loop on threads stays on one where this is negative.
  Polynomial Surplus;
  llvm::DebugLoc Location;
};

/// Runs its body under a condition on indices, or else under one on data.
struct If : Node {
  If(Condition Where, BlockRef Inside)
      : Node(KindType::If), Where(std::move(Where)) {
    Body.assign(Inside.begin(), Inside.end());
  }
  If(const Expr &Test, BlockRef Inside, bool IsRare = false)
      : Node(KindType::If), Test(&Test), IsRare(IsRare) {
    Body.assign(Inside.begin(), Inside.end());
  }
  static bool classof(const Node *N) { return N->Kind == KindType::If; }

  Condition Where = {{}};
  /// The body writes nothing that this reads.
  const Expr *Test = nullptr;
  /// Whether it only mends a result that has come out as NaN.
  bool IsRare = false;
};

struct Store {
  Access To;
  const Expr *Value;
  /// The lanes to write; null for all.
  const Expr *Mask = nullptr;
};

/// Whether a statement only folds a term into its target, as `t += x` does.
enum class Folding { No, InOrder, InAnyOrder };

/// Computes all its values, and then writes them. Only lowering makes one with
/// more than one store.
struct Assign : Node {
  Assign(Access To, const Expr &Value)
      : Node(KindType::Assign), Stores{{std::move(To), &Value}} {}
  explicit Assign(llvm::ArrayRef<Store> Stores)
      : Node(KindType::Assign), Stores(Stores) {}
  static bool classof(const Node *N) { return N->Kind == KindType::Assign; }

  const Access &target() const { return Stores.front().To; }
  const Expr &value() const { return *Stores.front().Value; }
  /// Everything that it computes, with operands before their users.
  llvm::SmallVector<const Expr *> expressions() const;

  llvm::SmallVector<Store, 1> Stores;
  /// When it ran, in lexicographic order, before the steps that are yet to be
  /// proved legal.
  llvm::SmallVector<Polynomial, 0> OriginalTime;
  /// Which of the program's statements it is, and then which iteration of that.
  /// Empty for a copy that a step has added.
  llvm::SmallVector<Polynomial, 0> Instance;
  Folding Folds = Folding::No;
  /// The program's instruction, for remarks and debug locations.
  const llvm::Instruction *Origin = nullptr;
};

/// Declares a scalar or a buffer for the rest of its block. Each run of the
/// block starts with unknown contents, so the loops around it share nothing.
struct Alloc : Node {
  explicit Alloc(const Array &Of) : Node(KindType::Alloc), Of(&Of) {}
  static bool classof(const Node *N) { return N->Kind == KindType::Alloc; }

  const Array *Of;
};

} // namespace nestfold::schedule

#endif
