// If no iteration changes the scalars as they stand at the start of the loop,
// then by induction they stay so, and the loop does nothing.

#include "schedule/ir/Operations.h"
#include "schedule/ir/Rewrite.h"
#include "schedule/steps/Text.h"

#include "llvm/IR/Constants.h"

using namespace llvm;

namespace nestfold::schedule {

namespace {

/// One iteration, as the value that each scalar has after it.
class Iteration {
public:
  explicit Iteration(Kernel &K) : K(K) {}

  /// Fails unless the statements can all be computed, whatever \p Test is.
  bool run(BlockRef Nodes, const Expr *Test = nullptr);

  MapVector<const Array *, const Expr *> Values;
  SmallPtrSet<const Array *, 8> Private;

private:
  const Expr *evaluate(const Expr &Root, bool IsConditional);

  Kernel &K;
  /// What every iteration computes.
  SmallPtrSet<const Expr *, 32> Always;
};

} // namespace

const Expr *Iteration::evaluate(const Expr &Root, bool IsConditional) {
  const Expr &Value = rewriteLoads(
      K, Root, [&](const Access &From) { return Values.lookup(From.Of); });
  for (const Expr *E : postOrder(&Value)) {
    bool IsHarmless = E->Kind == Expr::Load ? E->From.isScalar()
                                            : !mayRaise(*E) && !isDivision(*E);
    if (!hasVectorForm(*E) ||
        (IsConditional && !IsHarmless && !Always.contains(E)))
      return nullptr;
    if (!IsConditional)
      Always.insert(E);
  }
  return &Value;
}

bool Iteration::run(BlockRef Nodes, const Expr *Test) {
  return all_of(Nodes, [&](const Node *N) {
    if (const auto *Declared = dyn_cast<Alloc>(N)) {
      const Array &Of = *Declared->Of;
      Private.insert(&Of);
      Values[&Of] = &K.constant(*Constant::getNullValue(Of.Element));
      return Of.isScalar();
    }
    if (const auto *Branch = dyn_cast<If>(N)) {
      const Expr *Own = Branch->Test ? evaluate(*Branch->Test, Test) : nullptr;
      if (Own && Test)
        Own = &K.apply(Instruction::Select, Test->Ty, {Test, Own, Test});
      return Own && run(Branch->Body, Own);
    }
    const auto *A = dyn_cast<Assign>(N);
    const Expr *New =
        A && A->target().isScalar() ? evaluate(A->value(), Test) : nullptr;
    if (!New)
      return false;
    const Expr *&Held = Values[A->target().Of];
    Held = Test ? &K.apply(Instruction::Select, New->Ty,
                           {Test, New, Held ? Held : &K.load(A->target())})
                : New;
    return true;
  });
}

/// Holds at least where \p New is not \p Old. Null if nothing simple does.
static const Expr *mayDiffer(Kernel &K, const Expr &New, const Expr &Old) {
  Type *Flag = Type::getInt1Ty(K.Context);
  const Expr &False = K.constant(*ConstantInt::getFalse(K.Context));
  if (&New == &Old)
    return &False;
  if (New.is(Instruction::Select)) {
    const Expr *Arms[2];
    for (unsigned Arm : {0U, 1U})
      if (!(Arms[Arm] = mayDiffer(K, *New.Operands[Arm + 1], Old)))
        Arms[Arm] = &K.constant(*ConstantInt::getTrue(K.Context));
    return Arms[0] == Arms[1] ? nullptr
                              : &K.apply(Instruction::Select, Flag,
                                         {New.Operands[0], Arms[0], Arms[1]});
  }
  bool Picks =
      is_contained({Intrinsic::minnum, Intrinsic::maxnum, Intrinsic::minimum,
                    Intrinsic::maximum, Intrinsic::smin, Intrinsic::smax,
                    Intrinsic::umin, Intrinsic::umax},
                   Intrinsic::IndependentIntrinsics(New.Op.Intrinsic));
  bool IsFlag = New.Ty == Flag;
  if (!IsFlag && (!Picks || !is_contained(New.Operands, &Old)))
    return nullptr;
  Type *Bits = Type::getIntNTy(K.Context, New.Ty->getScalarSizeInBits());
  auto BitsOf = [&](const Expr &E) {
    return E.Ty == Bits ? &E : &K.apply(Instruction::BitCast, Bits, &E);
  };
  return &K.apply({.Opcode = Instruction::ICmp, .Predicate = CmpInst::ICMP_NE},
                  Flag, {BitsOf(New), BitsOf(Old)});
}

/// After an iteration that changes them, the test has stale values. These may
/// only be compared and selected, which raises nothing that the loop does not.
static bool computesOnState(const Expr &Root, const Iteration &One) {
  SmallPtrSet<const Expr *, 16> Stale;
  return any_of(postOrder(&Root), [&](const Expr *E) {
    if (!(E->Kind == Expr::Load && One.Values.contains(E->From.Of)) &&
        none_of(E->Operands, [&](auto *Part) { return Stale.contains(Part); }))
      return false;
    Stale.insert(E);
    return mayRaise(*E) && !E->is(Instruction::FCmp) &&
           !is_contained({Intrinsic::minnum, Intrinsic::maxnum,
                          Intrinsic::minimum, Intrinsic::maximum},
                         Intrinsic::IndependentIntrinsics(E->Op.Intrinsic));
  });
}

void skipIdle(Plan &P, Variable Loop) {
  Path To = P.begin(Loop);
  if (!P)
    return;
  Kernel &K = P.kernel();
  For L = cast<For>(*To.back());
  Iteration One(K);
  if (L.Order != LoopKind::Serial || !One.run(L.Body))
    return void(P.refuse("the loop does more than select scalars"));
  Type *Flag = Type::getInt1Ty(K.Context);
  SmallSetVector<const Expr *, 4> Tests;
  for (auto [Of, New] : One.Values) {
    if (One.Private.contains(Of))
      continue;
    const Expr *Differs = mayDiffer(K, *New, K.load(accessTo(*Of)));
    if (!Differs || computesOnState(*New, One))
      return void(P.refuse("a scalar is updated by more than a selection"));
    Tests.insert(Differs);
  }

  Access Busy = accessTo(K.add(Array{Array::Scalar, P.fresh("busy"), Flag}));
  const Expr *Any = &K.load(Busy);
  // The program may never have looked at a test that is poison.
  for (const Expr *Test : Tests)
    Any = &K.apply(Instruction::Or, Flag,
                   {Any, &K.apply(Instruction::Freeze, Flag, Test)});
  Assign Fold(Busy, *Any);
  Fold.Folds = Folding::InAnyOrder;
  For Scan = L;
  Scan.Body = {K.add(std::move(Fold))};
  L.Order = LoopKind::Final;
  P.commit(textOf("skipIdle", Loop), Plan::Change::Computation, To,
           {K.add(Alloc(*Busy.Of)),
            K.add(Assign(Busy, K.constant(*ConstantInt::getFalse(K.Context)))),
            P.renamed(K.add(std::move(Scan))).front(),
            K.add(If(K.load(Busy), K.add(std::move(L)), /*IsRare=*/true))});
}

} // namespace nestfold::schedule
