// A tile with no loop inside is too short to ask each time whether it is full.
//
//   for s:                         for s before the full tiles: the edge
//     where full: the tile   =>    for s over the full tiles: the tile
//     where not: the edge          for s after them: the edge

#include "schedule/ir/Rewrite.h"
#include "schedule/ir/Simplify.h"
#include "schedule/lower/Tile.h"

using namespace llvm;

namespace nestfold::schedule {

/// Whether \p Edge runs just where \p Full does not.
static bool areOpposite(const If &Full, const If &Edge) {
  return !Full.Test && !Edge.Test && Full.Where.size() == 1 &&
         std::ranges::equal(Full.Where.front(), Edge.Where,
                            [](const Polynomial &P, const Constraints &Fails) {
                              return Fails == Constraints{-P - 1};
                            });
}

Block separateFullTiles(Kernel &K, Namer &Names, const For &Tiles) {
  const If *Full = dyn_cast<If>(Tiles.Body.front());
  const If *Edge = dyn_cast<If>(Tiles.Body.back());
  if (Tiles.Body.size() != 2 || !Full || !Edge || !areOpposite(*Full, *Edge))
    return {&Tiles};
  SymbolTable &Symbols = K.Symbols;
  Range Middle{Tiles.First, Tiles.Last};
  Constraints Throughout;
  for (const Polynomial &P : Full->Where.front())
    if (!P.mentions(*Tiles.Variable))
      Throughout.push_back(P);
    else if (!restrictRange(Symbols, Middle, *Tiles.Variable, P))
      return {&Tiles};
  Polynomial After = Symbols.max(Middle.First, Middle.Last + 1);
  for (const Polynomial &P : Throughout)
    After = Symbols.choice(P, After, Middle.First);
  Polynomial Before = Symbols.min(Middle.First - 1, Tiles.Last);
  if (!After.isValid() || !Before.isValid())
    return {&Tiles};

  auto Over = [&](const Range &Values, BlockRef Body) {
    For L(*Tiles.Variable, Values.First, Values.Last, Body);
    L.Order = LoopKind::Final;
    L.Location = Tiles.Location;
    return renameLoops(K, K.add(std::move(L)),
                       [&](const Symbol &Old) -> const Symbol & {
                         return Names.variable(Old);
                       });
  };
  Block Nodes;
  if (Middle.First != Tiles.First)
    Nodes = Over({Tiles.First, Before}, Edge->Body);
  append_range(Nodes, under(K, Throughout, Over(Middle, Full->Body)));
  append_range(Nodes, Over({After, Tiles.Last}, Edge->Body));
  return Nodes;
}

} // namespace nestfold::schedule
