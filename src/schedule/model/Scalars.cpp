#include "schedule/model/Scalars.h"

#include "analysis/Reduction.h"

#include "llvm/IR/Operator.h"

using namespace llvm;

namespace nestfold {

static bool touches(const Statement &S, const Array *Of) {
  return any_of(S.Refs, [&](const Reference &Ref) { return Ref.Of == Of; });
}

/// The scalar that \p S copies, if it does no more than that.
static const Array *copiedBy(const Statement &S) {
  bool IsCopy = S.Nodes.size() == 1 && S.Nodes[0].Kind == Node::Read &&
                S.Refs.size() == 2 && S.target().Of->isScalar();
  return IsCopy && S.Refs[1].Of->isScalar() ? S.Refs[1].Of : nullptr;
}

/// A sum over two loops has a phi in each. This makes them one variable again:
///
///   b = a; ... b += x ...; a = b    =>    ... a += x ...
static bool mergeOneScalar(Model &M) {
  auto &All = M.Statements;
  for (auto In = All.begin(); In != All.end(); ++In) {
    const Array *Outer = copiedBy(*In), *Inner = In->target().Of;
    if (!Outer || Outer == Inner || Inner->PrivateDepth != In->depth())
      continue;
    auto UsesInner = [&](const Statement &S) { return touches(S, Inner); };
    auto Out = std::find_if(In + 1, All.end(), [&](const Statement &S) {
      return touches(S, Outer);
    });
    if (Out == All.end() || copiedBy(*Out) != Inner || Out->Path != In->Path ||
        Out->Where != In->Where || In->Where != Condition{{}} ||
        std::any_of(All.begin(), In, UsesInner) ||
        std::any_of(Out + 1, All.end(), UsesInner) ||
        is_contained(make_second_range(M.Results), Inner))
      continue;
    for (Statement &S : make_range(In, Out))
      for (Reference &Ref : S.Refs)
        if (Ref.Of == Inner)
          Ref.Of = Outer;
    All.erase(Out);
    All.erase(In);
    return true;
  }
  return false;
}

/// A variable that leaves the nest is copied in each iteration, which looks as
/// if its partial values were wanted. The last copy alone will do.
static void sinkResult(Model &M, const Array *Result) {
  auto &All = M.Statements;
  auto Copy =
      find_if(All, [&](const Statement &S) { return touches(S, Result); });
  const Array *Variable = Copy == All.end() ? nullptr : copiedBy(*Copy);
  if (!Variable || Variable->PrivateDepth > 0 || Copy->Where != Condition{{}})
    return;
  Code Following = Code(All).drop_front(Copy - All.begin() + 1);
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
  S.Folds = MayReorder ? Fold::InAnyOrder : Fold::InOrder;
  for (unsigned Index : Chain)
    S.Nodes[Index].MayWrap = S.Nodes[Index].Ty->isIntOrIntVectorTy();
}

void recoverVariables(Model &M) {
  while (mergeOneScalar(M))
    ;
  for (const Array *Result : make_second_range(M.Results))
    sinkResult(M, Result);
  for_each(M.Statements, findFold);
}

} // namespace nestfold
