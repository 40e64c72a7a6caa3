#include "analysis/Assumptions.h"

#include "analysis/Symbols.h"

using namespace llvm;

namespace nestfold {

void Assumptions::nonNegative(Polynomial Value, Purpose Why,
                              const BasicBlock *Where) {
  if (rangeOf(Value).Low >= 0)
    return;
  Inequality New{std::move(Value), Where, Why};
  if (!is_contained(Inequalities, New))
    Inequalities.push_back(std::move(New));
}

void Assumptions::equal(const Polynomial &A, const Polynomial &B, Purpose Why,
                        const BasicBlock *Where) {
  nonNegative(A - B, Why, Where);
  nonNegative(B - A, Why, Where);
}

void Assumptions::add(const Assumptions &Other) {
  for (const Inequality &New : Other.Inequalities)
    if (!is_contained(Inequalities, New))
      Inequalities.push_back(New);
  Unchanged.insert_range(Other.Unchanged);
  Disjoint.insert_range(Other.Disjoint);
}

} // namespace nestfold
