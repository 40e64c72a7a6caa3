#include "schedule/Dependences.h"

#include "report/Describe.h"
#include "schedule/model/Tile.h"

#include "isl/aff.h"
#include "isl/constraint.h"
#include "isl/ctx.h"
#include "isl/local_space.h"
#include "isl/options.h"
#include "isl/set.h"
#include "isl/space.h"
#include "isl/val.h"

using namespace llvm;

namespace nestfold {
namespace {

/// Owns an isl set. Null, once isl has given up.
class Set {
public:
  explicit Set(isl_set *Owned) : Points(Owned) {}
  Set(const Set &Other) : Points(Other.copy()) {}
  Set &operator=(Set Other) {
    std::swap(Points, Other.Points);
    return *this;
  }
  ~Set() { isl_set_free(Points); }

  isl_set *copy() const { return isl_set_copy(Points); }
  isl_bool isEmpty() const { return isl_set_is_empty(Points); }
  Set operator&(const Set &Other) const {
    return Set(isl_set_intersect(copy(), Other.copy()));
  }
  Set operator|(const Set &Other) const {
    return Set(isl_set_union(copy(), Other.copy()));
  }
  Set operator-(const Set &Other) const {
    return Set(isl_set_subtract(copy(), Other.copy()));
  }

private:
  isl_set *Points;
};

enum Side { Earlier, Later };

} // namespace

/// Sets of pairs of instances, one of each of two statements. The unknowns are
/// the two statements' loop variables and the invariant terms.
class Dependences::Pairs {
public:
  Pairs(Dependences &Owner, const Statement &S, const Statement &T,
        unsigned Depth);
  Pairs(const Pairs &) = delete;
  Pairs &operator=(const Pairs &) = delete;
  ~Pairs() { isl_local_space_free(Space); }

  /// Those in which \p A of the first is the place that \p B of the second is.
  Set meeting(const Reference &A, const Reference &B);
  /// Those of \p Among in which the program ran the first before the second.
  Set inOriginalOrder(Set Among);
  /// Where the second's \p B exceeds the first's \p A by \p Gap or more.
  Set ahead(const Polynomial &A, const Polynomial &B, int64_t Gap);
  Set behind(const Polynomial &A, const Polynomial &B, int64_t Gap);
  Set equal(const Polynomial &A, const Polynomial &B);
  bool exist(const Set &Points);
  /// All pairs whose second has a partner in \p Some.
  Set withSecondOf(const Set &Some);
  Set withAnySecond() { return domainOf(T, Later); }

  /// The loop that lets the second of some of \p Ordered overtake the first.
  /// Null if it is their place in the text; missing if none does.
  std::optional<const Level *> overtakenIn(Set Ordered, bool TextAgrees);

private:
  void findInvariants(const Polynomial &P);
  isl_pw_aff *valueOf(const Polynomial &P, Side Of);
  isl_pw_aff *valueOf(const Symbol &Compound, Side Of);
  isl_pw_aff *difference(const Polynomial &A, const Polynomial &B);
  Set where(const Constraints &All, Side Of);
  Set domainOf(const Statement &Of, Side On);
  Set none() { return Set(isl_set_empty(isl_local_space_get_space(Space))); }
  isl_val *number(int64_t Value) { return isl_val_int_from_si(Context, Value); }

  Dependences &Owner;
  const Model &M;
  const Statement &S, &T;
  unsigned Depth;
  isl_ctx *Context;
  SmallVector<Monomial> Invariants;
  isl_local_space *Space = nullptr;
  Set Domain{nullptr};
};

Dependences::Pairs::Pairs(Dependences &Owner, const Statement &S,
                          const Statement &T, unsigned Depth)
    : Owner(Owner), M(Owner.M), S(S), T(T), Depth(Depth),
      Context(Owner.context()) {
  for (const Statement *Each : {&S, &T}) {
    auto Find = [&](ArrayRef<Polynomial> All) {
      for (const Polynomial &P : All)
        findInvariants(P);
    };
    Find(M.boundsOf(Each->Path));
    Find(Each->OriginalTime);
    for_each(Each->Where, Find);
    for (const Reference &Ref : Each->Refs)
      Find(Ref.Subscripts);
  }
  Space = isl_local_space_from_space(isl_space_set_alloc(
      Context, 0, Invariants.size() + S.depth() + T.depth() - Depth));
  Domain = domainOf(S, Earlier) & domainOf(T, Later);
}

void Dependences::Pairs::findInvariants(const Polynomial &P) {
  for (const Polynomial::Term &Term : P.terms()) {
    if (!Polynomial(Term).isInvariant())
      for (const Polynomial &Operand : Term.Factors[0]->Operands)
        findInvariants(Operand);
    else if (!Term.Factors.empty() && !is_contained(Invariants, Term.Factors))
      Invariants.push_back(Term.Factors);
  }
}

isl_pw_aff *Dependences::Pairs::valueOf(const Symbol &Compound, Side Of) {
  auto Operand = [&](unsigned Index) {
    return valueOf(Compound.Operands[Index], Of);
  };
  switch (Compound.Kind) {
  case Symbol::Min:
    return isl_pw_aff_min(Operand(0), Operand(1));
  case Symbol::Max:
    return isl_pw_aff_max(Operand(0), Operand(1));
  case Symbol::Choice:
    return isl_pw_aff_cond(
        isl_set_indicator_function(isl_pw_aff_nonneg_set(Operand(0))),
        Operand(1), Operand(2));
  default:
    assert(Compound.Kind == Symbol::Quotient);
    return isl_pw_aff_floor(isl_pw_aff_scale_down_val(
        Operand(0), number(Compound.Operands[1].constantTerm())));
  }
}

isl_pw_aff *Dependences::Pairs::valueOf(const Polynomial &P, Side Of) {
  if (!P.isValid())
    return nullptr;
  isl_aff *Linear = isl_aff_val_on_domain(isl_local_space_copy(Space),
                                          number(P.constantTerm()));
  SmallVector<isl_pw_aff *> Pieces;
  for (const Polynomial::Term &Term : P.terms()) {
    if (Term.Factors.empty())
      continue;
    const Symbol &Factor = *Term.Factors[0];
    size_t Unknown = find(Invariants, Term.Factors) - Invariants.begin();
    if (Unknown == Invariants.size()) {
      assert(Term.Factors.size() == 1 && "only affine terms reach isl");
      if (Factor.Kind != Symbol::Variable) {
        Pieces.push_back(isl_pw_aff_scale_val(valueOf(Factor, Of),
                                              number(Term.Coefficient)));
        continue;
      }
      unsigned Loop = Factor.Depth - 1;
      Unknown += Loop + (Of == Later && Loop >= Depth ? S.depth() - Depth : 0);
    }
    Linear = isl_aff_set_coefficient_val(Linear, isl_dim_in, int(Unknown),
                                         number(Term.Coefficient));
  }
  isl_pw_aff *Sum = isl_pw_aff_from_aff(Linear);
  for (isl_pw_aff *Piece : Pieces)
    Sum = isl_pw_aff_add(Sum, Piece);
  return Sum;
}

Set Dependences::Pairs::where(const Constraints &All, Side Of) {
  Set Points(isl_set_universe(isl_local_space_get_space(Space)));
  for (const Polynomial &P : All)
    Points = Points & Set(isl_pw_aff_nonneg_set(valueOf(P, Of)));
  return Points;
}

Set Dependences::Pairs::domainOf(const Statement &Of, Side On) {
  Set Cases = none();
  for (const Constraints &Alternative : Of.Where)
    Cases = Cases | where(Alternative, On);
  return Cases & where(M.boundsOf(Of.Path), On);
}

isl_pw_aff *Dependences::Pairs::difference(const Polynomial &A,
                                           const Polynomial &B) {
  return isl_pw_aff_sub(valueOf(B, Later), valueOf(A, Earlier));
}

Set Dependences::Pairs::ahead(const Polynomial &A, const Polynomial &B,
                              int64_t Gap) {
  return Set(isl_pw_aff_nonneg_set(difference(A + Gap, B)));
}

Set Dependences::Pairs::behind(const Polynomial &A, const Polynomial &B,
                               int64_t Gap) {
  return ahead(-A, -B, Gap);
}

Set Dependences::Pairs::equal(const Polynomial &A, const Polynomial &B) {
  return Set(isl_pw_aff_zero_set(difference(A, B)));
}

bool Dependences::Pairs::exist(const Set &Points) {
  isl_bool Empty = Points.isEmpty();
  Owner.Exhausted |=
      Empty == isl_bool_error || isl_ctx_last_error(Context) != isl_error_none;
  return Owner.Exhausted || Empty == isl_bool_false;
}

Set Dependences::Pairs::withSecondOf(const Set &Some) {
  // isl_set_eliminate would round the integer points away.
  unsigned First = Invariants.size() + Depth, Count = S.depth() - Depth;
  return Set(isl_set_insert_dims(
      isl_set_project_out(Some.copy(), isl_dim_set, First, Count), isl_dim_set,
      First, Count));
}

Set Dependences::Pairs::meeting(const Reference &A, const Reference &B) {
  Set Points = Domain;
  for (auto [Index, X, Y] : enumerate(A.Subscripts, B.Subscripts)) {
    if (Index + 1 < A.Subscripts.size() || A.Extent * B.Extent == 1)
      Points = Points & equal(X, Y);
    else
      Points = Points & ahead(X, Y, 1 - B.Extent) & behind(X, Y, 1 - A.Extent);
  }
  return Points;
}

Set Dependences::Pairs::inOriginalOrder(Set Among) {
  Set Ordered = none();
  for (auto [A, B] : zip(S.OriginalTime, T.OriginalTime)) {
    if (A.asConstant() && B.asConstant()) {
      if (A == B)
        continue;
      return A.constantTerm() < B.constantTerm() ? Ordered | Among : Ordered;
    }
    if (A == B && !M.variesFrom(A, Depth))
      continue;
    if (Set Carried = Among & ahead(A, B, 1); exist(Carried))
      Ordered = Ordered | Carried;
    Among = Among & equal(A, B);
  }
  return Ordered;
}

std::optional<const Level *> Dependences::Pairs::overtakenIn(Set Ordered,
                                                             bool TextAgrees) {
  for (const Level *L : drop_begin(S.Path, Depth)) {
    if (!T.isInside(*L) || !exist(Ordered))
      break;
    // The size of a block is chosen at run time, so any two lanes may be in one
    // block or in two.
    const Tile *Tiling = L->Tiling;
    if (Tiling && Tiling->BlockDepth == L->Depth) {
      Polynomial Lane = M.var(Tiling->LaneDepth);
      if (exist(Ordered & behind(Lane, Lane, 1)))
        return S.Path[Tiling->LaneDepth];
    }
    Polynomial Time = M.var(L->Depth);
    bool InStep = Tiling && L->Depth >= Tiling->depth();
    if (exist(Ordered & behind(Time, Time, 1)) ||
        (InStep && exist(Ordered & ahead(Time, Time, 1))))
      return L;
    Ordered = Ordered & equal(Time, Time);
  }
  if (!TextAgrees && exist(Ordered))
    return nullptr;
  return std::nullopt;
}

Dependences::Dependences(const Model &M)
    : M(M), Context(nullptr, isl_ctx_free) {}

isl_ctx *Dependences::context() {
  if (!Context) {
    Context.reset(isl_ctx_alloc());
    isl_options_set_on_error(Context.get(), ISL_ON_ERROR_CONTINUE);
    isl_ctx_set_max_operations(Context.get(), MaxOperations);
  }
  return Context.get();
}

using Conflict = std::pair<const Reference *, const Reference *>;

/// The pairs of references to one array of which at least one writes.
static SmallVector<Conflict> conflictsOf(const Statement &S,
                                         const Statement &T) {
  SmallVector<Conflict> Found;
  auto Add = [&](const Reference &A, const Reference &B) {
    auto IsSame = [&](Conflict Other) {
      return Other.first->Of == A.Of && Other.first->Extent == A.Extent &&
             Other.second->Extent == B.Extent &&
             Other.first->Subscripts == A.Subscripts &&
             Other.second->Subscripts == B.Subscripts;
    };
    if (A.Of == B.Of && none_of(Found, IsSame))
      Found.push_back({&A, &B});
  };
  for (const Reference &Read : drop_begin(T.Refs))
    Add(S.target(), Read);
  for (const Reference &Any : S.Refs)
    Add(Any, T.target());
  return Found;
}

/// Whether the program ran \p S before \p T, when the two share all their loops
/// and each of those has the same value in both.
static std::optional<bool> ranFirst(const Statement &S, const Statement &T) {
  for (auto [A, B] : zip(S.OriginalTime, T.OriginalTime))
    if (std::optional<int64_t> Gap = (B - A).asConstant(); Gap != 0)
      return Gap ? std::optional(*Gap > 0) : std::nullopt;
  return false;
}

/// Most scalars only pass a value on within one iteration, and isl is not
/// needed to see that the text keeps their order.
static bool isKeptByText(const Statement &S, const Statement &T, Conflict C) {
  if (S.Path != T.Path || !C.first->Of->isScalar() ||
      C.first->Subscripts.size() != S.depth())
    return false;
  return &S < &T || ranFirst(S, T) == false;
}

static std::string describe(const Statement &S, const Reference &Ref) {
  return describe(Ref.Source ? *Ref.Source->I : *S.Origin);
}

static Refusal refuseOrder(const Statement &S, const Statement &T,
                           Conflict Between, const Level *Carrier) {
  auto [A, B] = Between;
  if (&S == &T && S.Folds == Folding::InOrder)
    return refuse(Reason::FloatOrder,
                  "the result of " +
                      describe(*cast<Instruction>(S.Nodes.back().V)));
  bool Feeds = A == &S.target() && B != &T.target();
  return refuse(Reason::Dependence, describe(S, *A),
                (Feeds ? "feeds " : "must come before ") + describe(T, *B),
                Carrier ? "another iteration of loop " + labelOf(*Carrier)
                        : "a later iteration");
}

/// In a tile, two instances could read their target before either writes it.
/// Targets that overlap in part do not commute at all.
static bool commutesWithItself(const Statement &S) {
  return S.Folds == Folding::InAnyOrder && S.target().Extent == 1 &&
         none_of(S.Path, [](const Level *L) { return L->Tiling; });
}

std::optional<Refusal> Dependences::whyIllegal(Code Order, unsigned Depth) {
  for (const Statement &S : Order)
    for (const Statement &T : Order) {
      SmallVector<Conflict> Conflicts = conflictsOf(S, T);
      erase_if(Conflicts, [&](Conflict C) { return isKeptByText(S, T, C); });
      if (Conflicts.empty() || (&S == &T && commutesWithItself(S)))
        continue;
      Pairs Both(*this, S, T, Depth);
      for (auto [A, B] : Conflicts) {
        Set Ordered = Both.inOriginalOrder(Both.meeting(*A, *B));
        if (auto Carrier = Both.overtakenIn(Ordered, &S < &T))
          return refuseOrder(S, T, {A, B}, *Carrier);
      }
    }

  // A packed operand is read when its block starts.
  for (const Statement &T : Order)
    for (const Reference &Read : T.Refs) {
      if (!Read.Packed)
        continue;
      const Level &Block = **find_if(T.Path, [](const Level *L) {
        return L->Tiling && L->Tiling->BlockDepth == L->Depth;
      });
      for (const Statement &S : Order)
        if (S.isInside(Block) && mayMeet(S, S.target(), T, Read, Block.Depth))
          return refuseOrder(S, T, {&S.target(), &Read}, &Block);
    }
  return std::nullopt;
}

bool Dependences::mustPrecede(const Statement &First, const Statement &Second,
                              unsigned Depth) {
  SmallVector<Conflict> Conflicts = conflictsOf(First, Second);
  if (Conflicts.empty())
    return false;
  Pairs Both(*this, First, Second, Depth);
  return any_of(Conflicts, [&](Conflict C) {
    return Both.exist(Both.inOriginalOrder(Both.meeting(*C.first, *C.second)));
  });
}

bool Dependences::mayMeet(const Statement &S, const Reference &A,
                          const Statement &T, const Reference &B,
                          unsigned Depth) {
  if (A.Of != B.Of)
    return false;
  Pairs Both(*this, S, T, Depth);
  return Both.exist(Both.meeting(A, B));
}

Dependences::Source Dependences::sourceOf(Code Loop, unsigned Depth,
                                          const Statement &Reader,
                                          const Reference &Read) {
  Source Worst = Source::BeforeLoop;
  for (const Statement &Writer : Loop) {
    if (Writer.target().Of != Read.Of)
      continue;
    Pairs Both(*this, Writer, Reader, Depth + 1);
    Set Meeting = Both.meeting(Writer.target(), Read);
    Set Fed = Both.withSecondOf(Both.inOriginalOrder(Meeting));
    if (!Both.exist(Both.withAnySecond() - Fed))
      return Source::SameIteration;
    if (Both.exist(Meeting - Fed))
      Worst = Source::EarlierIteration;
  }
  return Worst;
}

bool Dependences::isParallel(Code Loop, unsigned Depth) {
  Polynomial Time = M.var(Depth);
  for (const Statement &S : Loop)
    for (const Statement &T : Loop) {
      SmallVector<Conflict> Conflicts = conflictsOf(S, T);
      erase_if(Conflicts, [](Conflict C) { return C.first->Of->isScalar(); });
      if (Conflicts.empty())
        continue;
      Pairs Both(*this, S, T, Depth);
      for (auto [A, B] : Conflicts) {
        // The vectoriser moves strided accesses together, and in a parallel
        // loop does so past a store of the same iteration.
        bool MayPass = &S < &T && A == &S.target() &&
                       !(isContiguous(motionOf(M, *A, Depth)) &&
                         isContiguous(motionOf(M, *B, Depth)));
        if (Both.exist(Both.meeting(*A, *B) &
                       Both.ahead(Time, Time, MayPass ? 0 : 1)))
          return false;
      }
    }
  return true;
}

} // namespace nestfold
