#include "analysis/Assumptions.h"

#include "analysis/Symbols.h"
#include "compat/Containers.h"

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

void Assumptions::fitsWord(const Polynomial &Value, const BasicBlock *Where) {
  // Short of the limit, so that the check itself has room.
  constexpr int64_t Limit = int64_t(1) << 62;
  if (rangeOf(Value).fitsInt64())
    return;
  nonNegative(Value + Limit, Purpose::NoWrap, Where);
  nonNegative(Limit - Value, Purpose::NoWrap, Where);
}

void Assumptions::computable(const Polynomial &Value, const BasicBlock *Where) {
  for (const Polynomial::Term &T : Value.terms())
    for (const Symbol *S : T.Factors)
      for (const Polynomial &Operand : S->Operands) {
        computable(Operand, Where);
        if (!S->isLoaded())
          fitsWord(Operand, Where);
      }
}

void Assumptions::add(const Assumptions &Other) {
  for (const Inequality &New : Other.Inequalities)
    if (!is_contained(Inequalities, New))
      Inequalities.push_back(New);
  if (!Shared)
    Shared = Other.Shared;
  if (!Other.Shared || Shared == Other.Shared)
    return;
  OnMemory &Own = own();
  insertAll(Own.Unchanged, Other.Shared->Unchanged);
  insertAll(Own.ReadFirst, Other.Shared->ReadFirst);
  insertAll(Own.Disjoint, Other.Shared->Disjoint);
  insertAll(Own.Delegated, Other.Shared->Delegated);
  append_range(Own.DelegatedValues, Other.Shared->DelegatedValues);
}

const Assumptions::OnMemory &Assumptions::onMemory() const {
  static const OnMemory None;
  return Shared ? *Shared : None;
}

Assumptions::OnMemory &Assumptions::own() {
  if (Shared.use_count() != 1)
    Shared = std::make_shared<OnMemory>(onMemory());
  return *Shared;
}

} // namespace nestfold
