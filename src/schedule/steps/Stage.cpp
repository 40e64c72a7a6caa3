//   for j: for k: for i:          for i: for j: b[i][j] = A[i][j]
//     A[i][j] -= ...        =>    for j: for k: for i: b[i][j] -= ...
//                                 for i: for j: A[i][j] = b[i][j]

#include "schedule/steps/Scan.h"
#include "schedule/steps/Text.h"

using namespace llvm;

namespace nestfold::schedule {

/// Whether all that \p A of \p S touches is among \p Cells.
static bool staysWithin(Kernel &K, const Scan &Cells, const Statement &S,
                        const Access &A) {
  auto AtAccess = [&](Polynomial P) {
    for (auto [L, Subscript] : zip(Cells.Loops, A.Subscripts))
      P = K.Symbols.substitute(P, *L.Variable, Subscript);
    return P;
  };
  Constraints Known = domainOf(S.Around), Needs = Cells.Outside;
  for (const For &L : Cells.Loops)
    addDomain(L, Needs);
  return all_of(
      Needs, [&](const Polynomial &P) { return implies(Known, AtAccess(P)); });
}

void stage(Plan &P, Variable Loop, AccessNumber Number) {
  Path To = P.begin(Loop);
  if (!P)
    return;
  Kernel &K = P.kernel();
  size_t Depth = To.size() - 1;
  SmallVector<Statement, 0> Body = statementsOf(To.back()->Body, To);
  auto [User, Cell] = lookUp(Body, Number);
  if (!Cell || Cell->Of->Kind != Array::Argument ||
      Cell->Ty != storedType(Cell->Ty) || extentOf(K, *Cell) != 1 ||
      !all_of(Cell->Subscripts, isAffine))
    return void(P.refuse("the access is to no plain cell of the program's"));
  std::optional<Scan> Cells = scanCells(P, *User, *Cell, Depth);
  if (!Cells)
    return void(P.refuse("the cells that are used form no simple shape"));

  // Only cells that the loop is sure to write are written back.
  bool IsWritten = Cell == &User->target();
  SmallVector<const Access *> Staged, Others;
  for (const Statement &S : Body)
    for (const Access *A : S.accesses()) {
      if (A->Of != Cell->Of)
        continue;
      bool Writes = A == &S.target();
      if (A->Ty == Cell->Ty && (IsWritten || !Writes) &&
          staysWithin(K, *Cells, S, *A))
        Staged.push_back(A);
      else if ((IsWritten || Writes) &&
               P.dependences().mayMeet({*User, *Cell, S, *A}, Depth))
        return void(P.refuse("another access may meet the cells"));
      else
        Others.push_back(A);
    }
  if (any_of(Others, [&](auto *A) {
        return is_contained(make_pointee_range(Staged), *A);
      }))
    return void(P.refuse("one access is both within the cells and outside"));

  Path Around(PathRef(To).drop_back());
  append_range(Around, make_pointer_range(Cells->Loops));
  SmallVector<Window> Axes;
  Access Each = *Cell;
  for (auto [L, Subscript] : zip(Cells->Loops, Each.Subscripts)) {
    Subscript = L.index();
    L.Location = cast<For>(To.back())->Location;
    std::optional<Window> Values = windowOf(K, L.index(), Around, Depth);
    if (!Values)
      return void(P.refuse("a loop's trips have no bound"));
    Axes.push_back(*Values);
  }
  // The buffer is turned if the cell goes down a column, with no lanes across.
  bool Turns = none_of(loopsOf(User->Around), [&](const For *L) {
    return (L->Order == LoopKind::Lanes || L == loopsOf(User->Around).back()) &&
           Cell->Subscripts.back().mentions(*L->Variable);
  });
  auto Sizes = map_to_vector(Axes, [](const Window &W) { return W.Size; });
  if (Turns)
    std::reverse(Sizes.begin(), Sizes.end());
  const Array &Buffer = makeBuffer(P, "staged", Cell->Ty, Sizes);
  auto InBuffer = [&](const Access &A) {
    Access Place = cellOf(K, Buffer, {});
    for (auto [Subscript, Axis] : zip(A.Subscripts, Axes))
      Place.Subscripts.insert(Turns ? Place.Subscripts.begin()
                                    : Place.Subscripts.end(),
                              Subscript - Axis.Origin);
    return Place;
  };

  Block With = {K.add(Alloc(Buffer))};
  append_range(With,
               Cells->around(K, makeCopy(K, InBuffer(Each), Each, *User)));
  append_range(With, redirect(K, To.back(), [&](const Access &A) {
                 return is_contained(make_pointee_range(Staged), A)
                            ? std::optional(InBuffer(A))
                            : std::nullopt;
               }));
  if (IsWritten)
    append_range(With, P.renamed(Cells->around(
                           K, makeCopy(K, Each, InBuffer(Each), *User))));
  P.commit(textOf("stage", Loop, Number), Plan::Change::Storage, To, With);
}

} // namespace nestfold::schedule
