#ifndef NESTFOLD_SCHEDULE_MODEL_MODEL_H
#define NESTFOLD_SCHEDULE_MODEL_MODEL_H

#include "analysis/Accesses.h"

#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/Support/Alignment.h"

#include <deque>

namespace nestfold {

/// Polynomials that are all `>= 0`.
using Constraints = llvm::SmallVector<Polynomial, 0>;
/// Holds if one of its alternatives does.
using Condition = llvm::SmallVector<Constraints, 1>;

struct Tile;

/// A loop. Its variable is `Model::dim(Depth)`, and rises by 1.
struct Level {
  /// What the cost model takes a trip count to be that nothing bounds.
  static constexpr double UsualTrips = 512;

  /// Null for a memset or a memcpy between two nests.
  const llvm::Loop *Source;
  unsigned Depth;
  Polynomial First;
  Polynomial Last;
  /// It runs only if these hold.
  Constraints When = {};
  double Trips = UsualTrips;
  /// Set on each of the loops that a register tile reorders.
  const Tile *Tiling = nullptr;
  /// Whether it finds its data in the cache, after fusion or skewing.
  bool Warm = false;
  /// Whether it is too short or too scattered to vectorise.
  bool StaysScalar = false;
  /// Whether it goes over the strips of a loop inside, and so must stay
  /// outside.
  bool OverStrips = false;

  Polynomial count() const { return Last - First + 1; }
};

/// Completes "loop" in a remark.
std::string labelOf(const Level &L);

/// Memory reached through one pointer or one table of rows, a scalar, or a
/// buffer of our own.
struct Array {
  std::string Name;
  /// For a scalar, its type. As extracted, each iteration of its `PrivateDepth`
  /// outermost loops has a scalar of its own.
  llvm::Type *ScalarType = nullptr;
  unsigned PrivateDepth = 0;
  bool Written = false;
  /// For a buffer, its size. Addresses in it are offsets.
  std::optional<Polynomial> Bytes = {};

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
  /// Two references meet where these are equal; the last one covers `Extent`
  /// values. Arrays that are only read need none. A scalar has the variables of
  /// the loops to which it is private.
  llvm::SmallVector<Polynomial, 0> Subscripts = {};
  int64_t Extent = 1;
  /// If its tile packs it, its offset within one lane's column of the panel.
  std::optional<Polynomial> Packed = {};

  bool isPrivateTo(unsigned Depth) const {
    return Of->isScalar() && Subscripts.size() > Depth;
  }
};

inline bool isSameCell(const Reference &A, const Reference &B) {
  return A.Of == B.Of && A.Ty == B.Ty && A.Address == B.Address;
}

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

/// Whether a statement only folds a term into its target, as `t += x` does.
enum class Folding { No, InOrder, InAnyOrder };

/// One assignment, which reads all its operands before it writes.
struct Statement {
  /// The loops around it, from the outermost.
  llvm::SmallVector<const Level *, 4> Path;
  /// When the program ran it, in lexicographic order. This stays true through
  /// every transformation, which is how each is checked.
  llvm::SmallVector<Polynomial, 0> OriginalTime;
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
  bool isInside(const Level &L) const {
    return L.Depth < depth() && Path[L.Depth] == &L;
  }
  /// Whether it only mends a complex product that has come out as NaN.
  bool isRare() const;
  /// Whether its predicate number \p Index wants \p Flag to be \p Wanted.
  bool tests(size_t Index, const Array *Flag, bool Wanted) const {
    return Index < Predicates.size() && Predicates[Index].Wanted == Wanted &&
           Refs[Predicates[Index].Ref].Of == Flag;
  }
  /// Applies \p Change to each polynomial but the bounds of its loops.
  void rewrite(llvm::function_ref<Polynomial(const Polynomial &)> Change);
};

/// Statements in the order of their text. Those of one loop stand together.
using StatementList = std::vector<Statement>;
using Code = llvm::ArrayRef<Statement>;

/// Cuts \p Body, which lies in \p Depth loops, into its loops and its lone
/// statements.
llvm::SmallVector<Code> partsOf(Code Body, unsigned Depth);
/// The loop that such a part is, or null.
inline const Level *loopOf(Code Part, unsigned Depth) {
  return Part.front().depth() > Depth ? Part.front().Path[Depth] : nullptr;
}
bool isInnermost(Code Loop, unsigned Depth);
bool writes(Code Body, const Array *Of);
/// The first statement's conditions on data that decide, before \p Loop starts,
/// that none of it will run.
llvm::ArrayRef<Predicate> sharedPredicates(Code Loop, unsigned Depth);

/// Rows behind a table of pointers, or a plain array, that the guard compares
/// row by row.
struct RowRanges {
  const Access *Source;
  /// Null for a plain array, whose `Bytes` are addresses and not offsets.
  const Symbol *Row;
  /// The addresses of the first and the last entry, and the step between two.
  Footprint Entries;
  int64_t EntryStep;
  Footprint Bytes;
};

/// What a nest computes, with no trace of how it was spelled.
struct Model {
  static constexpr unsigned MaxDepth = 8;
  static constexpr unsigned MaxStatements = 48;
  static constexpr unsigned MaxInstructions = 2000;

  explicit Model(Counters &Values);

  const Symbol &dim(unsigned Depth) const { return *Dims[Depth]; }
  Polynomial var(unsigned Depth) const { return Polynomial(dim(Depth)); }
  SymbolTable &symbols() const { return Values.symbols(); }

  const Level *add(Level New) { return &Levels.emplace_back(std::move(New)); }

  /// Whether \p P mentions the variable of a loop at \p Depth or deeper.
  bool variesFrom(const Polynomial &P, unsigned Depth) const;
  bool variesFrom(const Constraints &All, unsigned Depth) const;

  /// What the bounds of \p Loops say about their variables.
  Constraints boundsOf(llvm::ArrayRef<const Level *> Loops) const;

  /// The least or greatest value of \p P as \p Dim goes from First to Last.
  /// Invalid if the direction of \p P is unknown.
  Polynomial extreme(const Polynomial &P, const Symbol &Dim,
                     const Polynomial &First, const Polynomial &Last,
                     bool Greatest) const;
  /// The same over all loops of \p Path from depth \p From inwards.
  Polynomial extreme(Polynomial P, llvm::ArrayRef<const Level *> Path,
                     unsigned From, bool Greatest) const;

  /// A bound on \p P that mentions no loop of \p Path from \p From inwards.
  Polynomial upperBound(const Polynomial &P, llvm::ArrayRef<const Level *> Path,
                        unsigned From = 0) const;

  /// About the most trips that the loop of \p Path at \p Depth takes.
  Polynomial mostTrips(llvm::ArrayRef<const Level *> Path,
                       unsigned Depth) const;
  /// The product of those, from the loop at \p From inwards.
  Polynomial volume(llvm::ArrayRef<const Level *> Path, unsigned From) const;

  void print(llvm::raw_ostream &OS, Code Body) const;

  Counters &Values;
  std::deque<Level> Levels;
  std::deque<Array> Arrays;
  StatementList Statements;
  /// Values that are used after the scope, and the scalars that hold them.
  llvm::SmallVector<std::pair<llvm::Instruction *, const Array *>> Results;
  /// What must hold for the model to be true.
  Assumptions Needs;
  llvm::SmallVector<std::pair<RowRanges, RowRanges>, 0> DisjointRows;
  /// The rows of one written table, and what the nest reloads. These are
  /// checked first, in the order in which the nest goes through the table.
  llvm::SmallVector<std::pair<RowRanges, RowRanges>, 0> RowsAndFields;
  bool RowsDescend = false;
  /// Whether the nest has exits, for failed checks, that the guard rules out.
  bool HasChecks = false;
  /// The variables whose lifetime a version starts, and those whose it ends.
  llvm::SmallVector<llvm::Value *, 2> Born, Dying;
  /// A call to `sqrt` that may set errno; all such calls do the same to it.
  llvm::CallBase *SetsErrno = nullptr;

private:
  llvm::SmallVector<const Symbol *, MaxDepth> Dims;
};

/// Adds `P >= 0`; `min(a, b) >= 0` becomes two constraints.
void addConstraint(const Polynomial &P, Constraints &Into);

/// Whether the ranges of their symbols rule one of \p All out.
bool neverHold(const Constraints &All);

/// Whether \p P is linear in what changes within the scope, piece by piece.
bool isAffine(const Polynomial &P);

/// By how much \p P grows when \p Dim does by 1; missing if that varies.
std::optional<Polynomial> strideOf(const Polynomial &P, const Symbol &Dim);

} // namespace nestfold

#endif
