#include "schedule/ir/Verifier.h"

#include "schedule/ir/Printer.h"
#include "schedule/ir/Walk.h"

using namespace llvm;

namespace nestfold::schedule {

static SmallVector<const Expr *> expressionsOf(const Node &N) {
  if (const auto *A = dyn_cast<Assign>(&N))
    return A->expressions();
  return postOrder(isa<If>(N) ? cast<If>(N).Test : nullptr);
}

static SmallVector<const Access *> accessesOf(const Node &N) {
  SmallVector<const Access *> All;
  if (const auto *A = dyn_cast<Assign>(&N))
    for (const Store &S : A->Stores)
      All.push_back(&S.To);
  for (const Expr *E : expressionsOf(N))
    if (E->Kind == Expr::Load)
      All.push_back(&E->From);
  return All;
}

/// The polynomials that say whether and when \p N runs.
static Constraints controlOf(const Node &N) {
  Constraints All;
  if (const auto *L = dyn_cast<For>(&N))
    All = {L->First, L->Last};
  else if (const auto *Branch = dyn_cast<If>(&N))
    for (const Constraints &Alternative : Branch->Where)
      append_range(All, Alternative);
  return All;
}

static bool allPolynomials(const Node &N,
                           function_ref<bool(const Polynomial &)> Test) {
  return all_of(controlOf(N), Test) &&
         all_of(expressionsOf(N), [&](auto *E) { return Test(E->Value); }) &&
         all_of(accessesOf(N),
                [&](auto *A) { return all_of(A->Subscripts, Test); });
}

bool isWithinBudget(BlockRef Root) {
  bool Holds = true;
  walk(Root, [&](const Node &N, PathRef) {
    Holds &= all_of(controlOf(N), isAffine) &&
             allPolynomials(N, [](auto &P) { return P.isValid(); });
    if (const auto *A = dyn_cast<Assign>(&N))
      Holds &= all_of(A->OriginalTime, isAffine) &&
               all_of(A->target().Subscripts, isAffine);
    if (const auto *Declared = dyn_cast<Alloc>(&N))
      Holds &= Declared->Of->Bytes.isInvariant();
  });
  return Holds;
}

/// Empty if \p N keeps the rules.
static StringRef brokenRule(const Kernel &K, BlockRef Root, const Node &N,
                            PathRef Around) {
  SmallVector<const For *> Loops = loopsOf(Around);
  auto IsUnbound = [&](const Symbol &S) {
    return S.Kind == Symbol::Variable && !is_contained(K.Parameters, &S) &&
           none_of(Loops, [&](const For *L) { return L->Variable == &S; });
  };
  if (!allPolynomials(N, [&](auto &P) { return !P.mentions(IsUnbound); }))
    return "a variable is used outside its loop";
  for (const Access *A : accessesOf(N)) {
    if (!is_contained(K.Arguments, A->Of) && !is_contained(K.Results, A->Of) &&
        !declares(Root, *A->Of) && !privateDepth(Around, *A->Of))
      return "an array is used outside the block that declares it";
    if (A->Subscripts.size() != A->Of->Strides.size())
      return "an access has the wrong number of subscripts";
    if (A->isScalar() && A->Ty != A->Of->Element)
      return "a scalar is accessed with another type";
  }
  if (const auto *A = dyn_cast<Assign>(&N))
    if (any_of(A->Stores, [](auto &S) { return S.To.Ty != S.Value->Ty; }))
      return "a value is stored with another type";
  if (const auto *Branch = dyn_cast<If>(&N); Branch && Branch->Test) {
    if (!Branch->Test->Ty->isIntegerTy(1))
      return "a condition is no flag";
    if (any_of(accessesOf(N), [&](auto *A) { return writes(N.Body, *A->Of); }))
      return "a condition reads what its body writes";
  }
  // A buffer has one place in memory for all iterations.
  if (isa<Alloc>(N) && !cast<Alloc>(N).Of->isScalar() &&
      any_of(Loops, [](auto *L) { return L->Order == LoopKind::Independent; }))
    return "an independent loop declares a buffer";
  if (const auto *L = dyn_cast<For>(&N)) {
    if (L->Order == LoopKind::Jammed &&
        (!L->onlyLoop() || L->onlyLoop()->Order != LoopKind::Lanes))
      return "a jammed loop holds something other than a loop over lanes";
    if (!L->Lanes || L->Width % L->Lanes)
      return "a loop's width is no multiple of its lanes";
  }
  return "";
}

Error verify(const Kernel &K, BlockRef Root) {
  std::string Message;
  SmallPtrSet<const Symbol *, 16> Variables;
  walk(Root, [&](const Node &N, PathRef Around) {
    if (!Message.empty())
      return;
    StringRef Rule = brokenRule(K, Root, N, Around);
    if (isa<For>(N) && !Variables.insert(cast<For>(N).Variable).second)
      Rule = "two loops have one variable";
    raw_string_ostream OS(Message);
    if (!Rule.empty())
      print(OS << Rule << " in:\n", &N);
  });
  return Message.empty() ? Error::success() : createStringError(Message);
}

} // namespace nestfold::schedule
