#ifndef NESTFOLD_SCHEDULE_EXTRACT_DRAFT_H
#define NESTFOLD_SCHEDULE_EXTRACT_DRAFT_H

#include "analysis/Accesses.h"
#include "schedule/ir/Tree.h"

#include "llvm/ADT/SmallVectorExtras.h"

#include <deque>

/// Extraction first lists the statements of a nest, each with its own loops and
/// conditions and in terms of the function's values. `buildKernel` then makes a
/// tree of that.
namespace nestfold::extract {

using schedule::addConstraint;
using schedule::Condition;
using schedule::Constraints;
using schedule::Folding;
using schedule::isAffine;

/// A loop whose variable, `Draft::dim(Depth)`, rises by 1.
struct CountedLoop {
  /// Null for a memset or a memcpy between two nests.
  const llvm::Loop *Source;
  unsigned Depth;
  Polynomial First;
  Polynomial Last;
};

/// Memory reached through one pointer or one table of rows, or a scalar.
struct Array {
  std::string Name;
  /// For a scalar, its type. Each iteration of its `PrivateDepth` outermost
  /// loops has a scalar of its own.
  llvm::Type *ScalarType = nullptr;
  unsigned PrivateDepth = 0;
  bool Written = false;
  /// The pointer to the array, or to its table of rows.
  const Symbol *Base = nullptr;
  bool HasRows = false;
  /// The bytes from one value of each subscript to the next.
  llvm::SmallVector<Polynomial, 0> Strides = {};
  /// The bytes from `Base` to where all subscripts are zero.
  Polynomial Offset = {};

  bool isScalar() const { return ScalarType; }
};

/// A read or a write. Only references to one array can meet.
struct Reference {
  const Array *Of;
  llvm::Type *Ty;
  /// The original access; null for a scalar.
  const Access *Source = nullptr;
  Polynomial Address = {};
  llvm::Align Alignment = {};
  llvm::SmallVector<Polynomial, 0> Subscripts = {};
  /// What it is in the later phases of its pointer, until `unrollPhases`.
  std::vector<Reference> Later = {};

  /// Itself, and then those.
  llvm::SmallVector<Reference *, 3> phases() const;
};

/// One step in computing a statement's value.
struct Node {
  enum KindType {
    /// What the instruction `V` does, to `Operands`.
    Operation,
    /// The statement's reference number `Ref`.
    Read,
    /// `Index`, as a counter gives it.
    Counter,
    /// `V`, from before the nest.
    Invariant,
  } Kind;
  llvm::Type *Ty;
  llvm::Value *V = nullptr;
  unsigned Ref = 0;
  Polynomial Index = {};
  llvm::SmallVector<unsigned, 3> Operands = {};
  /// Set on a partial sum, which may overflow once its terms are reordered.
  bool MayWrap = false;
};

/// A condition on data: the scalar that reference `Ref` reads is `Wanted`.
struct Predicate {
  unsigned Ref;
  bool Wanted;
};

/// One assignment, which reads all its operands before it writes.
struct Statement {
  /// The loops around it, from the outermost.
  llvm::SmallVector<const CountedLoop *, 4> Path;
  Condition Where = {{}};
  /// Each is read only if those before it hold.
  llvm::SmallVector<Predicate, 0> Predicates;
  /// The first is the target.
  llvm::SmallVector<Reference, 0> Refs;
  /// Operands come before their users, and the value comes last.
  llvm::SmallVector<Node, 0> Nodes;
  const llvm::Instruction *Origin = nullptr;
  Folding Folds = Folding::No;

  unsigned depth() const { return Path.size(); }
  const Reference &target() const { return Refs.front(); }
  bool isInside(const CountedLoop &L) const {
    return L.Depth < depth() && Path[L.Depth] == &L;
  }
  /// Whether its predicate number \p Index wants \p Flag to be \p Wanted.
  bool tests(size_t Index, const Array *Flag, bool Wanted) const {
    return Index < Predicates.size() && Predicates[Index].Wanted == Wanted &&
           Refs[Predicates[Index].Ref].Of == Flag;
  }
  /// Applies \p Change to each polynomial but the bounds of its loops.
  void rewrite(llvm::function_ref<Polynomial(const Polynomial &)> Change);
};

/// In the order of their text. Those of one loop stand together.
using Statements = llvm::ArrayRef<Statement>;

/// The loop at \p Depth around the first of \p Part, or null.
inline const CountedLoop *loopOf(Statements Part, unsigned Depth) {
  return Part.front().depth() > Depth ? Part.front().Path[Depth] : nullptr;
}
bool writes(Statements Body, const Array *Of);

/// Rows behind a table of pointers, or a plain array, that the guard compares.
struct RowRanges {
  /// The addresses of the first and the last entry.
  Footprint Entries;
  /// The bytes between two entries. Zero for a plain array, whose `Bytes` are
  /// addresses and not offsets.
  int64_t EntryStep;
  Footprint Bytes;

  bool isTable() const { return EntryStep; }
  bool operator==(const RowRanges &) const = default;
};

/// What must hold for each entry of a table, such as that its row is long
/// enough.
struct RowCheck {
  /// `Variable` stands for what `Load` reads, `Offset` bytes into an entry.
  struct Field {
    const Symbol *Variable;
    const Symbol *Load;
    int64_t Offset;
  };

  /// The address of entry number 0, and the bytes from each to the next.
  Polynomial Start;
  int64_t EntryStep;
  llvm::SmallVector<Field, 2> Fields = {};
  Constraints Holds = {};
};

/// For each number from `First` to `Last`, some checks in turn.
struct RowWalk {
  int64_t First;
  Polynomial Last;
  /// Positions in `Draft::RowChecks`.
  llvm::SmallVector<unsigned, 2> Checks;
};

/// A table of indices, which the guard goes through to bind three variables.
struct IndexTable {
  /// An entry, as the nest reads it.
  const Symbol *Load;
  Footprint Entries;
  int64_t EntryStep;
  const Symbol *Lowest, *Highest;
  /// If set, each entry but `Margin` at either end must be its own number plus
  /// this.
  const Symbol *Shift = nullptr;

  static constexpr int64_t Margin = 2, MaxShift = 1 << 20;
};

/// What a nest computes, with no trace of how it was spelled.
struct Draft {
  static constexpr unsigned MaxDepth = 8;
  static constexpr unsigned MaxStatements = 48;
  static constexpr unsigned MaxInstructions = 2000;
  static constexpr unsigned MaxRowChecks = 32;

  explicit Draft(Counters &Values);

  const Symbol &dim(unsigned Depth) const { return *Dims[Depth]; }
  Polynomial var(unsigned Depth) const { return Polynomial(dim(Depth)); }
  SymbolTable &symbols() const { return Values.symbols(); }

  /// Whether \p P mentions the variable of a loop at \p Depth or deeper.
  bool variesFrom(const Polynomial &P, unsigned Depth) const;
  /// How many entries of tables the guard reads, if their rows are in order.
  Polynomial entriesToCheck() const;
  bool checksRows() const {
    return !DisjointRows.empty() || !RowChecks.empty() || !IndexTables.empty();
  }

  Counters &Values;
  std::deque<CountedLoop> Loops;
  std::deque<Array> Arrays;
  std::vector<Statement> Body;
  /// Values that are used after the scope, and the scalars that hold them.
  llvm::SmallVector<std::pair<llvm::Instruction *, const Array *>> Results;
  /// What must hold for the draft to be true.
  Assumptions Needs;
  llvm::SmallVector<std::pair<RowRanges, RowRanges>, 0> DisjointRows;
  llvm::SmallVector<RowCheck, 0> RowChecks;
  /// The order in which the guard makes those checks.
  llvm::SmallVector<RowWalk, 0> RowWalks;
  llvm::SmallVector<IndexTable, 0> IndexTables;
  /// What must hold of the values that the guard finds in those.
  Constraints IndexChecks;
  /// Whether the calls that touch memory keep their order, and those of them
  /// that may read more than errno.
  bool OrdersCalls = false;
  llvm::SmallPtrSet<const llvm::Instruction *, 2> Readers;
  /// The variables whose lifetime a version starts, and those whose it ends.
  llvm::SmallVector<llvm::Value *, 2> Born, Dying;

private:
  llvm::SmallVector<const Symbol *, MaxDepth> Dims;
};

} // namespace nestfold::extract

#endif
