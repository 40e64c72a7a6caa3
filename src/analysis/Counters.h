#ifndef NESTFOLD_ANALYSIS_COUNTERS_H
#define NESTFOLD_ANALYSIS_COUNTERS_H

#include "analysis/Assumptions.h"
#include "analysis/Facts.h"
#include "analysis/Scope.h"
#include "analysis/Symbols.h"
#include "report/Refusal.h"

#include <memory>

namespace nestfold {

/// How a polynomial stands for a value of N bits.
enum class Reading {
  /// They are equal modulo 2^N. This needs the fewest assumptions.
  Bits,
  Signed,
  Unsigned,
};

/// `Difference >= 0`, `== 0` or `!= 0`.
struct Comparison {
  enum KindType { NonNegative, Zero, NonZero } Kind;
  Polynomial Difference;

  Comparison negated() const;
};

/// Something known to be `>= 0`, provided that `Needs` holds.
struct Fact {
  Polynomial Value;
  Assumptions Needs;
};

class Lifter;

/// Says what the integers and pointers of a scope are, as polynomials in its
/// loops' iteration numbers and in parameters.
///
///   for (p = a, i = 0; i < s->n; i++, p += m) ... p[j]
///       =>   a + 4*m*i + 4*j,   with s->n unchanged
///
/// It reads through any spelling of a counter, through casts, running counters
/// and fields that the scope reloads. Each answer adds what it takes for
/// granted to `Into`; a failed query adds nothing. Answers are cached, and
/// stale once the IR changes. The loops need a preheader and one latch.
class Counters {
public:
  /// Values looked at, for one scope; past it, nothing more is understood.
  static constexpr unsigned MaxSteps = 200000;

  /// What to make of an exit that only a failed assertion takes.
  enum class Checks {
    AreExits,
    /// Trip counts ignore it. The caller must assume that it is not taken.
    Pass
  };

  /// What to make of a value that depends on data, or comes from a table.
  enum class Data {
    IsUnknown,
    /// It is a symbol of its own. The scope must be one nest.
    IsOpaque
  };

  Counters(Scope Where, const Facts &Known, Checks Taken = Checks::AreExits,
           Data Loaded = Data::IsUnknown);
  ~Counters();

  const Scope &scope() const { return Where; }
  const Facts &facts() const { return Known; }
  bool checksPass() const { return Taken == Checks::Pass; }
  bool hasOpaques() const { return Loaded == Data::IsOpaque; }
  SymbolTable &symbols() { return Symbols; }
  const Symbol &counter(const llvm::Loop &L) { return Symbols.counter(L); }

  /// \p V as a use in \p User sees it: a loop that holds the definition but not
  /// the use has finished.
  std::optional<Polynomial> valueOf(llvm::Value &V,
                                    const llvm::BasicBlock &User, Reading As,
                                    Assumptions &Into);

  /// When the integer or pointer comparison \p Condition is true. A test that
  /// an index is in a range gives `min(index, last - index) >= 0`.
  std::optional<Comparison> comparisonOf(llvm::Value &Condition,
                                         const llvm::BasicBlock &User,
                                         Assumptions &Into);

  /// How often the backedge is taken: exact, and never negative. \p L must have
  /// one exiting block, which runs in every iteration. With opaque values, this
  /// ignores the exits that only a failed assertion takes.
  Result<Polynomial> backedgeCount(const llvm::Loop &L, Assumptions &Into);

  /// The last value of the counter of \p L at which \p Block can run. It is one
  /// less than the backedge count for blocks after the exit test. With opaque
  /// values, the loop may have other exits that end it sooner.
  std::optional<Polynomial> lastIteration(const llvm::Loop &L,
                                          const llvm::BasicBlock &Block,
                                          Assumptions &Into);

  /// If the opaque \p Picked is always one of a few values that are understood,
  /// as the position of a maximum is: the lowest, or the highest, of those.
  std::optional<Polynomial> extremeOf(const Symbol &Picked, bool Highest,
                                      Assumptions &Into);

  /// What the branches that dominate \p Block say.
  llvm::SmallVector<Fact, 0> factsAt(const llvm::BasicBlock &Block);

private:
  Scope Where;
  const Facts &Known;
  Checks Taken;
  Data Loaded;
  SymbolTable Symbols;
  std::unique_ptr<Lifter> Lift;
};

} // namespace nestfold

#endif
