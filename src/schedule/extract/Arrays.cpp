#include "schedule/extract/Arrays.h"

#include "analysis/Bounds.h"
#include "report/Describe.h"
#include "schedule/extract/Indices.h"
#include "schedule/extract/Rows.h"

#include "llvm/IR/Instructions.h"

using namespace llvm;

namespace nestfold::extract {

/// What tells arrays apart: the base, or the base of the table of rows.
static std::pair<const Symbol *, bool> identityOf(const Access &A) {
  const Symbol *Base = A.base();
  bool HasRows = Base->Kind == Symbol::Row;
  return {HasRows ? baseOf(Base->Operands[0]) : Base, HasRows};
}

/// The guard reads the entries of a table that the nest is sure to read. If
/// tables trade places, each must get its turn, and all turns must be alike.
static bool assumeAllPhases(Draft &M, const Control &Flow, const Access &A) {
  const BasicBlock &Block = *A.I->getParent();
  const Symbol &Time = M.Values.counter(*A.Cycle->L);
  auto Varies = [&](const Polynomial &P) { return P.mentions(Time); };
  for (const CountedLoop *L : Flow.pathOf(Block))
    if (L->Source == A.Cycle->L)
      M.Needs.nonNegative(L->Last + 1 - A.Cycle->Phases, Purpose::TripCount,
                          &Block);
    else if (Varies(L->Last))
      return false;
  return !Varies(*A.Address) &&
         none_of(Flow.reachOf(Block).Where,
                 [&](const Constraints &All) { return any_of(All, Varies); });
}

Result<ArrayMap> groupIntoArrays(Draft &M, const Accesses &Memory,
                                 const Control &Flow) {
  ArrayMap Arrays;
  DenseMap<PointerIntPair<const Symbol *, 1>, Array *> ByBase;
  for (const Access &A : Memory.all()) {
    if (!Flow.runs(*A.I->getParent())) {
      // It cannot start to run unless a write that does run changes a field.
      for (const Access &Field : Memory.all())
        if (A.Writes && !Field.Writes)
          M.Needs.checkedByCaller(A, Field);
      continue;
    }
    if (!A.Address || A.Size.isZero())
      return refuse(Reason::IrregularAddress, describe(*A.I));
    auto [Base, HasRows] = identityOf(A);
    if (!Base || Base->Kind == Symbol::Row ||
        (isIndexed(A) && (A.Writes || HasRows)) ||
        A.Pointer->getType()->getPointerAddressSpace() ||
        Base->V->getType()->getPointerAddressSpace())
      return refuse(Reason::IrregularAddress, describe(*A.I));
    Array *&Of = ByBase[{Base, HasRows}];
    if (!Of)
      Of = &M.Arrays.emplace_back(Array{
          .Name = arrayNameOf(*A.Pointer), .Base = Base, .HasRows = HasRows});
    Of->Written |= A.Writes;
    Arrays[&A] = Of;
    M.Needs.add(A.Needs);
  }

  if (any_of(Arrays, [](const auto &Each) {
        return Each.first->Cycle && Each.second->HasRows;
      }))
    for (const Access *A : make_first_range(Arrays))
      if (A->Cycle && !assumeAllPhases(M, Flow, *A))
        return refuse(Reason::IrregularAddress, describe(*A->I));

  for (auto [Write, Written] : Arrays)
    for (auto [Other, Of] : Arrays)
      if (Write->Writes && isIndexed(*Other)) {
        if (Written == Of || Written->HasRows ||
            !separateIndexed(M, Memory, Flow, *Write, *Other))
          return refuse(Reason::MayOverlap, describe(*Write->I),
                        describe(*Other->I));
      } else if (Write->Writes && Written != Of && !Written->HasRows &&
                 !Of->HasRows) {
        M.Needs.disjoint(*Write, *Other);
      }
  if (std::optional<Refusal> Why = separateRows(M, Memory, Flow, Arrays))
    return *Why;
  return Arrays;
}

namespace {

/// The distance between rows of one dimension, in bytes.
struct Stride {
  Polynomial Bytes;
  /// The term by which multiples of it are recognised.
  Polynomial::Term Lead;
};

} // namespace

static Polynomial offsetOf(const Reference &Ref) {
  return Ref.Address - Polynomial(*baseOf(Ref.Address));
}

/// What multiplies each symbol that changes in \p Offset.
static SmallVector<Polynomial> coefficientsOf(Polynomial Offset) {
  // `r - 2*floor(r, 2)` is a parity, and adds nothing to the stride of r.
  MapVector<const Symbol *, Polynomial> Coefficients;
  for (const Polynomial::Term &T : to_vector(Offset.terms()))
    if (const Symbol *S = T.Factors.size() == 1 ? T.Factors[0] : nullptr;
        S && S->Kind == Symbol::Quotient &&
        T.Coefficient % S->Operands[1].constantTerm() == 0 &&
        any_of(S->Operands[0].terms(), [&](Polynomial::Term Part) {
          Part.Coefficient *= -T.Coefficient / S->Operands[1].constantTerm();
          return !Part.Factors.empty() && is_contained(Offset.terms(), Part);
        })) {
      int64_t Step = T.Coefficient / S->Operands[1].constantTerm();
      Coefficients[S] = -Step;
      Offset += S->Operands[0] * Step - Polynomial(T);
    }
  for (const Polynomial::Term &T : Offset.terms())
    for (const Symbol *S : T.Factors)
      if (S->Depth)
        Coefficients[S] += *Polynomial(T).dividedBy(Polynomial(*S));
  return to_vector(make_second_range(Coefficients));
}

/// Fortran keeps an array's strides in a descriptor, in bytes and from the
/// shortest.
static auto weightOf(const Polynomial::Term &T) {
  return std::tuple(T.Factors.size(), fieldOffsetOf(Polynomial(T)),
                    T.Factors.empty() ? 0 : T.Factors.back()->Number,
                    std::abs(T.Coefficient));
}

static Polynomial::Term leadOf(const Polynomial &Bytes) {
  return *max_element(Bytes.terms(), [](auto &A, auto &B) {
    return weightOf(A) < weightOf(B);
  });
}

/// The strides of an array, from the largest.
static SmallVector<Stride> stridesOf(ArrayRef<PlacedReference> Refs,
                                     bool WithConstants) {
  // Anything shorter is a field or a channel, which isl sees through.
  constexpr int64_t MinConstantRow = 8;
  SmallVector<Stride> Strides;
  for (const PlacedReference &P : Refs)
    for (Polynomial Bytes : coefficientsOf(offsetOf(*P.Ref))) {
      int64_t Element = P.Size.asConstant().value_or(1);
      if (Bytes.isZero() || !Bytes.isInvariant() ||
          (Bytes.asConstant() &&
           (!WithConstants ||
            std::abs(Bytes.constantTerm()) < MinConstantRow * Element)))
        continue;
      Polynomial::Term Lead = leadOf(Bytes);
      if (Lead.Coefficient < 0) {
        Bytes = -Bytes;
        Lead.Coefficient = -Lead.Coefficient;
      }
      // A diagonal has the stride of a row plus that of a column.
      auto *Same = find_if(Strides, [&](const Stride &S) {
        if (!Lead.Factors.empty())
          return S.Lead.Factors == Lead.Factors;
        auto [Less, More] = std::minmax(S.Lead.Coefficient, Lead.Coefficient);
        return S.Lead.Factors.empty() && More < 3 * Less;
      });
      if (Same == Strides.end())
        Strides.push_back({Bytes, Lead});
      else if (std::pair(Lead.Coefficient, Bytes.terms().size()) <
               std::pair(Same->Lead.Coefficient, Same->Bytes.terms().size()))
        *Same = {Bytes, Lead};
    }
  sort(Strides, [](const Stride &A, const Stride &B) {
    return weightOf(A.Lead) > weightOf(B.Lead);
  });
  return Strides;
}

Polynomial rowsIn(const Polynomial &Offset, const Polynomial &RowBytes) {
  Polynomial::Term Lead = leadOf(RowBytes);
  Polynomial Rows;
  for (Polynomial::Term T : Offset.terms()) {
    if (Lead.Factors.empty()) {
      Interval::Wide Half = Lead.Coefficient / 2;
      T.Coefficient = (T.Coefficient + (T.Coefficient < 0 ? -Half : Half)) /
                      Lead.Coefficient;
      Rows += Polynomial(T);
    } else if (auto Times = Polynomial(T).dividedBy(Polynomial(Lead))) {
      Rows += *Times;
    }
  }
  return Rows;
}

/// Takes the subscript of \p Row off each of \p Offsets. Subscripts tell places
/// apart as long as what is left spans no more than a row.
static bool splitOff(Draft &M, const Stride &Row,
                     ArrayRef<PlacedReference> Refs,
                     MutableArrayRef<Polynomial> Offsets, Assumptions &Needs) {
  SmallVector<Polynomial> Begins, Ends;
  for (auto [P, Offset] : zip(Refs, Offsets)) {
    Polynomial Rows = rowsIn(Offset, Row.Bytes);
    Offset = Offset - Rows * Row.Bytes;
    if (!P.Ref->Of->Written) {
      P.Ref->Subscripts.push_back(Rows);
      continue;
    }
    // Only the program's own counters have known bounds.
    if (M.variesFrom(Offset, 0))
      return false;
    Bounds Range(M.Values, P.Block);
    // a[i*n + n-1-j] counts back from the end of row i.
    if (Assumptions Ignored; Range.provesNonNegative(-Offset - 1, Ignored)) {
      Rows += -1;
      Offset += Row.Bytes;
    }
    auto Begin = Range.lowest(Offset, Needs);
    auto End = Range.highest(Offset + P.Size, Needs);
    if (!Begin || !End)
      return false;
    P.Ref->Subscripts.push_back(Rows);
    if (!is_contained(Begins, *Begin))
      Begins.push_back(*Begin);
    if (!is_contained(Ends, *End))
      Ends.push_back(*End);
  }
  if (!Begins.empty())
    assumeInReach(M, Row.Bytes, Needs);
  for (const Polynomial &Begin : Begins)
    for (const Polynomial &End : Ends) {
      Polynomial Room = Row.Bytes - (End - Begin);
      if (rangeOf(Room).High < 0)
        return false;
      Needs.nonNegative(Room, Purpose::InsideRow);
    }
  return true;
}

/// Gives the references to a table of rows their first subscript.
static void numberEntries(Array &Of, ArrayRef<PlacedReference> Refs) {
  auto EntryOf = [&](const PlacedReference &P) {
    return baseOf(P.Ref->Address)->Operands[0] - Polynomial(*Of.Base);
  };
  Of.Offset = EntryOf(Refs.front()).constantTerm();
  int64_t Step = 0;
  for (const PlacedReference &P : Refs)
    for (const Polynomial::Term &T :
         to_vector((EntryOf(P) - Of.Offset).terms()))
      Step = std::gcd(Step, T.Coefficient);
  Of.Strides.push_back(Step);
  for (const PlacedReference &P : Refs)
    P.Ref->Subscripts.push_back((EntryOf(P) - Of.Offset)
                                    .dividedBy(Step)
                                    .value_or(Polynomial::invalid()));
}

static bool trySubscripts(Draft &M, Array &Of, ArrayRef<PlacedReference> Refs,
                          bool WithConstants) {
  SmallVector<Polynomial> Offsets;
  for (const PlacedReference &P : Refs) {
    P.Ref->Subscripts.clear();
    Offsets.push_back(offsetOf(*P.Ref));
  }
  Of.Strides.clear();
  if (Of.HasRows)
    numberEntries(Of, Refs);

  Assumptions Needs;
  for (const Stride &Row : stridesOf(Refs, WithConstants)) {
    if (!splitOff(M, Row, Refs, Offsets, Needs))
      return false;
    Of.Strides.push_back(Row.Bytes);
  }

  int64_t Unit = 0;
  for (auto [P, Offset] : zip(Refs, Offsets)) {
    for (const Polynomial::Term &T :
         concat<const Polynomial::Term>(Offset.terms(), P.Size.terms()))
      Unit = std::gcd(Unit, T.Coefficient);
    Unit = std::gcd<int64_t>(
        Unit, M.Values.facts().DL.getTypeStoreSize(P.Ref->Ty).getFixedValue());
  }
  Of.Strides.push_back(Unit);
  for (auto [P, Offset] : zip(Refs, Offsets)) {
    P.Ref->Subscripts.push_back(
        Offset.dividedBy(Unit).value_or(Polynomial::invalid()));
    if (Of.Written && !all_of(P.Ref->Subscripts, isAffine))
      return false;
  }
  M.Needs.add(Needs);
  return true;
}

std::optional<Refusal> findSubscripts(Draft &M, Array &Of,
                                      ArrayRef<PlacedReference> Refs) {
  if (trySubscripts(M, Of, Refs, /*WithConstants=*/true) ||
      trySubscripts(M, Of, Refs, /*WithConstants=*/false))
    return std::nullopt;
  return refuse(Reason::IrregularAddress, describe(*Refs[0].Ref->Source->I));
}

} // namespace nestfold::extract
