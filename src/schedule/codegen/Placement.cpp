#include "schedule/codegen/Placement.h"

#include "form/Arithmetic.h"

using namespace llvm;

namespace nestfold {

Range lanesOfRow(Emitter &E, Code Body, const Tile &T, const Placement &At,
                 Value *Index) {
  if (Index)
    E.bind(T.depth(), Index);
  const Level &L = *Body.front().Path[T.LaneDepth];
  Range Lanes{E.index(L.First), E.index(L.Last)};
  if (At.Block)
    return {E.B.max(Lanes.First, At.Block->First),
            E.B.min(Lanes.Last, At.Block->Last)};
  return Lanes;
}

void forEachIteration(Emitter &E, Code Body, const Tile &T, const Placement &At,
                      unsigned Width, CodeBuilder::LoopBody Each) {
  CodeBuilder &B = E.B;
  auto OneRow = [&](Value *Index) {
    Range Lanes = lanesOfRow(E, Body, T, At, Index);
    Value *Start = Index ? emitProduct(B, B.CreateSub(Index, At.RowRange.First),
                                       B.getInt64(Width))
                         : B.getInt64(0);
    Value *First = B.max(Lanes.First, At.Column);
    Value *Last = B.min(Lanes.Last, B.plus(At.Column, Width - 1));
    E.markFinal(B.loop(First, Last, B.getInt64(1), "lane", [&](Value *Lane) {
      E.bind(T.LaneDepth, Lane);
      Each(B.CreateAdd(Start, B.CreateSub(Lane, At.Column)));
    }));
  };
  if (T.hasRows())
    E.markFinal(B.loop(At.RowRange.First, At.RowRange.Last, B.getInt64(1),
                       "row", OneRow));
  else
    OneRow(nullptr);
}

} // namespace nestfold
