#include "schedule/ir/Simplify.h"

#include "schedule/ir/Rewrite.h"

using namespace llvm;

namespace nestfold::schedule {

static bool hasSelection(const Polynomial &P) {
  return P.mentions([](const Symbol &S) { return S.selects(); });
}

Polynomial simplify(SymbolTable &Symbols, const Polynomial &P,
                    const Constraints &Known) {
  if (!hasSelection(P))
    return P;
  return Symbols.substitute(
      P, [&](const Symbol &S) -> std::optional<Polynomial> {
        if (!S.selects())
          return std::nullopt;
        const Polynomial &A = S.Operands[S.Operands.size() - 2];
        const Polynomial &B = S.Operands.back();
        bool IsChoice = S.Kind == Symbol::Choice;
        Polynomial TakesA = IsChoice                ? S.Operands[0]
                            : S.Kind == Symbol::Max ? A - B
                                                    : B - A;
        if (implies(Known, TakesA))
          return simplify(Symbols, A, Known);
        if (implies(Known, -TakesA - IsChoice))
          return simplify(Symbols, B, Known);
        return std::nullopt;
      });
}

bool restrictRange(SymbolTable &Symbols, Range &Values, const Symbol &Variable,
                   const Polynomial &P) {
  std::optional<Polynomial::Line> Line = P.along(Variable);
  int64_t Slope = Line ? Line->Slope.asConstant().value_or(0) : 0;
  if (!Slope)
    return false;
  Polynomial Room = Symbols.quotient(Line->Rest, std::abs(Slope));
  Polynomial Bound = Slope > 0 ? Symbols.max(Values.First, -Room)
                               : Symbols.min(Values.Last, Room);
  if (!Bound.isValid())
    return false;
  (Slope > 0 ? Values.First : Values.Last) = Bound;
  return true;
}

static Constraints joined(Constraints Known, ArrayRef<Polynomial> More) {
  addConstraints(More, Known);
  return Known;
}

/// What must hold for any statement of \p Nodes to run, as far as the bounds of
/// a loop that is the only node say.
static Constraints whenNotEmpty(BlockRef Nodes, Constraints Known) {
  for (const For *L = Nodes.size() == 1 ? dyn_cast<For>(Nodes[0]) : nullptr; L;
       L = L->onlyLoop())
    addDomain(*L, Known);
  return Known;
}

static Block simplifyIf(Kernel &K, If Branch, const Constraints &Known) {
  Condition Cases;
  Constraints Runs = whenNotEmpty(Branch.Body, Known);
  for (const Constraints &Alternative : Branch.Where) {
    Constraints Open;
    for (const Polynomial &P : Alternative)
      addConstraint(simplify(K.Symbols, P, Known), Open);
    erase_if(Open, [&](const Polynomial &P) { return implies(Runs, P); });
    if (Open.empty() || !contradicts(joined(Known, Open)))
      Cases.push_back(std::move(Open));
  }
  if (Cases.empty())
    return {};
  // One case may hold wherever another fails.
  auto Covers = [&](const Constraints &Case) {
    return Case.empty() ||
           (Case.size() == 1 && any_of(Cases, [&](const Constraints &Other) {
              return &Other != &Case && all_of(Other, [&](const Polynomial &P) {
                return implies(joined(Known, -Case[0] - 1), P);
              });
            }));
  };
  Branch.Where = any_of(Cases, Covers) ? Condition{{}} : Cases;

  Constraints Inside = Known;
  addDomain(Branch, Inside);
  Block Old = std::exchange(Branch.Body, simplify(K, Branch.Body, Inside));
  // A loop that has come to the top may need no condition.
  if (Branch.Body.size() == 1 && isa<For>(Branch.Body[0]) && !isa<For>(Old[0]))
    return simplifyIf(K, std::move(Branch), Known);
  if (Branch.Body.empty() || (!Branch.Test && Branch.Where == Condition{{}}))
    return Branch.Body;
  const auto *Inner = dyn_cast<If>(Branch.Body.front());
  if (!Branch.Test && Branch.Where.size() == 1 && Branch.Body.size() == 1 &&
      Inner && !Inner->Test && Inner->Where.size() == 1)
    return under(K, joined(Branch.Where[0], Inner->Where[0]), Inner->Body);
  return {K.add(std::move(Branch))};
}

/// Takes a condition that covers the whole body of \p L into its bounds, and
/// returns the part that does not depend on the loop.
static Constraints absorbCondition(Kernel &K, For &L) {
  const auto *Branch = dyn_cast<If>(L.Body.back());
  if (!Branch || Branch->Test || Branch->Where.size() > 1 || L.isInStep() ||
      !all_of(drop_end(L.Body), IsaPred<Alloc>))
    return {};
  Constraints Outside, Left;
  Range Values{L.First, L.Last};
  for (const Polynomial &P : Branch->Where.front())
    if (!P.mentions(*L.Variable))
      Outside.push_back(P);
    else if (!restrictRange(K.Symbols, Values, *L.Variable, P))
      Left.push_back(P);
  L.First = Values.First;
  L.Last = Values.Last;
  L.Body.pop_back();
  append_range(L.Body, under(K, Left, Branch->Body));
  return Outside;
}

static Block simplifyFor(Kernel &K, For L, const Constraints &Known) {
  auto SimplifyBounds = [&] {
    // Lowering finds a tile's place by the bounds of its strip.
    if (L.isInStep())
      return;
    L.First = simplify(K.Symbols, L.First, Known);
    L.Last = simplify(K.Symbols, L.Last, Known);
  };
  SimplifyBounds();
  if (implies(Known, L.First - L.Last - 1))
    return {};
  Constraints Inside = Known;
  addDomain(L, Inside);
  L.Body = simplify(K, L.Body, Inside);
  if (L.Body.empty())
    return {};
  const Node *Last = L.Body.back();
  Constraints Outside = absorbCondition(K, L);
  if (Last != L.Body.back())
    SimplifyBounds();
  return under(K, Outside, K.add(std::move(L)));
}

static bool hasSelection(const Assign &A) {
  auto InAccess = [](const Access &Place) {
    return any_of(Place.Subscripts, [](auto &P) { return hasSelection(P); });
  };
  return InAccess(A.target()) || any_of(A.expressions(), [&](const Expr *E) {
           return hasSelection(E->Value) || InAccess(E->From);
         });
}

Block simplify(Kernel &K, BlockRef Nodes, const Constraints &Known) {
  Block Allocs, Rest;
  for (const Node *N : Nodes) {
    Block New = {N};
    if (const auto *L = dyn_cast<For>(N))
      New = simplifyFor(K, *L, Known);
    else if (const auto *Branch = dyn_cast<If>(N))
      New = simplifyIf(K, *Branch, Known);
    else if (isa<Assign>(N) && hasSelection(cast<Assign>(*N)))
      New = {rewriteOwnIndices(K, *N, [&](const Polynomial &P) {
        return simplify(K.Symbols, P, Known);
      })};
    for (const Node *Part : New)
      if (!isa<Alloc>(Part))
        Rest.push_back(Part);
      else if (!declares(Allocs, *cast<Alloc>(Part)->Of))
        Allocs.push_back(Part);
  }
  erase_if(Allocs,
           [&](const Node *N) { return !accesses(Rest, *cast<Alloc>(N)->Of); });
  append_range(Allocs, Rest);
  return Allocs;
}

} // namespace nestfold::schedule
