#include "schedule/ir/Rewrite.h"

using namespace llvm;

namespace nestfold::schedule {

Block replace(Kernel &K, BlockRef Root, PathRef To, BlockRef With) {
  Block Result;
  for (const Node *N : Root)
    if (N != To.front())
      Result.push_back(N);
    else if (To.size() == 1)
      append_range(Result, With);
    else
      Result.push_back(
          K.withBody(*N, replace(K, N->Body, To.drop_front(), With)));
  return Result;
}

Block rebuild(Kernel &K, BlockRef Nodes,
              function_ref<Block(const Node &)> Change) {
  Block Result;
  for (const Node *N : Nodes) {
    Block Body = rebuild(K, N->Body, Change);
    append_range(Result, Change(Body == N->Body ? *N : *K.withBody(*N, Body)));
  }
  return Result;
}

/// Rebuilds \p Root from its leaves up. \p Change may edit a copy of each part,
/// or return something else to take its place.
static const Expr &rebuild(Kernel &K, const Expr &Root,
                           function_ref<const Expr *(Expr &)> Change) {
  SmallDenseMap<const Expr *, const Expr *, 16> New;
  for (const Expr *Old : postOrder(&Root)) {
    bool SameOperands = all_of(
        Old->Operands, [&](const Expr *E) { return New.lookup(E) == E; });
    if (SameOperands && Old->Kind != Expr::Load && Old->Kind != Expr::Index) {
      New[Old] = Old;
      continue;
    }
    Expr Copy = *Old;
    for (const Expr *&Operand : Copy.Operands)
      Operand = New.lookup(Operand);
    const Expr *Other = Change(Copy);
    New[Old] = Other ? Other : Copy == *Old ? Old : &K.intern(std::move(Copy));
  }
  return *New.lookup(&Root);
}

Access rewriteIndices(Access A, IndexChange Change) {
  for (Polynomial &Subscript : A.Subscripts)
    Subscript = Change(Subscript);
  return A;
}

const Expr &rewriteIndices(Kernel &K, const Expr &Root, IndexChange Change) {
  return rebuild(K, Root, [&](Expr &E) {
    if (E.Kind == Expr::Index)
      E.Value = Change(E.Value);
    E.From = rewriteIndices(std::move(E.From), Change);
    return nullptr;
  });
}

const Node *rewriteOwnIndices(Kernel &K, const Node &N, IndexChange Change) {
  auto InPlace = [&](MutableArrayRef<Polynomial> All) {
    for (Polynomial &P : All)
      P = Change(P);
  };
  auto InExpr = [&](const Expr *&E) {
    E = E ? &rewriteIndices(K, *E, Change) : nullptr;
  };
  if (const auto *Old = dyn_cast<For>(&N)) {
    For L = *Old;
    InPlace(L.First);
    InPlace(L.Last);
    InPlace(L.Surplus);
    return K.add(std::move(L));
  }
  if (const auto *Old = dyn_cast<If>(&N)) {
    If Branch = *Old;
    for_each(Branch.Where, InPlace);
    InExpr(Branch.Test);
    return K.add(std::move(Branch));
  }
  if (isa<Alloc>(N))
    return &N;
  Assign A = cast<Assign>(N);
  for (Store &S : A.Stores) {
    InPlace(S.To.Subscripts);
    InExpr(S.Value);
    InExpr(S.Mask);
  }
  InPlace(A.OriginalTime);
  InPlace(A.Instance);
  return K.add(std::move(A));
}

Block substitute(Kernel &K, BlockRef Nodes, const Symbol &Variable,
                 const Polynomial &With) {
  return rebuild(K, Nodes, [&](const Node &N) -> Block {
    return {rewriteOwnIndices(K, N, [&](const Polynomial &P) {
      return K.Symbols.substitute(P, Variable, With);
    })};
  });
}

const Expr &rewriteLoads(Kernel &K, const Expr &Root, LoadChange Change) {
  return rebuild(K, Root, [&](Expr &E) {
    return E.Kind == Expr::Load ? Change(E.From) : nullptr;
  });
}

const Expr &replacePart(Kernel &K, const Expr &Root, const Expr &Old,
                        const Expr &New) {
  DenseMap<const Expr *, const Expr *> Copies;
  for (const Expr *E : postOrder(&Root)) {
    Expr Copy = *E;
    for (const Expr *&Operand : Copy.Operands)
      Operand = Copies.lookup(Operand);
    Copies[E] = E == &Old ? &New : &K.intern(std::move(Copy));
  }
  return *Copies.lookup(&Root);
}

Type *storedType(Type *Ty) {
  return Ty->isIntegerTy(1) ? Type::getInt8Ty(Ty->getContext()) : Ty;
}

Block redirect(Kernel &K, BlockRef Nodes,
               function_ref<std::optional<Access>(const Access &)> Change) {
  auto Reload = [&](const Access &From) -> const Expr * {
    std::optional<Access> New = Change(From);
    if (!New)
      return nullptr;
    const Expr &Value = K.load(*New);
    return New->Ty == From.Ty ? &Value
                              : &K.apply(Instruction::Trunc, From.Ty, &Value);
  };
  return rebuild(K, Nodes, [&](const Node &N) -> Block {
    if (const auto *Old = dyn_cast<If>(&N); Old && Old->Test)
      return {K.add(
          If(rewriteLoads(K, *Old->Test, Reload), Old->Body, Old->IsRare))};
    if (!isa<Assign>(N))
      return {&N};
    Assign A = cast<Assign>(N);
    Store &S = A.Stores.front();
    S.Value = &rewriteLoads(K, *S.Value, Reload);
    S.To = Change(S.To).value_or(S.To);
    if (S.To.Ty != S.Value->Ty)
      S.Value = &K.apply(Instruction::ZExt, S.To.Ty, S.Value);
    return {K.add(std::move(A))};
  });
}

Block renameLoops(Kernel &K, BlockRef Nodes,
                  function_ref<const Symbol &(const Symbol &)> Fresh) {
  SmallDenseMap<const Symbol *, const Symbol *, 8> Names;
  walk(Nodes, [&](const Node &N, PathRef) {
    if (const auto *L = dyn_cast<For>(&N))
      Names[L->Variable] = &Fresh(*L->Variable);
  });
  auto Rename = [&](const Polynomial &P) {
    if (P.isInvariant())
      return P;
    return K.Symbols.substitute(P, [&](const Symbol &S) {
      const Symbol *New = Names.lookup(&S);
      return New ? std::optional(Polynomial(*New)) : std::nullopt;
    });
  };
  return rebuild(K, Nodes, [&](const Node &N) -> Block {
    const Node *New = rewriteOwnIndices(K, N, Rename);
    if (!isa<For>(New))
      return {New};
    For L = cast<For>(*New);
    L.Variable = Names.lookup(L.Variable);
    return {K.add(std::move(L))};
  });
}

Block filter(Kernel &K, BlockRef Nodes,
             function_ref<bool(const Assign &)> Keeps) {
  Block Kept;
  for (const Node *N : Nodes) {
    if (isa<For, If>(N)) {
      if (Block Body = filter(K, N->Body, Keeps); !Body.empty())
        Kept.push_back(Body == N->Body ? N : K.withBody(*N, Body));
    } else if (isa<Alloc>(N) || Keeps(cast<Assign>(*N))) {
      Kept.push_back(N);
    }
  }
  Block Users = Kept;
  erase_if(Kept, [&](const Node *N) {
    return isa<Alloc>(N) && !accesses(Users, *cast<Alloc>(N)->Of);
  });
  return Kept;
}

Block under(Kernel &K, Constraints Where, BlockRef Body) {
  if (Where.empty() || Body.empty())
    return Block(Body);
  return {K.add(If({std::move(Where)}, Body))};
}

/// A condition has no place in time, so its body counts as part of the block
/// around it.
static Block stamp(Kernel &K, BlockRef Nodes,
                   SmallVector<Polynomial, 0> &Time) {
  Block Result;
  for (const Node *N : Nodes) {
    if (isa<Alloc>(N)) {
      Result.push_back(N);
    } else if (isa<If>(N)) {
      Result.push_back(K.withBody(*N, stamp(K, N->Body, Time)));
    } else if (const auto *L = dyn_cast<For>(N)) {
      Time.append({L->index(), 0});
      Result.push_back(K.withBody(*L, stamp(K, L->Body, Time)));
      Time.pop_back_n(2);
      Time.back() += 1;
    } else {
      Assign A = cast<Assign>(*N);
      A.OriginalTime = Time;
      Result.push_back(K.add(std::move(A)));
      Time.back() += 1;
    }
  }
  return Result;
}

Block stampTimes(Kernel &K, BlockRef Root) {
  SmallVector<Polynomial, 0> Time = {0};
  return stamp(K, Root, Time);
}

} // namespace nestfold::schedule
