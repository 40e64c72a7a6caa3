#include "schedule/model/Extract.h"

#include "analysis/Target.h"
#include "report/Describe.h"
#include "schedule/model/Errno.h"
#include "schedule/model/Locals.h"
#include "schedule/model/Scalars.h"
#include "schedule/model/Statements.h"
#include "schedule/model/Tighten.h"

#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/TargetTransformInfo.h"
#include "llvm/IR/IntrinsicInst.h"

using namespace llvm;

namespace nestfold {

/// The only effect that may move is that of a mathematical function on errno,
/// and only if the nest cannot see errno.
static std::optional<Refusal> checkEffects(Model &M, const Accesses &Memory) {
  const Facts &Known = M.Values.facts();
  std::optional<MathError> Shared;
  for (Instruction *Effect : Memory.effects()) {
    if (isa<LifetimeIntrinsic>(Effect))
      continue;
    std::optional<MathError> Error = onlyErrorOf(*Effect, Known);
    if (!Error || Error != Shared.value_or(*Error) ||
        any_of(Memory.all(),
               [&](const Access &A) { return Memory.mayWrite(*Effect, A); }))
      return refuseEffect(*Effect);
    Shared = Error;
    if (isSquareRoot(*Effect, Known))
      M.SetsErrno = cast<CallBase>(Effect);
  }
  return std::nullopt;
}

/// A version keeps other values in registers than the original does. A bfloat
/// is at risk only when it goes from one block to the next.
static std::optional<Refusal> checkRegisters(const Model &M) {
  const Facts &Known = M.Values.facts();
  auto IsLossy = [&](const Node &N) {
    Type *Ty = N.Ty->getScalarType();
    return Ty->isHalfTy()
               ? !Known.TTI.isTypeLegal(Ty)
               : !Ty->isBFloatTy() && !keepsBitsInRegisters(*Ty, Known);
  };
  for (const Statement &S : M.Statements)
    if (const Reference &To = S.target();
        (To.Of->isScalar() && To.Ty->getScalarType()->isBFloatTy()) ||
        any_of(S.Nodes, IsLossy))
      return refuse(Reason::LossyRegisters, describe(*S.Origin));
  return std::nullopt;
}

/// Between two nests, a branch may leave the scope.
static std::optional<Refusal> checkExits(const Model &M, const Control &Flow) {
  const Scope &Here = M.Values.scope();
  for (BasicBlock *Block : Flow.blocks())
    for (BasicBlock *To : successors(Block))
      if (!Here.contains(To) && Flow.reachOf(*Block, *To) &&
          Block != Here.blocks().back())
        return refuse(Reason::IrregularControl,
                      describe(*Block->getTerminator()));
  return std::nullopt;
}

/// Rewrites the bounds inside \p L, and the statements in it.
static void rewriteInside(Model &M, const Level &L,
                          function_ref<Polynomial(const Polynomial &)> Change) {
  SmallPtrSet<const Level *, 8> Inner;
  for (Statement &S : M.Statements)
    if (S.isInside(L)) {
      S.rewrite(Change);
      Inner.insert(S.Path.begin() + L.Depth + 1, S.Path.end());
    }
  for (Level &Other : M.Levels)
    if (Inner.contains(&Other)) {
      Other.First = Change(Other.First);
      Other.Last = Change(Other.Last);
    }
}

static void replaceCounters(Model &M) {
  unsigned Outside =
      M.Values.facts().LI.getLoopDepth(&M.Values.scope().before());
  auto Replace = [&](const Polynomial &P) {
    return M.symbols().substitute(
        P, [&](const Symbol &S) -> std::optional<Polynomial> {
          if (S.Kind != Symbol::Counter)
            return std::nullopt;
          return M.var(S.Depth - Outside - 1);
        });
  };
  for (Level &L : M.Levels)
    L.Last = Replace(L.Last);
  for (Statement &S : M.Statements)
    S.rewrite(Replace);
}

/// Counts a loop such as `for (j = i + 1; ...)` by j and not from 0, so that
/// a[j] depends on no other loop. It takes the origin that leaves the addresses
/// with the fewest terms.
static void chooseOrigin(Model &M, Level &L) {
  const Symbol &Dim = M.dim(L.Depth);
  SmallVector<const Polynomial *> Addresses;
  SmallVector<Polynomial> Origins = {0};
  for (const Statement &S : M.Statements)
    for (const Reference &Ref : S.Refs) {
      if (!S.isInside(L) || !Ref.Address.mentions(Dim))
        continue;
      Addresses.push_back(&Ref.Address);
    }
  for (unsigned Outer = 0; Outer < L.Depth; ++Outer)
    for (int64_t Sign : {1, -1})
      Origins.push_back(M.var(Outer) * Sign);

  auto Shifted = [&](const Polynomial &P, const Polynomial &Origin) {
    return M.symbols().substitute(P, Dim, Polynomial(Dim) - Origin);
  };
  auto TermsWith = [&](const Polynomial &Origin) {
    size_t Terms = (L.Last + Origin).terms().size() + Origin.terms().size();
    for (const Polynomial *Address : Addresses)
      Terms += Shifted(*Address, Origin).terms().size();
    return Terms;
  };
  // A window such as in[x + k] keeps its bounds, whatever its addresses gain.
  erase_if(Origins, [&](const Polynomial &Origin) {
    return !Origin.isZero() && L.Last.isInvariant();
  });
  Polynomial Origin = *min_element(
      Origins, [&](auto &A, auto &B) { return TermsWith(A) < TermsWith(B); });
  if (Origin.isZero())
    return;
  L.First += Origin;
  L.Last += Origin;
  rewriteInside(M, L, [&](const Polynomial &P) { return Shifted(P, Origin); });
}

static void recordTimes(Model &M, MutableArrayRef<Statement> Body,
                        unsigned Depth) {
  for (auto [Position, Part] : enumerate(partsOf(Body, Depth))) {
    auto Inside = Body.slice(Part.begin() - Body.begin(), Part.size());
    for (Statement &S : Inside) {
      S.OriginalTime.push_back(int64_t(Position));
      if (S.depth() > Depth)
        S.OriginalTime.push_back(M.var(Depth));
    }
    if (loopOf(Part, Depth))
      recordTimes(M, Inside, Depth + 1);
  }
}

/// Generated code computes bounds and conditions in 64 bits, with no checks.
static void assumeSmall(Model &M, const Polynomial &P) {
  constexpr int64_t Limit = int64_t(1) << 52;
  for (const Polynomial::Term &T : P.terms()) {
    if (Polynomial Term(T); Term.isInvariant()) {
      M.Needs.nonNegative(Limit - Term, Purpose::NoWrap);
      M.Needs.nonNegative(Limit + Term, Purpose::NoWrap);
    }
    for (const Symbol *S : T.Factors)
      if (S->Operands.size() > 1)
        for (const Polynomial &Operand : S->Operands)
          assumeSmall(M, Operand);
  }
}

/// In `out[x] += in[x + k] * w[k]`, k goes over the taps of a filter, and those
/// tend to be few.
static bool isWindow(const Model &M, const Level &L) {
  const Symbol &Tap = M.dim(L.Depth);
  auto Slides = [&](const Polynomial &Index) {
    std::optional<Polynomial> Stride = strideOf(Index, Tap);
    return Stride && !Stride->isZero() &&
           any_of(seq(L.Depth), [&](unsigned Outer) {
             std::optional<Polynomial> Other = strideOf(Index, M.dim(Outer));
             return Other && !Other->isZero() &&
                    (Other == Stride || Other == -*Stride);
           });
  };
  bool Found = false;
  for (const Statement &S : M.Statements) {
    if (!S.isInside(L))
      continue;
    if (S.target().Address.mentions(Tap))
      return false;
    for (const Reference &Ref : S.Refs)
      Found |=
          Slides(Ref.Address) || Ref.Address.mentions([&](const Symbol &Clamp) {
            return Clamp.selects() && any_of(Clamp.Operands, Slides);
          });
  }
  return Found && L.count().isInvariant();
}

static void boundValues(Model &M) {
  constexpr double UsualTaps = 12;
  SmallVector<Polynomial, 0> Windows;
  for (const Level &L : M.Levels)
    if (isWindow(M, L))
      Windows.push_back(L.count());
  for (Level &L : M.Levels) {
    assumeSmall(M, L.Last);
    if (!L.count().asConstant() && is_contained(Windows, L.count()))
      L.Trips = UsualTaps;
    L.Trips = std::clamp(double(rangeOf(L.count()).High), 1.0, L.Trips);
  }
  for (const auto &[First, Second] :
       concat<std::pair<RowRanges, RowRanges>>(M.DisjointRows, M.RowsAndFields))
    for (const RowRanges *Rows : {&First, &Second})
      for (const Polynomial &End : {Rows->Bytes.Begin, Rows->Bytes.End})
        assumeSmall(M, Rows->Row ? End : End - Polynomial(*baseOf(End)));
  for (const Statement &S : M.Statements) {
    for (const Constraints &Alternative : S.Where)
      for (const Polynomial &P : Alternative)
        assumeSmall(M, P);
    for (const Reference &Ref : S.Refs) {
      for (const Polynomial &Subscript : Ref.Subscripts)
        assumeSmall(M, Subscript);
      Ref.Address.mentions([&](const Symbol &Clamp) {
        if (Clamp.Depth && Clamp.Operands.size() > 1)
          assumeSmall(M, Polynomial(Clamp));
        return false;
      });
    }
  }
}

Result<std::unique_ptr<Model>> extractModel(const Accesses &Memory) {
  auto M = std::make_unique<Model>(Memory.counters());
  if (std::optional<Refusal> Effect = checkEffects(*M, Memory))
    return *Effect;
  Result<Control> Flow = Control::analyze(*M);
  if (!Flow)
    return Flow.refusal();
  if (std::optional<Refusal> Exit = checkExits(*M, *Flow))
    return *Exit;
  if (std::optional<Refusal> Growth = findLifetimes(*M, Memory))
    return *Growth;
  Result<ArrayMap> Arrays = groupIntoArrays(*M, Memory, *Flow);
  if (!Arrays)
    return Arrays.refusal();
  if (auto Failure = findStatements(*M, Memory, *Flow, *Arrays))
    return *Failure;
  if (std::optional<Refusal> Lossy = checkRegisters(*M))
    return *Lossy;

  replaceCounters(*M);
  for (Level &L : M->Levels)
    chooseOrigin(*M, L);
  recoverVariables(*M);
  if (M->Statements.size() > Model::MaxStatements)
    return overBudget("the number of statements", Model::MaxStatements);
  bool Valid = true;
  for (Statement &S : M->Statements) {
    for (Reference &Ref : S.Refs)
      for (unsigned Depth = 0; Depth < Ref.Of->PrivateDepth; ++Depth)
        Ref.Subscripts.push_back(M->var(Depth));
    S.rewrite([&](const Polynomial &P) {
      Valid &= P.isValid();
      return P;
    });
  }
  if (!Valid)
    return overBudget("the number of terms in an address",
                      Polynomial::MaxTerms);
  boundValues(*M);
  tightenLoops(*M, M->Statements, 0);
  recordTimes(*M, M->Statements, 0);
  return M;
}

} // namespace nestfold
