#include "schedule/extract/Scalars.h"

#include "analysis/Reduction.h"

#include "llvm/IR/Operator.h"

using namespace llvm;

namespace nestfold::extract {

static bool touches(const Statement &S, const Array *Of) {
  return any_of(S.Refs, [&](const Reference &Ref) { return Ref.Of == Of; });
}

/// The scalar that \p S copies, if it does no more than that.
static const Array *copiedBy(const Statement &S) {
  if (S.Nodes.size() != 1 || S.Nodes[0].Kind != Node::Read ||
      !S.target().Of->isScalar())
    return nullptr;
  const Array *From = S.Refs[S.Nodes[0].Ref].Of;
  return From->isScalar() ? From : nullptr;
}

/// Whether \p Later runs in each iteration in which \p S does.
static bool implies(const Statement &S, const Statement &Later) {
  auto Covers = [&](const Constraints &Alternative) {
    return any_of(Later.Where, [&](const Constraints &Wanted) {
      return all_of(Wanted,
                    [&](auto &P) { return schedule::implies(Alternative, P); });
    });
  };
  return all_of(S.Where, Covers) &&
         all_of(enumerate(Later.Predicates), [&](const auto &P) {
           return S.tests(P.index(), Later.Refs[P.value().Ref].Of,
                          P.value().Wanted);
         });
}

/// Whether no iteration of the \p Depth loops around them runs both.
static bool excludes(const Draft &M, const Statement &A, const Statement &B,
                     unsigned Depth) {
  for (auto [Index, P] : enumerate(A.Predicates))
    if (const Array *Flag = A.Refs[P.Ref].Of;
        Flag->PrivateDepth <= Depth && B.tests(Index, Flag, !P.Wanted))
      return true;
  return all_of(A.Where, [&](const Constraints &Mine) {
    return all_of(B.Where, [&](const Constraints &Theirs) {
      return any_of(Mine, [&](const Polynomial &P) {
        return !M.variesFrom(P, Depth) && schedule::implies(Theirs, -P - 1);
      });
    });
  });
}

static bool reads(const Statement &S, const Array *Of) {
  return any_of(drop_begin(S.Refs), [&](auto &Ref) { return Ref.Of == Of; });
}

/// Whether the scalar that \p Out copies, and that lives only in \p Life before
/// it, could be the target of \p Out all along.
static bool canMerge(const Draft &M, Statements Life, const Statement &Out) {
  const Array *Inner = copiedBy(Out), *Outer = Out.target().Of;
  unsigned Depth = Out.depth();
  auto IsInner = [&](const Statement &S) { return S.target().Of == Inner; };
  if (none_of(Life, [&](auto &S) { return IsInner(S) && copiedBy(S); }) &&
      any_of(Life, [&](auto &S) { return reads(S, Inner); }))
    return false;
  return all_of(Life, [&](const Statement &S) {
    auto Clobbers = [&](const Statement &W) {
      bool Repeats = S.depth() > Depth && W.isInside(*S.Path[Depth]);
      return IsInner(W) && copiedBy(W) != Outer && (&W < &S || Repeats) &&
             !excludes(M, W, S, Depth);
    };
    return (Depth == 0 || S.isInside(*Out.Path.back())) &&
           none_of(S.Predicates,
                   [&](Predicate P) {
                     return is_contained({Inner, Outer}, S.Refs[P.Ref].Of);
                   }) &&
           (!IsInner(S) || implies(S, Out)) &&
           (S.target().Of != Outer || excludes(M, S, Out, Depth)) &&
           (!reads(S, Outer) || none_of(Life, Clobbers));
  });
}

/// A variable has a phi in each loop and after each condition. This makes them
/// one again:
///
///   b = a; ... b += x ...; a = b             =>    ... a += x ...
///   if c: b = a + x; else: b = a;  a = b     =>    if c: a += x
static bool mergeOneScalar(Draft &M) {
  auto &All = M.Body;
  for (auto Out = All.begin(); Out != All.end(); ++Out) {
    const Array *Inner = copiedBy(*Out), *Outer = Out->target().Of;
    auto UsesInner = [&](const Statement &S) { return touches(S, Inner); };
    if (!Inner || Inner == Outer || Inner->PrivateDepth != Out->depth() ||
        is_contained(make_second_range(M.Results), Inner) ||
        std::any_of(Out + 1, All.end(), UsesInner))
      continue;
    auto First = find_if(All, UsesInner);
    // In a loop, what stands before it also runs after it.
    if (const CountedLoop *L = loopOf(*First, Out->depth()))
      First = find_if(All, [&](const Statement &S) { return S.isInside(*L); });
    if (!canMerge(M, Statements(&*First, &*Out), *Out))
      continue;
    for (Statement &S : make_range(First, Out + 1))
      for (Reference &Ref : S.Refs)
        if (Ref.Of == Inner)
          Ref.Of = Outer;
    std::erase_if(All, [](auto &S) { return copiedBy(S) == S.target().Of; });
    return true;
  }
  return false;
}

/// Lets a result that is copied from the next value of a variable take it from
/// the variable:
///
///   b = f(a); result = b; a = b    =>    b = f(a); a = b; result = a
static void followVariable(Draft &M, const Array *Result) {
  auto &All = M.Body;
  auto Copy =
      find_if(All, [&](const Statement &S) { return touches(S, Result); });
  const Array *Next = Copy == All.end() ? nullptr : copiedBy(*Copy);
  if (!Next || !Next->PrivateDepth || !Copy->Predicates.empty())
    return;
  for (auto Update = Copy + 1; Update != All.end(); ++Update) {
    const Array *Variable = Update->target().Of;
    if (Update->Path != Copy->Path || Variable == Next ||
        touches(*Update, Result))
      return;
    if (copiedBy(*Update) != Next || Variable->PrivateDepth ||
        Update->Where != Copy->Where || !Update->Predicates.empty() ||
        is_contained(make_second_range(M.Results), Variable))
      continue;
    Copy->Refs[Copy->Nodes[0].Ref].Of = Variable;
    std::rotate(Copy, Copy + 1, Update + 1);
    return;
  }
}

/// A variable that leaves the nest is copied in each iteration, which looks as
/// if its partial values were wanted. The last copy alone will do.
static void sinkResult(Draft &M, const Array *Result) {
  auto &All = M.Body;
  auto Copy =
      find_if(All, [&](const Statement &S) { return touches(S, Result); });
  const Array *Variable = Copy == All.end() ? nullptr : copiedBy(*Copy);
  if (!Variable || Variable->PrivateDepth > 0 || Copy->Where != Condition{{}} ||
      !Copy->Predicates.empty())
    return;
  Statements Following = Statements(All).drop_front(Copy - All.begin() + 1);
  if (writes(Following, Variable) || writes(Following, Result))
    return;
  Copy->Path.clear();
  std::rotate(Copy, Copy + 1, All.end());
}

/// Follows the value of \p S back to the old value of its target.
static void findFold(Statement &S) {
  auto IsOld = [&](const Reference &Ref) { return Ref.Of == S.target().Of; };
  const auto *Old = find_if(drop_begin(S.Refs), IsOld);
  if (count_if(S.Refs, IsOld) != 2 || Old->Ty != S.target().Ty ||
      Old->Address != S.target().Address)
    return;
  SmallVector<unsigned> Chain;
  std::optional<RecurKind> Kind;
  bool MayReorder = true;
  for (auto [Index, N] : enumerate(S.Nodes)) {
    auto IsPartial = [&](unsigned Operand) {
      return is_contained(Chain, Operand);
    };
    if (N.Kind == Node::Read && &S.Refs[N.Ref] == Old)
      Chain.push_back(Index);
    const auto *Partial = find_if(N.Operands, IsPartial);
    if (Partial == N.Operands.end())
      continue;
    auto &I = *cast<Instruction>(N.V);
    std::optional<RecurKind> Step = foldKindOf(I, Partial - N.Operands.begin());
    if (!Step || Step != Kind.value_or(*Step) || *Partial != Chain.back() ||
        count_if(N.Operands, IsPartial) > 1)
      return;
    Kind = Step;
    MayReorder &= !isa<FPMathOperator>(I) || I.hasAllowReassoc();
    Chain.push_back(Index);
  }
  if (!Kind || Chain.back() != S.Nodes.size() - 1)
    return;
  S.Folds = MayReorder ? Folding::InAnyOrder : Folding::InOrder;
  for (unsigned Index : Chain)
    S.Nodes[Index].MayWrap = S.Nodes[Index].Ty->isIntOrIntVectorTy();
}

void separateBookkeeping(Draft &M) {
  // Scalars that one statement touches stay or go together.
  SmallPtrSet<const Array *, 16> Staying;
  auto Stays = [&](const Statement &S) {
    return S.depth() > 1 ||
           any_of(S.Refs,
                  [&](const Reference &Ref) {
                    return !Ref.Of->isScalar() || Staying.contains(Ref.Of);
                  }) ||
           any_of(S.Nodes, [](const Node &N) {
             return N.Kind == Node::Operation && isa<CallBase>(N.V) &&
                    cast<CallBase>(N.V)->mayReadOrWriteMemory();
           });
  };
  for (bool Grew = true; std::exchange(Grew, false);)
    for (const Statement &S : make_filter_range(M.Body, Stays))
      for (const Reference &Ref : S.Refs)
        Grew |= Staying.insert(Ref.Of).second;
  if (none_of(M.Body, [](const Statement &S) { return S.depth() > 1; }) ||
      all_of(M.Body, [&](auto &S) { return Stays(S) || !S.depth(); }))
    return;

  std::vector<Statement> Moved;
  copy_if(M.Body, std::back_inserter(Moved), std::not_fn(Stays));
  std::erase_if(M.Body, std::not_fn(Stays));
  DenseMap<const CountedLoop *, const CountedLoop *> Copies;
  for (Statement &S : Moved)
    for (const CountedLoop *&L : S.Path) {
      const CountedLoop *&Copy = Copies[L];
      L = Copy = Copy ? Copy : &M.Loops.emplace_back(*L);
    }
  append_range(M.Body, Moved);
}

void recoverVariables(Draft &M) {
  for (const Array *Result : make_second_range(M.Results))
    followVariable(M, Result);
  while (mergeOneScalar(M))
    ;
  for (const Array *Result : make_second_range(M.Results))
    sinkResult(M, Result);
  for_each(M.Body, findFold);
}

} // namespace nestfold::extract
