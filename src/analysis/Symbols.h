#ifndef NESTFOLD_ANALYSIS_SYMBOLS_H
#define NESTFOLD_ANALYSIS_SYMBOLS_H

#include "analysis/Interval.h"
#include "analysis/Polynomial.h"

#include "llvm/ADT/DenseMap.h"
#include "llvm/ADT/StringRef.h"

#include <deque>
#include <set>

namespace llvm {
class Loop;
class Value;
} // namespace llvm

namespace nestfold {

/// An unknown integer in a polynomial. Pointers are integers too.
struct Symbol {
  enum KindType {
    /// How many iterations of `L` have finished: 0, 1, 2 and so on.
    Counter,
    /// `V`, which is computed before the scope.
    Parameter,
    /// What loads such as `V` read from the fixed address `Operands[0]`.
    Reload,
    /// The pointer, length or index that loads such as `V` read from a table,
    /// at the moving address `Operands[0]`. If `V` is a phi, there is no table,
    /// and `Operands[0]` only tells its values apart.
    Row,
    Min,
    Max,
    /// `Operands[0] >= 0 ? Operands[1] : Operands[2]`.
    Choice,
    /// `Operands[0]` over the positive constant `Operands[1]`, rounded down.
    Quotient,
    /// `Operands[0]` over `Operands[1]`, or over 1 if that is less, rounded
    /// down. The divisor is invariant.
    Ratio,
    /// What the instruction `V` has last computed, which depends on data.
    Opaque,
    /// A name that its maker gives a meaning.
    Variable,
  };

  KindType Kind;
  llvm::Value *V = nullptr;
  const llvm::Loop *L = nullptr;
  llvm::SmallVector<Polynomial, 0> Operands = {};
  /// Whether the bits of `V` are read as an unsigned number.
  bool Unsigned = false;
  Interval Range = {};
  /// The depth of the innermost loop with which it changes, or 0.
  unsigned Depth = 0;
  /// Counts up in the order of creation, so that output is deterministic.
  unsigned Number = 0;
  /// How many symbols it holds when written out in full.
  unsigned Size = 1;
  /// How a variable prints. Its maker owns the text.
  llvm::StringRef Name = {};
  /// The lists behind the monomials that end in it.
  const Symbol *Alone = nullptr;
  mutable std::set<llvm::SmallVector<const Symbol *, 4>> Products = {};

  bool isPointer() const;
  /// Whether it is always one of its last two operands.
  bool selects() const { return Kind == Min || Kind == Max || Kind == Choice; }
  bool isLoaded() const { return Kind == Reload || Kind == Row; }
  bool isOpaque() const { return Kind == Opaque; }
};

/// The values that \p P can take, from the ranges of its symbols.
Interval rangeOf(const Polynomial &P);

/// The pointer to which \p Address adds an offset, or null if there is not
/// exactly one.
const Symbol *baseOf(const Polynomial &Address);

/// If \p P is just a field that the program loads, where that lies in its
/// object. Otherwise 0. Only guesses may rest on it.
int64_t fieldOffsetOf(const Polynomial &P);

/// Makes symbols, one for each meaning.
class SymbolTable {
public:
  /// A compound symbol past this size is an invalid polynomial.
  static constexpr unsigned MaxSize = 256;

  const Symbol &counter(const llvm::Loop &L);
  const Symbol &parameter(llvm::Value &V, bool Unsigned, Interval Range);
  const Symbol &loaded(llvm::Value &Load, const Polynomial &Address,
                       bool Unsigned, Interval Range);
  /// What a load such as that of \p Like reads at \p Address. It never counts
  /// as invariant, since the guard has not loaded it.
  const Symbol &loadedAgain(const Symbol &Like, Symbol::KindType Kind,
                            const Polynomial &Address);
  const Symbol &opaque(llvm::Value &V, unsigned Depth, Interval Range);
  /// A new symbol on every call.
  const Symbol &variable(unsigned Depth, Interval Range = {},
                         llvm::StringRef Name = {});

  /// These fold what the ranges of the operands decide.
  Polynomial min(const Polynomial &A, const Polynomial &B);
  Polynomial max(const Polynomial &A, const Polynomial &B);
  Polynomial choice(const Polynomial &Test, const Polynomial &IfNonNegative,
                    const Polynomial &IfNegative);
  Polynomial quotient(const Polynomial &A, int64_t Divisor);
  /// The same for a \p Divisor that may be no constant. Then it is invalid
  /// unless that is invariant.
  Polynomial ratio(const Polynomial &A, const Polynomial &Divisor);

  /// Replaces each symbol for which \p Replace gives a value, at any depth.
  using Replacer =
      llvm::function_ref<std::optional<Polynomial>(const Symbol &)>;
  Polynomial substitute(const Polynomial &P, Replacer Replace);
  Polynomial substitute(const Polynomial &P, const Symbol &S,
                        const Polynomial &With);

private:
  const Symbol &store(Symbol New);
  const Symbol &intern(Symbol Wanted);
  Polynomial compound(Symbol::KindType Kind,
                      llvm::ArrayRef<Polynomial> Operands, Interval Range);

  std::deque<Symbol> Storage;
  llvm::DenseMap<unsigned, llvm::SmallVector<const Symbol *, 1>> ByHash;
};

/// What divides every change of \p P within its nest. It is 0 for an invariant.
int64_t commonStepOf(const Polynomial &P);

/// \p P where every counter is 0.
Polynomial inFirstIteration(const Polynomial &P, SymbolTable &Symbols);

} // namespace nestfold

#endif
