#include "schedule/extract/Parity.h"

#include "schedule/ir/Rewrite.h"
#include "schedule/ir/Verifier.h"

using namespace llvm;

namespace nestfold::schedule {

/// If `P >= 0` says that \p Loop plus an offset is even, that offset.
static std::optional<Polynomial> offsetToEven(const Polynomial &P,
                                              const Symbol &Loop) {
  for (const Polynomial::Term &T : P.terms()) {
    const Symbol *Half = T.Factors.size() == 1 ? T.Factors[0] : nullptr;
    if (!Half || Half->Kind != Symbol::Quotient || Half->Operands[1] != 2)
      continue;
    const Polynomial &Whole = Half->Operands[0];
    Polynomial Offset = Whole - Polynomial(Loop);
    Polynomial Parity = Whole - Polynomial(*Half) * 2;
    if (Offset.mentions(Loop))
      continue;
    if (P == -Parity)
      return Offset;
    if (P == Parity - 1)
      return Offset + 1;
  }
  return std::nullopt;
}

Block absorbParities(Kernel &K, BlockRef Root) {
  return rebuild(K, Root, [&](const Node &N) -> Block {
    const auto *L = dyn_cast<For>(&N);
    const auto *Branch =
        L && !L->Body.empty() ? dyn_cast<If>(L->Body.back()) : nullptr;
    if (!Branch || Branch->Test || Branch->Where.size() != 1 ||
        !all_of(drop_end(L->Body), IsaPred<Alloc>))
      return {&N};
    for (const Polynomial &P : Branch->Where.front()) {
      std::optional<Polynomial> Offset = offsetToEven(P, *L->Variable);
      if (!Offset)
        continue;
      Polynomial Sum = L->First + *Offset;
      Polynomial Start = L->First + Sum - K.Symbols.quotient(Sum, 2) * 2;
      Constraints Others = Branch->Where.front();
      erase(Others, P);
      For New = *L;
      New.Body.pop_back();
      append_range(New.Body, under(K, Others, Branch->Body));
      New.Body = substitute(K, New.Body, *L->Variable, Start + L->index() * 2);
      // Iterations are known by the variables of the tree as it is extracted.
      New.Body = rebuild(K, New.Body, [&](const Node &Inner) -> Block {
        if (!isa<Assign>(Inner))
          return {&Inner};
        Assign Renamed = cast<Assign>(Inner);
        for (Polynomial &Iteration : Renamed.Instance)
          if (Iteration.mentions(*L->Variable))
            Iteration = L->index();
        return {K.add(std::move(Renamed))};
      });
      New.First = 0;
      New.Last = K.Symbols.quotient(L->Last - Start, 2);
      const Node *Made = K.add(std::move(New));
      return {isWithinBudget(Made) ? Made : &N};
    }
    return {&N};
  });
}

} // namespace nestfold::schedule
