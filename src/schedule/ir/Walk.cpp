#include "schedule/ir/Walk.h"

using namespace llvm;

namespace nestfold::schedule {

static void walk(BlockRef Nodes, Path &Around,
                 function_ref<void(const Node &, PathRef)> Visit) {
  for (const Node *N : Nodes) {
    Visit(*N, Around);
    Around.push_back(N);
    walk(N->Body, Around, Visit);
    Around.pop_back();
  }
}

void walk(BlockRef Nodes, function_ref<void(const Node &, PathRef)> Visit) {
  Path Around;
  walk(Nodes, Around, Visit);
}

SmallVector<const Access *> Statement::accesses() const {
  SmallVector<const Access *> All = {&target()};
  append_range(All, Reads);
  return All;
}

bool Statement::isRare() const {
  return any_of(
      Around, [](const Node *N) { return isa<If>(N) && cast<If>(N)->IsRare; });
}

SmallVector<Statement, 0> statementsOf(BlockRef Nodes, PathRef Around) {
  SmallVector<Statement, 0> All;
  Path Start(Around);
  walk(Nodes, Start, [&](const Node &N, PathRef Here) {
    const auto *A = dyn_cast<Assign>(&N);
    if (!A)
      return;
    SmallVector<const Expr *> Roots;
    for (const Store &S : A->Stores)
      Roots.append({S.Value, S.Mask});
    for (const Node *Outer : Here.drop_front(Around.size()))
      if (const auto *Branch = dyn_cast<If>(Outer))
        Roots.push_back(Branch->Test);
    Statement &S = All.emplace_back(Statement{A, Path(Here), {}});
    for (const Expr *E : postOrder(Roots)) {
      if (E->Kind == Expr::Load)
        S.Reads.push_back(&E->From);
      S.KeepsOrder |= E->Op.KeepsOrder;
      S.ReadsMemory |= E->Op.ReadsMemory;
    }
  });
  return All;
}

static bool findLoop(BlockRef Nodes, const Symbol &Variable, Path &Found) {
  for (const Node *N : Nodes) {
    Found.push_back(N);
    if ((isa<For>(N) && cast<For>(N)->Variable == &Variable) ||
        findLoop(N->Body, Variable, Found))
      return true;
    Found.pop_back();
  }
  return false;
}

Path pathTo(BlockRef Root, const Symbol &Variable) {
  Path Found;
  findLoop(Root, Variable, Found);
  return Found;
}

SmallVector<const For *> loopsOf(PathRef Nodes) {
  SmallVector<const For *> Loops;
  for (const Node *N : Nodes)
    if (const auto *L = dyn_cast<For>(N))
      Loops.push_back(L);
  return Loops;
}

static bool anyNode(BlockRef Nodes, function_ref<bool(const Node &)> Test) {
  return any_of(
      Nodes, [&](const Node *N) { return Test(*N) || anyNode(N->Body, Test); });
}

bool hasLoop(BlockRef Nodes) {
  return anyNode(Nodes, [](const Node &N) {
    return isa<For>(N) && !cast<For>(N).isBinding();
  });
}

bool writes(BlockRef Nodes, const Array &Of) {
  return anyNode(Nodes, [&](const Node &N) {
    return isa<Assign>(N) && any_of(cast<Assign>(N).Stores,
                                    [&](auto &S) { return S.To.Of == &Of; });
  });
}

bool accesses(BlockRef Nodes, const Array &Of) {
  auto Reads = [&](const Expr *E) { return E->From.Of == &Of; };
  return writes(Nodes, Of) || anyNode(Nodes, [&](const Node &N) {
           if (const auto *Branch = dyn_cast<If>(&N))
             return any_of(postOrder(Branch->Test), Reads);
           return isa<Assign>(N) &&
                  any_of(cast<Assign>(N).expressions(), Reads);
         });
}

bool declares(BlockRef Nodes, const Array &Of) {
  return any_of(Nodes, [&](const Node *N) {
    return isa<Alloc>(N) && cast<Alloc>(N)->Of == &Of;
  });
}

size_t privateDepth(PathRef Around, const Array &Of) {
  size_t Depth = Of.Kind == Array::Argument ? 0 : Around.size();
  while (Depth > 0 && !declares(Around[Depth - 1]->Body, Of))
    --Depth;
  return Depth;
}

void addDomain(const Node &N, Constraints &Into) {
  if (const auto *L = dyn_cast<For>(&N))
    addConstraints({L->index() - L->First, L->Last - L->index()}, Into);
  else if (cast<If>(N).Where.size() == 1)
    addConstraints(cast<If>(N).Where.front(), Into);
}

Constraints domainOf(PathRef Around) {
  Constraints All;
  for (const Node *N : Around)
    addDomain(*N, All);
  return All;
}

Polynomial extreme(Kernel &K, Polynomial P, PathRef Loops, bool Greatest) {
  for (const Node *N : reverse(Loops))
    if (const auto *L = dyn_cast<For>(N))
      P = extreme(K.Symbols, P, *L->Variable, {L->First, L->Last}, Greatest);
  return P;
}

BufferLayout layOutBuffers(Kernel &K, BlockRef Root) {
  constexpr int64_t Unit = BufferLayout::Alignment;
  BufferLayout Layout;
  walk(Root, [&](const Node &N, PathRef) {
    const auto *Declared = dyn_cast<Alloc>(&N);
    if (!Declared || Declared->Of->isScalar() ||
        is_contained(make_first_range(Layout.Offsets), Declared->Of))
      return;
    Layout.Offsets.push_back({Declared->Of, Layout.Bytes});
    Layout.Bytes +=
        K.Symbols.quotient(Declared->Of->Bytes + (Unit - 1), Unit) * Unit;
  });
  return Layout;
}

std::optional<Window> windowOf(Kernel &K, const Polynomial &P, PathRef Around,
                               size_t From) {
  // Any arm of a bound is a bound too, and the nearest two fit best.
  PathRef Inside = Around.drop_front(From);
  auto Lower = armsOf(extreme(K, P, Inside, /*Greatest=*/false), Symbol::Max);
  auto Upper = armsOf(extreme(K, P, Inside, /*Greatest=*/true), Symbol::Min);
  std::optional<Window> Best;
  for (const Polynomial &Low : Lower)
    for (const Polynomial &High : Upper) {
      Polynomial Size = K.Symbols.max(
          extreme(K, High - Low + 1, Around.take_front(From), true), 0);
      if (Size.isInvariant() &&
          (!Best || rangeOf(Size).High < rangeOf(Best->Size).High))
        Best = Window{Low, Size};
    }
  return Best;
}

} // namespace nestfold::schedule
