#include "schedule/extract/Extract.h"

#include "analysis/Target.h"
#include "compat/IR.h"
#include "report/Describe.h"
#include "schedule/extract/Errno.h"
#include "schedule/extract/Indices.h"
#include "schedule/extract/Locals.h"
#include "schedule/extract/Phases.h"
#include "schedule/extract/RowChecks.h"
#include "schedule/extract/Rows.h"
#include "schedule/extract/Scalars.h"
#include "schedule/extract/Statements.h"

#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/TargetTransformInfo.h"
#include "llvm/IR/IntrinsicInst.h"

using namespace llvm;

namespace nestfold::extract {

/// Assumes that \p Call goes to one of \p Callees.
static bool assumeCallee(Draft &M, CallBase &Call,
                         ArrayRef<Function *> Callees) {
  auto AddressOf = [&](Value &V) {
    return M.Values.valueOf(V, *Call.getParent(), Reading::Bits, M.Needs)
        .value_or(Polynomial::invalid());
  };
  Polynomial Pointer = AddressOf(*Call.getCalledOperand());
  std::optional<Polynomial> Nearest;
  for (Function *Callee : Callees) {
    Polynomial Gap = Pointer - AddressOf(*Callee);
    Gap = M.symbols().min(Gap, -Gap);
    Nearest = Nearest ? M.symbols().max(*Nearest, Gap) : Gap;
  }
  M.Needs.nonNegative(*Nearest, Purpose::Callee);
  return Nearest->isValid() && Nearest->isInvariant();
}

/// A call may set errno, as long as the nest cannot see that, and may read
/// memory. Calls that all report the same error may run in any order.
static std::optional<Refusal> checkEffects(Draft &M, const Accesses &Memory) {
  const Facts &Known = M.Values.facts();
  std::optional<MathError> Shared;
  for (Instruction *Effect : Memory.effects()) {
    if (isa<LifetimeIntrinsic>(Effect) ||
        isIdleStackMark(*Effect, M.Values.scope()))
      continue;
    std::optional<MathError> Error = onlyErrorOf(*Effect, Known);
    ArrayRef<Function *> Callees = Memory.calleesOf(*Effect);
    if (!(Error || onlyComputes(*Effect) ||
          (!Callees.empty() &&
           assumeCallee(M, cast<CallBase>(*Effect), Callees))) ||
        any_of(Memory.all(),
               [&](const Access &A) { return Memory.mayWrite(*Effect, A); }))
      return refuseEffect(*Effect);
    M.OrdersCalls |= !Error || Error != Shared.value_or(*Error);
    Shared = Error;

    MemoryEffects Touched = Callees.empty()
                                ? effectsBesidesErrno(cast<CallBase>(*Effect))
                                : MemoryEffects::none();
    for (const Function *Callee : Callees)
      Touched |= effectsBesidesErrno(*Callee);
    if (!Error && !Touched.doesNotAccessMemory())
      M.Readers.insert(Effect);
  }
  return std::nullopt;
}

/// A version keeps other values in registers than the original does.
static std::optional<Refusal> checkRegisters(const Draft &M) {
  const Facts &Known = M.Values.facts();
  auto IsLossy = [&](const Node &N) {
    Type *Ty = N.Ty->getScalarType();
    return Ty->isHalfTy() ? !Known.TTI.isTypeLegal(Ty)
                          : !keepsBitsInRegisters(*Ty, Known);
  };
  for (const Statement &S : M.Body)
    if (any_of(S.Nodes, IsLossy))
      return refuse(Reason::LossyRegisters, describe(*S.Origin));
  return std::nullopt;
}

/// Between two nests, a branch may leave the scope.
static std::optional<Refusal> checkExits(const Draft &M, const Control &Flow) {
  const Scope &Here = M.Values.scope();
  for (BasicBlock *Block : Flow.blocks())
    for (BasicBlock *To : successors(Block))
      if (!Here.contains(To) && Flow.reachOf(*Block, *To) &&
          Block != &endOf(lastNestOf(Here, M.Values.facts().LI)))
        return refuse(Reason::IrregularControl,
                      describe(*Block->getTerminator()));
  return std::nullopt;
}

/// Rewrites the bounds inside \p L, and the statements in it.
static void rewriteInside(Draft &M, const CountedLoop &L,
                          function_ref<Polynomial(const Polynomial &)> Change) {
  SmallPtrSet<const CountedLoop *, 8> Inner;
  for (Statement &S : M.Body)
    if (S.isInside(L)) {
      S.rewrite(Change);
      Inner.insert(S.Path.begin() + L.Depth + 1, S.Path.end());
    }
  for (CountedLoop &Other : M.Loops)
    if (Inner.contains(&Other)) {
      Other.First = Change(Other.First);
      Other.Last = Change(Other.Last);
    }
}

static void replaceCounters(Draft &M) {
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
  for (CountedLoop &L : M.Loops)
    L.Last = Replace(L.Last);
  for (Statement &S : M.Body)
    S.rewrite(Replace);
}

/// Those in the address of its row count too.
static size_t termsIn(const Polynomial &Address) {
  const Symbol *Base = baseOf(Address);
  bool HasRow = Base && Base->Kind == Symbol::Row;
  return Address.terms().size() + (HasRow ? termsIn(Base->Operands[0]) : 0);
}

/// Counts a loop such as `for (j = i + 1; ...)` by j and not from 0, so that
/// a[j] depends on no other loop. It takes the origin that leaves the addresses
/// with the fewest terms.
static void chooseOrigin(Draft &M, CountedLoop &L) {
  const Symbol &Dim = M.dim(L.Depth);
  SmallVector<const Polynomial *> Addresses;
  SmallVector<Polynomial> Origins = {0};
  for (const Statement &S : M.Body)
    for (const Reference &Ref : S.Refs) {
      if (!S.isInside(L) || !Ref.Address.mentions(Dim))
        continue;
      Addresses.push_back(&Ref.Address);
    }
  for (unsigned Outer = 0; Outer < L.Depth; ++Outer)
    for (int64_t Sign : {1, -1})
      Origins.push_back(M.var(Outer) * Sign);

  // The loops of a nest that is tiled already start at a maximum.
  for (const Polynomial::Term &T : L.Last.terms())
    if (T.Coefficient < 0 && T.Factors.size() == 1 && T.Factors[0]->selects() &&
        T.Factors[0]->Depth)
      Origins.push_back(-Polynomial(T));
  auto Shifted = [&](const Polynomial &P, const Polynomial &Origin) {
    return M.symbols().substitute(P, Dim, Polynomial(Dim) - Origin);
  };
  auto TermsWith = [&](const Polynomial &Origin) {
    size_t Terms = (L.Last + Origin).terms().size() + Origin.terms().size();
    for (const Polynomial *Address : Addresses)
      Terms += termsIn(Shifted(*Address, Origin));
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

/// Moves the parameters that all subscripts of an axis add into the pointer.
/// Nests on different parts of an array then have the same kernel.
static void chooseOrigin(Draft &M, Array &Of) {
  SmallVector<Reference *> Refs;
  for (Statement &S : M.Body)
    for (Reference &Ref : S.Refs)
      if (Ref.Of == &Of)
        Refs.push_back(&Ref);
  if (Refs.empty() || Of.HasRows)
    return;
  for (auto [Axis, Stride] : enumerate(Of.Strides))
    for (const Polynomial::Term &T :
         to_vector(Refs.front()->Subscripts[Axis].terms())) {
      Polynomial Shift(T);
      if (T.Factors.empty() || !Shift.isInvariant() ||
          !(Of.Offset + Shift * Stride).isValid() ||
          !all_of(Refs, [&](const Reference *Ref) {
            return is_contained(Ref->Subscripts[Axis].terms(), T);
          }))
        continue;
      Of.Offset += Shift * Stride;
      for (Reference *Ref : Refs)
        Ref->Subscripts[Axis] += -Shift;
    }
}

/// Generated code computes bounds and conditions in 64 bits, with no checks.
static void assumeSmall(Draft &M, const Polynomial &P) {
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

static void boundValues(Draft &M) {
  for (const CountedLoop &L : M.Loops)
    assumeSmall(M, L.Last);
  for (const auto &[First, Second] : M.DisjointRows)
    for (const RowRanges &Rows : {First, Second})
      for (const Polynomial &End : {Rows.Bytes.Begin, Rows.Bytes.End}) {
        const Symbol *Base = baseOf(End);
        Polynomial Offset = Base ? End - Polynomial(*Base) : End;
        assumeSmall(M, Offset);
        assumeInReach(M, Offset, M.Needs);
      }
  for (const Statement &S : M.Body) {
    for (const Constraints &Alternative : S.Where)
      for (const Polynomial &P : Alternative)
        assumeSmall(M, P);
    for (const Reference &Ref : S.Refs) {
      if (Ref.Of->Written)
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

Result<Extraction> extractKernel(const Accesses &Memory) {
  auto M = std::make_unique<Draft>(Memory.counters());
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
  assumeNeighbours(*M, Memory, *Flow);
  if (std::optional<Refusal> Why = planRowChecks(*M, Memory, *Flow))
    return *Why;
  if (std::optional<Refusal> Lossy = checkRegisters(*M))
    return *Lossy;

  separateBookkeeping(*M);
  if (std::optional<Refusal> Why = unrollPhases(*M))
    return *Why;
  replaceCounters(*M);
  for (CountedLoop &L : M->Loops)
    chooseOrigin(*M, L);
  for (Array &Of : M->Arrays)
    chooseOrigin(*M, Of);
  recoverVariables(*M);
  if (M->Body.size() > Draft::MaxStatements)
    return overBudget("the number of statements", Draft::MaxStatements);
  bool Valid = true;
  for (Statement &S : M->Body) {
    S.rewrite([&](const Polynomial &P) {
      Valid &= P.isValid();
      return P;
    });
  }
  if (!Valid)
    return overBudget("the number of terms in an address",
                      Polynomial::MaxTerms);
  boundValues(*M);
  return buildKernel(std::move(M));
}

} // namespace nestfold::extract
