#include "schedule/ir/Simplify.h"
#include "schedule/steps/Text.h"

using namespace llvm;

namespace nestfold::schedule {

/// Whether two groups use an array that one `Alloc` inside the loop declares.
static bool sharesLocal(ArrayRef<Statement> Body, ArrayRef<unsigned> Groups,
                        size_t Depth) {
  DenseMap<std::pair<const Node *, const Array *>, unsigned> User;
  for (auto [S, Group] : zip(Body, Groups))
    for (const Access *A : S.accesses())
      if (size_t Private = privateDepth(S.Around, *A->Of);
          Private > Depth &&
          User.try_emplace({S.Around[Private - 1], A->Of}, Group)
                  .first->second != Group)
        return true;
  return false;
}

SmallVector<Variable> distribute(Plan &P, Variable Loop,
                                 ArrayRef<unsigned> Groups, unsigned Named) {
  Path To = P.begin(Loop);
  SmallVector<Variable> Copies(Groups.empty() ? 0 : *max_element(Groups) + 1);
  if (!P)
    return Copies;
  Kernel &K = P.kernel();
  SmallVector<Statement, 0> Body = statementsOf(To.back()->Body, To);
  if (Body.size() != Groups.size())
    P.refuse("the groups do not match the statements");
  else if (sharesLocal(Body, Groups, To.size() - 1))
    P.refuse("two groups share a scalar of the loop's own");
  if (!P)
    return Copies;

  Constraints Known = domainOf(PathRef(To).drop_back());
  Block All;
  for (auto [Group, Copy] : enumerate(Copies)) {
    const unsigned *Next = Groups.begin();
    Block Nodes = simplify(
        K,
        filter(K, To.back(), [&](const Assign &) { return *Next++ == Group; }),
        Known);
    if (Group != Named)
      Nodes = P.renamed(Nodes);
    walk(Nodes, [&](const Node &N, PathRef) {
      if (!Copy && isa<For>(N))
        Copy = cast<For>(N).Variable;
    });
    append_range(All, Nodes);
  }
  P.commit(textOf("distribute", Loop, Groups, Named), Plan::Change::Order, To,
           All);
  return Copies;
}

} // namespace nestfold::schedule
