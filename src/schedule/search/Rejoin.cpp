// What was distributed away from a tile follows it again, a strip at a time,
// and finds the tile's rows still in the cache.
//
//   for each 16 of i: the tile    =>    for each 16 of i:
//   for i: the rest                       the tile;  for i in them: the rest

#include "schedule/search/Isolate.h"

using namespace llvm;

namespace nestfold::schedule {

void rejoinStrips(const Site &At) {
  if (At.Loops.size() < 2)
    return;
  const For &Rest = *At.Loops.end()[-2];
  size_t Depth = At.depthOf(Rest);
  BlockRef Siblings = Depth ? BlockRef(At.To[Depth - 1]->Body) : At.From.root();
  size_t Own = find(Siblings, &Rest) - Siblings.begin();
  for (size_t Other : {Own - 1, Own + 1}) {
    const auto *Strips =
        Other < Siblings.size() ? dyn_cast<For>(Siblings[Other]) : nullptr;
    const For *Tile = Strips ? Strips->onlyLoop() : nullptr;
    if (!Tile || !Tile->isInStep() ||
        stemOf(*Tile->Variable) != stemOf(*Rest.Variable))
      continue;
    Plan P = At.From;
    SmallVector<Variable, 2> Both = {
        Strips->Variable, stripMine(P, Rest.Variable, Tile->Width,
                                    originOf(P, Rest.Variable, Rest.Variable))};
    if (Other > Own)
      std::swap(Both[0], Both[1]);
    fuse(P, Both);
    At.offer(std::move(P),
             "rejoined the strips of loop " + labelOf(*Rest.Variable));
  }
}

} // namespace nestfold::schedule
