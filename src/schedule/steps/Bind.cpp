#include "schedule/ir/Rewrite.h"
#include "schedule/steps/Text.h"

using namespace llvm;

namespace nestfold::schedule {

void bind(Plan &P, Variable Loop, unsigned Statement, unsigned Part) {
  Path To = P.begin(Loop);
  if (!P)
    return;
  Kernel &K = P.kernel();
  auto Body = statementsOf(To.back()->Body, To);
  if (Statement >= Body.size() ||
      Part >= Body[Statement].Assignment->expressions().size())
    return void(P.refuse("there is no such expression"));
  const Assign &Whole = *Body[Statement].Assignment;
  const Expr &Value = *Whole.expressions()[Part];
  if (!Value.Ty->isSingleValueType() || Value.Kind != Expr::Apply)
    return void(P.refuse("no scalar is worth holding it"));

  Access Held =
      accessTo(K.add(Array{Array::Scalar, P.fresh("part"), Value.Ty}));
  Assign First(Held, Value), Rest = Whole;
  First.Origin = Whole.Origin;
  Rest.Stores.front().Value =
      &replacePart(K, Whole.value(), Value, K.load(Held));
  // A partial sum that has left its statement no longer commutes with it.
  if (any_of(postOrder(&Value),
             [&](auto *E) { return E->From.Of == Whole.target().Of; }))
    Rest.Folds = Folding::No;
  Path Own = Body[Statement].Around;
  Own.push_back(&Whole);
  P.commit(textOf("bind", Loop, Statement, Part), Plan::Change::Computation,
           Own,
           {K.add(Alloc(*Held.Of)), K.add(std::move(First)),
            K.add(std::move(Rest))});
}

} // namespace nestfold::schedule
