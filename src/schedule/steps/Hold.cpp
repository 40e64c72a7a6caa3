#include "schedule/steps/Scan.h"
#include "schedule/steps/Text.h"

using namespace llvm;

namespace nestfold::schedule {

void hold(Plan &P, Variable Loop, AccessNumber Number) {
  Path To = P.begin(Loop);
  if (!P)
    return;
  Kernel &K = P.kernel();
  size_t Depth = To.size() - 1;
  SmallVector<Statement, 0> Body = statementsOf(To.back()->Body, To);
  auto [User, Cell] = lookUp(Body, Number);
  if (!Cell || Cell->isScalar() ||
      privateDepth(User->Around, *Cell->Of) > Depth ||
      any_of(loopsOf(PathRef(User->Around).drop_front(Depth)),
             [&](const For *L) { return Cell->mentions(*L->Variable); }))
    return void(P.refuse("the access is no cell that stays put"));

  // The cell is loaded and stored only where the loop would have done so.
  bool IsWritten = Cell == &User->target(), IsRead = false;
  for (const Statement &S : Body)
    for (const Access *A : S.accesses()) {
      bool Writes = A == &S.target();
      if (*A == *Cell) {
        IsRead |= !Writes;
        if (!equal(PathRef(S.Around).take_front(User->Around.size()),
                   User->Around) ||
            (Writes && !IsWritten))
          return void(P.refuse("another statement uses the cell more"));
      } else if (A->Of == Cell->Of && (Writes || IsWritten) &&
                 !misses(K, S, *A, *Cell)) {
        return void(P.refuse("another access may meet the cell"));
      }
    }
  std::optional<Constraints> Runs = whenItRuns(K, *User, Depth);
  if (!Runs)
    return void(P.refuse("it is not known when the cell is used"));
  Constraints Known = domainOf(PathRef(To).drop_back());
  erase_if(*Runs, [&](const Polynomial &Need) { return implies(Known, Need); });

  Access Held =
      accessTo(K.add(Array{Array::Scalar, P.fresh("held"), Cell->Ty}));
  Block With = {K.add(Alloc(*Held.Of))};
  if (IsRead)
    append_range(With, under(K, *Runs, makeCopy(K, Held, *Cell, *User)));
  append_range(With, redirect(K, To.back(), [&](const Access &A) {
                 return A == *Cell ? std::optional(Held) : std::nullopt;
               }));
  if (IsWritten)
    append_range(With, under(K, *Runs, makeCopy(K, *Cell, Held, *User)));
  P.commit(textOf("hold", Loop, Number), Plan::Change::Storage, To, With);
}

} // namespace nestfold::schedule
