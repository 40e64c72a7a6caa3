//   for i: for j:                    for each strip of rows: for j:
//     A[i][j] = f(A[i][j - 1],  =>     for row r of the strip:
//                 A[i - 1][j])           the same, at column j - 2*r

#include "schedule/cost/Recurrences.h"
#include "schedule/search/Isolate.h"

#include "llvm/Support/FormatVariadic.h"

using namespace llvm;

namespace nestfold::schedule {

void runAsWavefront(const Site &At) {
  // So many chains keep the arithmetic units busy.
  constexpr unsigned Rows = 8;
  if (At.Loops.size() < 2 || At.isReduction(At.hot()) ||
      Recurrences(At.hot()).areReductions())
    return;
  Variable Row = At.Loops.end()[-2]->Variable, Column = At.hot().Variable;
  for (int64_t Lag : {2, 3, 5}) {
    Plan P = At.From;
    Polynomial First = originOf(P, Row, Row);
    Variable Strip = stripMine(P, Row, Rows, First);
    if (!P)
      return;
    reindex(P, Column,
            (Polynomial(*Row) - First - Polynomial(*Strip) * Rows) * Lag);
    permute(P, {Column, Row});
    std::string Note = formatv("skewed loop {0}, so that {1} iterations of "
                               "loop {2} run as a wavefront",
                               labelOf(*Column), Rows, labelOf(*Row));
    Plan InStep = P;
    setKind(InStep, Row, LoopKind::Lanes, Rows, 1);
    At.offer(std::move(InStep), Note);
    setKind(P, Row, LoopKind::Final);
    At.offer(std::move(P), Note);
  }
}

} // namespace nestfold::schedule
