#include "schedule/ir/Expr.h"

#include "llvm/IR/DerivedTypes.h"

using namespace llvm;

namespace nestfold::schedule {

bool Access::isIndirect() const {
  return Of->TableRank || any_of(Subscripts, [](const Polynomial &P) {
           return P.mentions([](const Symbol &S) { return S.isLoaded(); });
         });
}

bool Access::mentions(const Symbol &Variable) const {
  return any_of(Subscripts,
                [&](const Polynomial &P) { return P.mentions(Variable); });
}

std::optional<Polynomial> Access::strideAlong(const Symbol &Variable) const {
  Polynomial Bytes;
  for (auto [Axis, Subscript] : enumerate(Subscripts)) {
    if (!Subscript.mentions(Variable))
      continue;
    std::optional<Polynomial::Line> Line = Subscript.along(Variable);
    if (!Line || Axis < Of->TableRank || !Line->Slope.isInvariant())
      return std::nullopt;
    Bytes += Line->Slope * Of->Strides[Axis];
  }
  return Bytes;
}

static void visit(const Expr *E, SmallPtrSetImpl<const Expr *> &Seen,
                  SmallVectorImpl<const Expr *> &Order) {
  if (!E || !Seen.insert(E).second)
    return;
  for (const Expr *Operand : E->Operands)
    visit(Operand, Seen, Order);
  Order.push_back(E);
}

SmallVector<const Expr *> postOrder(ArrayRef<const Expr *> Roots) {
  SmallPtrSet<const Expr *, 32> Seen;
  SmallVector<const Expr *> Order;
  for (const Expr *Root : Roots)
    visit(Root, Seen, Order);
  return Order;
}

unsigned laneCount(const Type *Ty) {
  const auto *Vector = dyn_cast<FixedVectorType>(Ty);
  return Vector ? Vector->getNumElements() : 1;
}

Type *withLanes(Type *Element, unsigned Lanes) {
  return Lanes == 1 ? Element : FixedVectorType::get(Element, Lanes);
}

} // namespace nestfold::schedule
