#ifndef NESTFOLD_REROLL_SEARCH_H
#define NESTFOLD_REROLL_SEARCH_H

#include "reroll/CopyPartitioner.h"

namespace nestfold {

class Matcher;

/// Tries the ways in which a loop's body may consist of copies.
class Search {
public:
  /// Returns true to end the search.
  using Visitor = llvm::function_ref<bool(Pattern)>;

  /// For \p IgnoreRounding, see `Folds`.
  Search(const Body &Code, Indices &Index, const llvm::DominatorTree &DT,
         bool IgnoreRounding = false);

  /// Patterns that account for the whole body, those with most copies first.
  bool forEachWhole(CopyShape Form, Visitor Visit);
  /// Nested patterns for the longest sum or chain, which leave the rest of the
  /// body to prepare their inputs and to use their result.
  bool forEachPart(Visitor Visit);

  /// Why there is no whole pattern.
  Refusal explain();

private:
  struct Attempt {
    CopyShape Form;
    unsigned Copies;
    Layout How;
  };

  std::optional<Pattern> matchWhole(Attempt Try);
  const llvm::Value *requireTotal(Matcher &Match, const AccumulatorSet &Sum,
                                  Attempt Try);
  llvm::ArrayRef<llvm::Value *> linksOf(llvm::PHINode &Phi);
  bool visitFold(const Fold &Sum, Visitor Visit);
  bool visitChain(llvm::ArrayRef<llvm::Value *> Chain, Visitor Visit);
  bool roundingForbids();

  const Body &Code;
  Indices &Index;
  const llvm::DominatorTree &DT;
  Folds Finder;
  CopyPartitioner Partitioner;
  llvm::SmallVector<Term, 0> Effects;
  llvm::SmallVector<AccumulatorSet, 0> AccumulatorSets;
  /// The other phis that carry data.
  llvm::SmallVector<llvm::PHINode *, 2> Recurrences;
  llvm::DenseMap<llvm::PHINode *, Lanes> Links;
  /// How many statements or terms there are of each kind.
  llvm::SmallVector<unsigned> Counts;
  std::optional<Refusal> Stray, Difference;
};

} // namespace nestfold

#endif
