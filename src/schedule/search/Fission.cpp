// Frees what could run in vectors from a call or a recurrence beside it:
//
//   for i:                          for each strip of i:
//     s = s + pow(x[i]/y[i], e)  =>   for i: t[i] = x[i]/y[i]
//                                     for i: s = s + pow(t[i], e)

#include "schedule/ir/Operations.h"
#include "schedule/search/Strategy.h"

using namespace llvm;

namespace nestfold::schedule {

/// Whether \p E, in the loop \p L, keeps what it is part of out of vectors.
static bool isSerial(const Expr &E, const For &L, const Assign &In) {
  if (E.Kind == Expr::Load)
    return E.From.Of == In.target().Of &&
           (E.From.isScalar()
                ? !declares(L.Body, *E.From.Of)
                : E.From != In.target() || !E.From.mentions(*L.Variable));
  return E.Kind == Expr::Apply && !hasVectorForm(E);
}

/// The number in \p A of a part that is worth a statement of its own: a call,
/// or much arithmetic that goes into something serial.
static std::optional<unsigned> findPart(const Assign &A, const For &L) {
  constexpr unsigned Much = 4;
  SmallVector<const Expr *> All = A.expressions();
  SmallPtrSet<const Expr *, 16> Serial;
  DenseMap<const Expr *, unsigned> Work;
  for (const Expr *E : All) {
    unsigned Own = isDivision(*E) ? Much : E->Kind == Expr::Apply;
    for (const Expr *Operand : E->Operands)
      Own = std::min(Own + Work.lookup(Operand), Much);
    Work[E] = Own;
    if (!isSerial(*E, L, A) &&
        none_of(E->Operands, [&](auto *Part) { return Serial.contains(Part); }))
      continue;
    Serial.insert(E);
    for (const Expr *Operand : E->Operands)
      if (!Serial.contains(Operand) && Work.lookup(Operand) == Much &&
          isLaneType(Operand->Ty))
        return find(All, Operand) - All.begin();
  }
  if (Work.lookup(All.back()) == Much)
    for (auto [Number, E] : enumerate(drop_end(All)))
      if (E->is(Instruction::Call) && !hasVectorForm(*E) && isLaneType(E->Ty))
        return Number;
  return std::nullopt;
}

namespace {

/// The dependences between the statements of one loop.
class Graph {
public:
  Graph(Plan &P, PathRef To);

  /// Numbers the statements so that each group is serial or not, and comes
  /// after all that it depends on.
  SmallVector<unsigned> groups() const;

  size_t countSerial() const { return Serial.count(); }

private:
  SmallVector<Statement, 0> All;

  bool inCycle(size_t A, size_t B) const {
    return Reaches[A][B] && Reaches[B][A];
  }

  /// By any path, and directly from one iteration to another.
  SmallVector<BitVector> Reaches, Carries;
  BitVector Serial;
};

} // namespace

Graph::Graph(Plan &P, PathRef To)
    : All(statementsOf(To.back()->Body, To)),
      Reaches(All.size(), BitVector(All.size())), Carries(Reaches),
      Serial(All.size()) {
  const For &L = cast<For>(*To.back());
  size_t Depth = To.size() - 1;
  for (auto [A, First] : enumerate(All))
    for (auto [B, Second] : enumerate(All))
      for (const Conflict &C : conflictsOf(First, Second)) {
        Distance Apart(P.kernel(), C, Depth);
        std::optional<int64_t> Steps = Apart.along(*L.Variable);
        if (Apart.neverMeet() || Steps.value_or(1) < (A < B ? 0 : 1))
          continue;
        Reaches[A].set(B);
        Carries[A][B] = Carries[A][B] || Steps != 0;
      }
  for (size_t Through : seq(All.size()))
    for (BitVector &From : Reaches)
      if (From[Through])
        From |= Reaches[Through];
  for (auto [Number, S] : enumerate(All))
    Serial[Number] = Reaches[Number][Number] ||
                     any_of(S.Assignment->expressions(), [](auto *E) {
                       return E->Kind == Expr::Apply && !hasVectorForm(*E);
                     });
}

SmallVector<unsigned> Graph::groups() const {
  constexpr unsigned None = -1;
  SmallVector<unsigned> Groups(All.size(), None);
  for (unsigned Group = 0; is_contained(Groups, None); ++Group) {
    auto Joins = [&](size_t B) {
      return Groups[B] == None && Serial[B] == (Group % 2 == 1) &&
             none_of(seq(All.size()), [&](size_t A) {
               return (Groups[A] == None && Reaches[A][B] && !inCycle(A, B)) ||
                      (Groups[A] == Group && !Serial[B] && Carries[A][B]);
             });
    };
    for (bool Grew = true; std::exchange(Grew, false);)
      for (size_t B : seq(All.size()))
        if (Joins(B)) {
          Groups[B] = Group;
          Grew = true;
        }
  }
  return Groups;
}

/// A scalar of the loop's own that two groups use.
static const Array *findShared(ArrayRef<Statement> All,
                               ArrayRef<unsigned> Groups, size_t Depth) {
  DenseMap<const Array *, unsigned> Users;
  for (auto [S, Group] : zip(All, Groups))
    for (const Access *A : S.accesses())
      if (privateDepth(S.Around, *A->Of) > Depth &&
          Users.try_emplace(A->Of, Group).first->second != Group)
        return A->Of;
  return nullptr;
}

void splitOffSerialWork(const Site &At) {
  constexpr int64_t Strip = 128;
  constexpr size_t MaxStatements = 32;
  Variable Hot = At.hot().Variable;
  // In a nest, a recurrence is better met by running several side by side.
  bool Calls = any_of(At.Body, [](const Statement &S) {
    return !S.isRare() &&
           any_of(S.Assignment->expressions(), [](const Expr *E) {
             return E->is(Instruction::Call) && !hasVectorForm(*E);
           });
  });
  if ((At.Loops.size() > 1 && !Calls) || 4 * At.tripsOf(At.hot()) < Strip ||
      any_of(drop_end(At.Loops), [&](const For *L) {
        return stemOf(*L->Variable) == stemOf(*Hot);
      }))
    return;
  Plan P = At.From;
  for (unsigned Number = 0; P;) {
    SmallVector<Statement, 0> Body = statementsOf(P.loop(Hot)->Body);
    if (Body.size() > MaxStatements)
      return;
    if (Number == Body.size())
      break;
    if (std::optional<unsigned> Part =
            findPart(*Body[Number].Assignment, *P.loop(Hot)))
      bind(P, Hot, Number, *Part);
    else
      ++Number;
  }
  if (!P)
    return;
  // The arms of a condition may stand in either order, and one may make a
  // cycle.
  Graph Order(P, P.pathTo(Hot));
  for (unsigned Child : seq<unsigned>(P.loop(Hot)->Body.size())) {
    Plan Swapped = P;
    swapArms(Swapped, Hot, Child);
    if (!Swapped)
      continue;
    if (Graph Other(Swapped, Swapped.pathTo(Hot));
        Other.countSerial() < Order.countSerial()) {
      Order = std::move(Other);
      P = std::move(Swapped);
    }
  }
  SmallVector<unsigned> Groups = Order.groups();
  if (all_equal(Groups) ||
      all_of(Groups, [](unsigned Group) { return Group % 2; }))
    return;

  stripMine(P, Hot, Strip, At.hot().First);
  while (P) {
    Path To = P.pathTo(Hot);
    const Array *Shared =
        findShared(statementsOf(To.back()->Body, To), Groups, To.size() - 1);
    if (!Shared)
      break;
    expand(P, Hot, *Shared);
  }
  // No copy keeps the name, so that the search takes each for a new loop.
  distribute(P, Hot, Groups, *max_element(Groups) + 1);
  At.offer(std::move(P), "distributed loop " + labelOf(*Hot) +
                             ", to free part of it for vectors");
}

} // namespace nestfold::schedule
