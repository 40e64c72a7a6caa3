#ifndef NESTFOLD_FLATTEN_FLATVALUES_H
#define NESTFOLD_FLATTEN_FLATVALUES_H

#include "analysis/Counters.h"
#include "flatten/Band.h"

namespace nestfold {

/// An instruction as a function of the flat iteration number t.
struct FlatValue {
  llvm::Instruction *I;
  /// It is `Start + Step * t`. Outside the innermost loop, the step is zero.
  Polynomial Start;
  Polynomial Step;

  /// For a comparison: how that sum relates to `Limit`, and a width in which
  /// neither wraps.
  struct Test {
    Comparison::KindType Kind;
    int64_t Limit;
    unsigned Bits;
  };
  std::optional<Test> Compared = {};

  /// Whether every iteration touches memory at this address.
  bool AlwaysAccessed = false;
  /// Whether it takes for granted that the outermost loop leaves no gaps.
  bool GuessesOuterStride = false;
  Assumptions Needs = {};
};

/// A row call that covers all rows at once.
struct MergedCall {
  llvm::MemIntrinsic *Call;
  /// Where the first row starts: the destination, then any source.
  llvm::SmallVector<Polynomial, 2> Starts = {};
  Polynomial Bytes = {};
  Assumptions Needs = {};
};

/// Finds the values of a band that move in even steps through all of it.
///
/// With counters i and j, and m iterations in a row, `Start + S*i + Step*j` is
/// such a value if S equals Step*m. Where that is only likely, it is assumed.
class FlatValues {
public:
  /// \p Lengths holds how often the body of each level runs.
  FlatValues(const Band &Loops, Counters &Values,
             llvm::ArrayRef<Polynomial> Lengths)
      : Loops(Loops), Values(Values), Lengths(Lengths) {}

  std::optional<FlatValue> of(llvm::Instruction &I);
  std::optional<MergedCall> ofRowCall(llvm::MemIntrinsic &Call);

private:
  std::optional<Polynomial> liftComparison(FlatValue &Flat);
  Polynomial inLastRow(const Polynomial &P, FlatValue &Flat);
  void guessDenseElements(llvm::MutableArrayRef<Polynomial> Steps,
                          FlatValue &Flat);
  bool continuesRow(const Polynomial &RowStep, const Polynomial &Step,
                    const Polynomial &Length, bool IsAddress, FlatValue &Flat);
  bool continuesRows(llvm::ArrayRef<Polynomial> Steps, bool IsAddress,
                     FlatValue &Flat);
  std::optional<llvm::SmallVector<Polynomial, 4>>
  takeSteps(Polynomial &P, const llvm::Instruction &I);

  const Band &Loops;
  Counters &Values;
  llvm::ArrayRef<Polynomial> Lengths;
};

} // namespace nestfold

#endif
