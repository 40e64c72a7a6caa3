//   for k:                                for k:
//     t = min(t, A[i][k] + A[k][j])   =>    t = min(t, A[i][k] + M[j][k])
//   A[i][j] = t                           A[i][j] = t;  M[j][i] = A[i][j]

#include "schedule/steps/Scan.h"
#include "schedule/steps/Text.h"

using namespace llvm;

namespace nestfold::schedule {

void mirror(Plan &P, Variable Loop, AccessNumber Number) {
  Path To = P.begin(Loop);
  if (!P)
    return;
  Kernel &K = P.kernel();
  size_t Depth = To.size() - 1;
  SmallVector<Statement, 0> Body = statementsOf(To.back()->Body, To);
  auto [Reader, Read] = lookUp(Body, Number);
  if (!Read || Read == &Reader->target() || Read->Of->Kind != Array::Argument ||
      Read->Subscripts.size() != 2 || extentOf(K, *Read) != 1 ||
      Read->Ty != storedType(Read->Ty) || any_of(Body, [&](const Statement &S) {
        return S.target().Of == Read->Of && S.target().Ty != Read->Ty;
      }))
    return void(P.refuse("the access is no read of a plain table"));

  std::optional<Scan> Cells = scanCells(P, *Reader, *Read, Depth);
  auto Rows = windowOfAxis(K, Body, *Read->Of, 0, Depth);
  auto Columns = windowOfAxis(K, Body, *Read->Of, 1, Depth);
  if (!Cells || !Rows || !Columns)
    return void(P.refuse("the cells that are read form no simple shape"));
  const Array &Copy =
      makeBuffer(P, "mirror", Read->Ty, {Columns->Size, Rows->Size});
  auto Mirrored = [&](const Access &A) {
    return cellOf(
        K, Copy,
        {A.Subscripts[1] - Columns->Origin, A.Subscripts[0] - Rows->Origin});
  };

  Access Cell = *Read;
  Cell.Subscripts = {Cells->Loops[0].index(), Cells->Loops[1].index()};
  for (For &L : Cells->Loops)
    L.Order = LoopKind::Final;
  Block With = Cells->around(K, makeCopy(K, Mirrored(Cell), Cell, *Reader));
  With.insert(With.begin(), K.add(Alloc(Copy)));
  const Statement *Next = Body.begin();
  append_range(
      With, rebuild(K, To.back(), [&](const Node &N) -> Block {
        if (!isa<Assign>(N))
          return {&N};
        const Statement &S = *Next++;
        Assign A = *S.Assignment;
        if (&S == Reader)
          A.Stores[0].Value =
              &rewriteLoads(K, A.value(), [&](const Access &From) {
                return From == *Read ? &K.load(Mirrored(From)) : nullptr;
              });
        Block New = {K.add(std::move(A))};
        if (S.target().Of == Read->Of)
          New.push_back(makeCopy(K, Mirrored(S.target()), S.target(), S));
        return New;
      }));
  P.commit(textOf("mirror", Loop, Number), Plan::Change::Storage, To, With);
}

} // namespace nestfold::schedule
