#include "schedule/steps/Scan.h"
#include "schedule/steps/Text.h"

using namespace llvm;

namespace nestfold::schedule {

/// Why a copy of \p Read that is made before \p Body would not do, or else
/// nothing.
static StringRef whyNotPackable(Plan &P, ArrayRef<Statement> Body,
                                const Statement &Reader, const Access &Read,
                                size_t Depth, ArrayRef<Variable> Layout) {
  if (Read.isScalar() || &Read == &Reader.target() ||
      privateDepth(Reader.Around, *Read.Of) > Depth || Read.Ty->isIntegerTy(1))
    return "the access is no read of memory from outside the loop";
  auto Inside = loopsOf(PathRef(Reader.Around).drop_front(Depth));
  if (size_t(count_if(Inside, [&](const For *L) {
        return is_contained(Layout, L->Variable);
      })) != Layout.size())
    return "the layout is no list of loops around the access";
  for (const For *L : Inside)
    if (Read.mentions(*L->Variable) && !is_contained(Layout, L->Variable))
      return "the layout leaves out a loop in which the access moves";
  for (const Statement &S : Body) {
    if (P.dependences().mayMeet({S, S.target(), Reader, Read}, Depth))
      return "the loop writes what is to be packed";
    if (is_contained(make_pointee_range(S.Reads), Read) &&
        !equal(PathRef(S.Around).take_front(Reader.Around.size()),
               Reader.Around))
      return "another statement reads the same, and more often";
  }
  return "";
}

SmallVector<Variable> pack(Plan &P, Variable Loop, AccessNumber Number,
                           ArrayRef<Variable> Layout) {
  auto Refuse = [&](StringRef Why) {
    return SmallVector<Variable>(Layout.size(), P.refuse(Why));
  };
  Path To = P.begin(Loop);
  if (!P)
    return Refuse("");
  Kernel &K = P.kernel();
  size_t Depth = To.size() - 1;
  SmallVector<Statement, 0> Body = statementsOf(To.back()->Body, To);
  auto [Reader, Read] = lookUp(Body, Number);
  if (!Read)
    return Refuse("there is no such access");
  if (StringRef Why = whyNotPackable(P, Body, *Reader, *Read, Depth, Layout);
      !Why.empty())
    return Refuse(Why);

  // The copy must read nothing that the loop does not.
  std::optional<Constraints> Cells = whenItRuns(K, *Reader, Depth, Layout);
  std::optional<Scan> Copy =
      Cells ? scan(K, *Cells, Layout, domainOf(PathRef(To).drop_back()))
            : std::nullopt;
  if (!Copy)
    return Refuse("the cells that are read form no simple shape");
  Path Around(PathRef(To).drop_back());
  SmallVector<Polynomial> Subscripts, Sizes;
  for (For &L : Copy->Loops) {
    L.Location = cast<For>(To.back())->Location;
    Around.push_back(&L);
    std::optional<Window> Values =
        windowOf(K, L.index(), Around, Around.size() - 1);
    if (!Values)
      return Refuse("a loop's trips have no bound");
    Subscripts.push_back(L.index() - Values->Origin);
    Sizes.push_back(Values->Size);
  }

  Access Packed =
      cellOf(K, makeBuffer(P, "panel", Read->Ty, Sizes), Subscripts);
  Block With = P.renamed(Copy->around(K, makeCopy(K, Packed, *Read, *Reader)));
  auto Loops = map_to_vector(loopsOf(statementsOf(With).front().Around),
                             [](const For *L) { return L->Variable; });
  With.insert(With.begin(), K.add(Alloc(*Packed.Of)));
  append_range(With, redirect(K, To.back(), [&](const Access &A) {
                 return A == *Read ? std::optional(Packed) : std::nullopt;
               }));
  P.commit(textOf("pack", Loop, Number, Layout), Plan::Change::Storage, To,
           With);
  return Loops;
}

} // namespace nestfold::schedule
