//   for s: for i:                    w = W, in every column
//     for j: W[j] = ...              for s: for i:
//     for j: ... = W[j]        =>      for j: w[j][i - first] = ...
//                                      for j: ... = w[j][i - first]
//                                    W = the last column of w

#include "schedule/steps/Scan.h"
#include "schedule/steps/Text.h"

using namespace llvm;

namespace nestfold::schedule {

/// Whether all iterations of the two loops at \p Depth touch the same whole
/// cells of \p Work.
static bool touchesSameCells(const Kernel &K, ArrayRef<Statement> Body,
                             const Array &Work, size_t Depth) {
  return all_of(Body, [&](const Statement &S) {
    auto Moves = [&](const Polynomial &P) {
      return P.mentions(*cast<For>(S.Around[Depth])->Variable) ||
             P.mentions(*cast<For>(S.Around[Depth + 1])->Variable);
    };
    return all_of(S.accesses(), [&](const Access *A) {
      return A->Of != &Work ||
             (A->Ty == Work.Element && extentOf(K, *A) == 1 &&
              none_of(A->Subscripts, Moves) &&
              none_of(domainOf(PathRef(S.Around).drop_front(Depth + 2)),
                      Moves));
    });
  });
}

void privatize(Plan &P, Variable Strips, const Array &Work) {
  Path To = P.begin(Strips);
  if (!P)
    return;
  Kernel &K = P.kernel();
  size_t Depth = To.size() - 1;
  const auto &Outer = cast<For>(*To.back());
  const For *Strip = Outer.onlyLoop();
  SmallVector<Statement, 0> Body = statementsOf(Outer.Body, To);
  if (!Strip || Body.empty() || Work.Kind != Array::Argument ||
      Work.TableRank || Work.Element != storedType(Work.Element) ||
      !touchesSameCells(K, Body, Work, Depth))
    return void(P.refuse("the iterations touch different cells"));

  SmallVector<Window> Axes;
  for (size_t Axis : seq(Work.Strides.size()))
    if (std::optional<Window> Values = windowOfAxis(K, Body, Work, Axis, Depth))
      Axes.push_back(*Values);
  auto Columns =
      windowOf(K, Strip->index(), PathRef(Body[0].Around).take_front(Depth + 2),
               Depth + 1);
  auto InLastStrip = [&](const Polynomial &Value) {
    return K.Symbols.substitute(Value, *Strips, Outer.Last);
  };
  Constraints Runs = {Outer.Last - Outer.First};
  if (Axes.size() != Work.Strides.size() || !Columns ||
      !implies(domainOf(To), Strip->Last - Strip->First))
    return void(P.refuse("the loop is no loop over strips"));
  Axes.push_back(*Columns);
  const Array &Copies =
      makeBuffer(P, Work.Name, Work.Element,
                 map_to_vector(Axes, [](const Window &W) { return W.Size; }));
  auto InColumn = [&](const Access &A, const Polynomial &Column) {
    Access Cell = cellOf(K, Copies, {});
    for (auto [Subscript, Axis] : zip(A.Subscripts, Axes))
      Cell.Subscripts.push_back(Subscript - Axis.Origin);
    Cell.Subscripts.push_back(Column);
    return Cell;
  };

  Block In, Out;
  for (const Statement &S : Body)
    for (const Access *A : S.accesses()) {
      bool Writes = A == &S.target();
      if (A->Of != &Work)
        continue;
      auto From = Writes ? Dependences::Source::BeforeLoop
                         : P.dependences().sourceOf(Body, Depth + 1, S, *A);
      if (From == Dependences::Source::SameIteration)
        continue;
      std::optional<Scan> Cells = scanCells(P, S, *A, Depth);
      if (!Cells || From == Dependences::Source::EarlierIteration)
        return void(P.refuse("an iteration may read what another wrote"));
      Access Cell = *A;
      for (auto [Subscript, L] : zip(Cell.Subscripts, Cells->Loops)) {
        Subscript = L.index();
        L.Order = LoopKind::Final;
      }
      if (Writes) {
        Polynomial Last = InLastStrip(Strip->Last - Columns->Origin);
        append_range(
            Out, Cells->around(K, makeCopy(K, Cell, InColumn(Cell, Last), S)));
        continue;
      }
      const For &Each =
          Cells->Loops.emplace_back(*P.fresh(*Strips), 0, Columns->Size - 1);
      append_range(
          In,
          Cells->around(K, makeCopy(K, InColumn(Cell, Each.index()), Cell, S)));
    }

  Block With = {K.add(Alloc(Copies))};
  append_range(With, under(K, Runs, In));
  append_range(With, redirect(K, To.back(), [&](const Access &A) {
                 return A.Of == &Work
                            ? std::optional(
                                  InColumn(A, Strip->index() - Columns->Origin))
                            : std::nullopt;
               }));
  append_range(With, under(K, Runs, Out));
  P.commit(textOf("privatize", Strips, StringRef(Work.Name)),
           Plan::Change::Storage, To, With);
}

} // namespace nestfold::schedule
