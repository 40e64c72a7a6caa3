#include "schedule/search/Isolate.h"

using namespace llvm;

namespace nestfold::schedule {

/// Adds the statements that share a scalar which is private to \p Depth nodes.
static void closeOverScalars(ArrayRef<Statement> All, size_t Depth,
                             Group &Taken) {
  DenseSet<std::pair<const Node *, const Array *>> Scalars;
  auto ForEachScalar = [&](const Statement &S, auto Visit) {
    for (const Access *A : S.accesses())
      if (size_t Private = privateDepth(S.Around, *A->Of);
          A->isScalar() && Private > Depth)
        Visit(std::pair(S.Around[Private - 1], A->Of));
  };
  for (size_t Before = 0; Before != Taken.count();) {
    Before = Taken.count();
    for (unsigned Index : Taken.set_bits())
      ForEachScalar(All[Index], [&](auto Scalar) { Scalars.insert(Scalar); });
    for (auto [Index, S] : enumerate(All))
      ForEachScalar(S, [&](auto Scalar) {
        if (Scalars.contains(Scalar))
          Taken.set(Index);
      });
  }
}

SmallVector<Group> groupsOf(const Site &At, const For &Outer,
                            const For &Inner) {
  constexpr size_t MaxGroups = 4;
  SmallVector<Statement, 0> All = statementsOf(
      Outer.Body, PathRef(At.To).take_front(At.depthOf(Outer) + 1));
  SmallVector<Group> Groups;
  auto Add = [&](const For &Level,
                 function_ref<bool(const Statement &)> Takes) {
    Group Taken(All.size());
    for (auto [Index, S] : enumerate(All))
      Taken[Index] = Takes(S);
    closeOverScalars(All, At.depthOf(Level), Taken);
    if (Groups.size() < MaxGroups && !is_contained(Groups, Taken))
      Groups.push_back(Taken);
  };
  for (const For *Level : {&Inner, &At.hot()}) {
    Add(*Level, [&](const Statement &S) { return S.isInside(*Level); });
    for (const Statement &One : At.Body)
      Add(*Level, [&](auto &S) { return S.Assignment == One.Assignment; });
  }
  return Groups;
}

Group allInside(const Plan &P, Variable Outer, Variable Inner) {
  Group Taken;
  if (const For *L = P.loop(Inner); L && P.loop(Outer))
    for (const Statement &S : statementsOf(P.loop(Outer)))
      Taken.push_back(S.isInside(*L));
  return Taken;
}

/// 0 for what must run before \p Taken, 1 for that, and 2 for the rest.
static SmallVector<unsigned> partition(Plan &P, ArrayRef<Statement> All,
                                       const Group &Taken, size_t Depth) {
  SmallVector<unsigned> Parts(All.size(), 2), Waiting(Taken.set_bits());
  for (unsigned Index : Waiting)
    Parts[Index] = 1;
  while (!Waiting.empty()) {
    const Statement &Later = All[Waiting.pop_back_val()];
    for (auto [Index, S] : enumerate(All))
      if (Parts[Index] == 2 && P.dependences().mustPrecede(S, Later, Depth)) {
        Parts[Index] = 0;
        Waiting.push_back(Index);
      }
  }
  return Parts;
}

/// An array of the loop's own that two parts share, or that stands between the
/// loops of the part taken.
static const Array *findObstacle(ArrayRef<Statement> All,
                                 ArrayRef<unsigned> Parts, size_t Outer,
                                 size_t Inner) {
  DenseMap<std::pair<const Node *, const Array *>, unsigned> User;
  for (auto [S, Part] : zip(All, Parts))
    for (const Access *A : S.accesses()) {
      size_t Private = privateDepth(S.Around, *A->Of);
      if (Private > Outer &&
          ((Part == 1 && Private <= Inner) ||
           User.try_emplace({S.Around[Private - 1], A->Of}, Part)
                   .first->second != Part))
        return A->Of;
    }
  return nullptr;
}

std::string isolate(Plan &P, Variable Outer, Variable Inner,
                    const Group &Taken) {
  Path To = P.begin(Outer);
  size_t InnerDepth = P.begin(Inner).size() - 1;
  if (!P)
    return "";
  size_t Depth = To.size() - 1;
  SmallVector<Statement, 0> All = statementsOf(To.back()->Body, To);
  SmallVector<unsigned> Parts = partition(P, All, Taken, Depth);
  while (const Array *Local =
             P ? findObstacle(All, Parts, Depth, InnerDepth) : nullptr) {
    expand(P, Outer, *Local);
    To = P.pathTo(Outer);
    All = statementsOf(To.back()->Body, To);
  }
  if (Taken.all())
    return "";
  distribute(P, Outer, Parts, /*Named=*/1);
  return "distributed loop " + labelOf(*Outer) + ", ";
}

Polynomial originOf(const Plan &P, Variable Loop, Variable Outer) {
  if (!P.loop(Loop) || !P.loop(Outer))
    return 0;
  Path To = P.pathTo(Loop);
  auto Band = loopsOf(
      PathRef(To).drop_until([&](auto *N) { return N == P.loop(Outer); }));
  for (const Polynomial &Arm : armsOf(P.loop(Loop)->First, Symbol::Max))
    if (none_of(Band, [&](const For *L) { return Arm.mentions(*L->Variable); }))
      return Arm;
  return 0;
}

} // namespace nestfold::schedule
